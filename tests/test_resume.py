import os
import random
import resource
import shlex
import shutil
import signal
import time

import pytest
from agent import agent, contents, finish, refusal, result, server, short, start, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator as DashboardAccumulator

CHECKPOINT = "checkpoint.safetensors"
CONFIGS = {
    "depth": short("depth", steps=30_000, validation__period_steps=3000, ddpg__replay_capacity=20_000),
    "depth-sea": short("depth-sea", steps=60_000, validation__period_steps=6000),
    "sonar": short(
        "sonar",
        steps=40_000,
        validation__period_steps=4000,
        dqn__hidden=[32],
        dqn__replay="proportional",
        dqn__n_step=3,
    ),
}


def outcome(run):
    events = EventAccumulator(str(run), size_guidance={"scalars": 0}).Reload()
    scalars = {tag: [(point.step, point.value) for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}
    return {**result(run), "scalars": scalars}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    for recipe, arguments in CONFIGS.items():
        agent("train", *arguments, "--out", folder / recipe)
    return {recipe: outcome(folder / recipe) for recipe in CONFIGS}


def started(run, *arguments, recipe="depth"):
    """A run that has validated a policy, and has most of its steps before it."""
    process = start("train", *CONFIGS[recipe], "--out", run, *arguments)
    wait_for((run / "policy.safetensors").exists)
    return process


@pytest.fixture(scope="module")
def stopped_once(tmp_path_factory):
    run = tmp_path_factory.mktemp("stopped")
    process = started(run)
    process.terminate()
    finish(process, 130)
    return run


@pytest.fixture
def stopped(stopped_once, tmp_path):
    return shutil.copytree(stopped_once, tmp_path / "run")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_takes_a_checkpoint_and_prints_the_command_that_resumes(tmp_path, unbroken, stop):
    run = tmp_path / "a run; $(of) 'mine'"
    process = started(run)
    process.send_signal(stop)
    command = finish(process, 130)[1].split("To continue the run: ")[1].splitlines()[0]
    assert "Continuing from the checkpoint" in finish(start(*shlex.split(command)[1:]))[1]
    assert outcome(run) == unbroken["depth"]


def wait_for_a_write(run, process):
    def stamps():
        with os.scandir(run) as entries:
            return {(entry.name, entry.inode()) for entry in entries if entry.name.startswith(CHECKPOINT)}

    before = stamps()
    while stamps() == before:
        assert process.poll() is None


@pytest.mark.parametrize("recipe", CONFIGS)
def test_twenty_kills_change_nothing(tmp_path, unbroken, recipe):
    rng = random.Random(1)
    process = started(tmp_path, "--set=checkpoint_seconds=0.01", recipe=recipe)
    for kill in range(20):
        if kill % 2:
            time.sleep(rng.uniform(0, 0.04))
        else:
            wait_for_a_write(tmp_path, process)
        process.kill()
        finish(process, -signal.SIGKILL)
        process = start("train", "--resume", tmp_path)
    finish(process)
    assert outcome(tmp_path) == unbroken[recipe]


def test_a_write_that_fails_loses_nothing(stopped, unbroken):
    before = (stopped / CHECKPOINT).read_bytes()
    config = stopped / "config.toml"
    config.write_text(config.read_text().replace("checkpoint_seconds = 30.0", "checkpoint_seconds = 0.02"))

    def leave_no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, len(before) // 2))

    assert f"cannot write {stopped / CHECKPOINT}" in refusal("train", "--resume", stopped, preexec_fn=leave_no_room)
    assert (stopped / CHECKPOINT).read_bytes() == before
    assert not list(stopped.glob("*.partial"))
    agent("train", "--resume", stopped)
    assert outcome(stopped) == unbroken["depth"]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (CHECKPOINT, lambda data: data[:-100], "not a whole safetensors file"),
        (CHECKPOINT, lambda data: data[:20_000] + bytes([data[20_000] ^ 1]) + data[20_001:], "checksum"),
        (CHECKPOINT, lambda data: data.replace(b'"auv_format":"1"', b'"auv_format":"9"', 1), "use a newer release"),
        ("config.toml", lambda data: data.replace(b"format = 1", b"format = 9\nnovelty = 1"), "use a newer release"),
        ("config.toml", lambda data: data.replace(b"seed = 1", b"seed = 2"), '"seed" in config.toml has changed'),
        ("episodes.csv", lambda data: data.replace(b"\n2,", b"\n3,"), "no longer holds episode 2"),
        ("episodes.csv", lambda data: data.replace(b",", b";"), "its header is no longer"),
        ("validation.csv", lambda data: data[:10], "shorter than when the checkpoint was taken"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_left_alone(stopped, name, damage, cause):
    (stopped / name).write_bytes(damage((stopped / name).read_bytes()))
    before = contents(stopped)
    message = refusal("train", "--resume", stopped)
    assert cause in message and name in message
    assert contents(stopped) == before


def test_logs_that_an_editor_saved_again_are_continued(stopped, unbroken):
    for name in ("episodes.csv", "validation.csv", "config.toml"):
        (stopped / name).write_bytes(b"\xef\xbb\xbf" + (stopped / name).read_bytes().replace(b"\n", b"\r\n"))
    agent("train", "--resume", stopped)
    assert outcome(stopped) == unbroken["depth"]


def test_a_policy_with_no_checkpoint_is_never_overwritten(stopped):
    (stopped / CHECKPOINT).unlink()
    before = contents(stopped)
    message = refusal("train", "--resume", stopped)
    assert "would overwrite that policy" in message and "To continue" not in message
    assert contents(stopped) == before


def test_two_signals_at_once_as_timeout_sends_them_still_take_a_checkpoint(tmp_path):
    process = started(tmp_path, "--set=steps=100000000")
    first = (tmp_path / CHECKPOINT).stat().st_ino
    # Two of one kind could merge into one before the agent sees them.
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGTERM)
    assert "To continue the run" in finish(process, 130)[1]
    assert (tmp_path / CHECKPOINT).stat().st_ino != first


def test_a_signal_does_not_wait_for_a_validation(tmp_path):
    endless = {"validation__episodes": 1_000_000, "validation__env__max_episode_steps": 1_000_000}
    process = start("train", *short("depth", steps=1000, keep_policies_after=[1], **endless), "--out", tmp_path)
    wait_for((tmp_path / "policy-after-1-episodes.safetensors").exists)
    process.terminate()
    assert "To continue the run" in finish(process, 130)[1]


def test_validations_that_a_signal_cut_short_are_made_up_for(tmp_path):
    """Each validation outlasts the training that follows it, so some are running whenever the signal comes."""
    arguments = short("depth", steps=3000, validation__episodes=4000, validation__period_steps=500)
    agent("train", *arguments, "--out", tmp_path / "whole")
    process = start("train", *arguments, "--out", tmp_path / "broken")
    wait_for((tmp_path / "broken/policy.safetensors").exists)
    process.terminate()
    finish(process, 130)
    agent("train", "--resume", tmp_path / "broken")
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_a_running_tensorboard_follows_a_run_through_a_kill(tmp_path, unbroken):
    process = started(tmp_path)
    process.kill()
    finish(process, -signal.SIGKILL)
    dashboard = DashboardAccumulator(str(tmp_path), size_guidance={"tensors": 0}).Reload()
    assert dashboard.Tensors("validation/return")
    agent("train", "--resume", tmp_path)
    dashboard.Reload()
    for tag in ("validation/return", "training/return"):
        assert [point.step for point in dashboard.Tensors(tag)] == [
            step for step, _ in unbroken["depth"]["scalars"][tag]
        ]


def test_a_signal_stops_the_final_test_too(tmp_path):
    process = start("train", *short("depth", test_episodes=1_000_000), "--out", tmp_path)
    wait_for((tmp_path / "last-policy.safetensors").exists)
    process.terminate()
    finish(process, 130)
    assert (tmp_path / CHECKPOINT).exists() and not (tmp_path / "summary.json").exists()


def test_two_processes_cannot_train_one_run(tmp_path):
    process = started(tmp_path, "--set=steps=100000000")
    message = refusal("train", "--resume", tmp_path)
    process.kill()
    finish(process, -signal.SIGKILL)
    assert "another process is training" in message


def test_training_outlives_a_restart_of_its_server(tmp_path, unbroken):
    run = tmp_path / "run"
    with server() as first:
        process = started(run, "--server", first.address, "--set=checkpoint_seconds=0.05")
    with server(first.address):
        assert "lost the server" in finish(process)[1]
    assert outcome(run) == unbroken["depth"]


def test_a_server_that_stays_away_ends_the_run_with_the_command_that_resumes(tmp_path, unbroken):
    with server() as gone:
        process = started(tmp_path, "--server", gone.address, "--wait-for-server", 1)
    message = finish(process, 1)[1]
    assert "stayed away" in message and f"auv-agent train --resume {tmp_path} --server {gone.address}" in message
    agent("train", "--resume", tmp_path)
    assert outcome(tmp_path) == unbroken["depth"]
