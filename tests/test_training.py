import json
import os
import pty
import socket

import pytest
import tomllib
from agent import ENVIRONMENT, agent, contents, finish, refusal, result, rows, server, short, start, summary

DEPTH_METRICS = {"return", "success_rate", "settling_s", "overshoot_m", "steady_rms_m", "fin_travel"}
SONAR_METRICS = {"return", "success_rate", "collision_rate", "path_m"}


@pytest.fixture(scope="module")
def depth_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("depth")
    agent("train", *short("depth"), "--out", run)
    return run


def test_ddpg_learns_to_hold_a_depth(tmp_path):
    agent("train", "depth", "--set=steps=60000", "--out", tmp_path)
    assert summary(tmp_path)["eval"]["return"] > 3000


def test_dqn_learns_to_reach_the_goal(tmp_path):
    agent("train", "sonar", "--set=steps=60000", "--set=dqn.epsilon_decay_updates=10000", "--out", tmp_path)
    assert summary(tmp_path)["eval"]["success_rate"] > 0.7


@pytest.mark.parametrize(("recipe", "metrics"), [("depth", DEPTH_METRICS), ("sonar", SONAR_METRICS)])
def test_a_run_leaves_its_folder(tmp_path, recipe, metrics):
    table, progress = finish(start("train", *short(recipe, steps=4003), "--seed", 7, cwd=tmp_path))
    run = tmp_path / f"runs/{recipe}-seed7"
    assert all(name in table for name in metrics)
    assert "100%" in progress and "\x1b" not in progress and "\r" not in progress
    assert tomllib.loads((run / "config.toml").read_text())["seed"] == 7
    assert summary(run)["env_steps"] == 4003 and summary(run)["updates"] > 0 and summary(run)["wall_s"] > 0
    assert summary(run)["eval"].keys() >= metrics
    assert [int(row["episode"]) for row in rows(run / "episodes.csv")] == list(range(1, summary(run)["episodes"] + 1))
    best = max(rows(run / "validation.csv"), key=lambda row: float(row["score"]))
    assert int(best["env_steps"]) == summary(run)["best_env_steps"]
    assert all((run / name).read_bytes().startswith(b"\x89PNG") for name in ("learning-curve.png", "trajectory.png"))
    assert json.loads(agent("eval", run, "--json")) == summary(run)["eval"]
    assert json.loads(agent("eval", run, "--json", "--last")) == summary(run)["eval_last"]


def test_a_terminal_gets_a_bar(tmp_path):
    screen, terminal = pty.openpty()
    finish(start("train", *short("depth"), "--out", tmp_path, stderr=terminal, env={**ENVIRONMENT, "TERM": "xterm"}))
    assert "░" in os.read(screen, 1 << 16).decode(errors="ignore")


@pytest.mark.parametrize("recipe", ["depth", "sonar"])
def test_one_seed_gives_one_result_on_every_transport(tmp_path, recipe):
    agent("train", *short(recipe), "--out", tmp_path / "private")
    with server() as remote:
        agent("train", *short(recipe), "--out", tmp_path / "tcp", "--server", remote.address)
    with server(f"unix:{tmp_path}/socket") as remote:
        agent("train", *short(recipe), "--out", tmp_path / "unix", env={**ENVIRONMENT, "AUV_SERVER": remote.address})
    agent("train", tmp_path / "private/config.toml", "--out", tmp_path / "again")
    agent("train", *short(recipe), "--out", tmp_path / "other", "--seed", 2)
    for name in ("tcp", "unix", "again"):
        assert result(tmp_path / name) == result(tmp_path / "private")
    assert result(tmp_path / "other")["files"] != result(tmp_path / "private")["files"]


def test_ndarray_trains_as_flex_does(tmp_path, depth_run):
    agent("train", *short("depth"), "--backend", "ndarray", "--out", tmp_path)
    assert 'backend = "ndarray"' in (tmp_path / "config.toml").read_text()
    assert result(tmp_path) == result(depth_run)


@pytest.mark.parametrize("recipe", ["depth-paper", "sonar-single-paper", "sonar-ten-paper"])
def test_the_papers_recipes_stop_after_a_number_of_episodes(tmp_path, recipe):
    table = agent("train", recipe, "--set=episodes=3", "--set=keep_policies_after=[2]", "--out", tmp_path)
    assert ("untrained" in table) == (summary(tmp_path)["updates"] == 0)
    assert len(rows(tmp_path / "episodes.csv")) == 3
    assert (tmp_path / "policy-after-2-episodes.safetensors").exists()


def test_a_run_keeps_a_copy_of_the_users_map(tmp_path):
    (tmp_path / "map.csv").write_text("x,y,radius\n4,4,4\n")
    agent("train", *short("sonar", env__obstacles="map.csv"), "--out", "run", cwd=tmp_path)
    (tmp_path / "map.csv").unlink()
    assert json.loads(agent("eval", tmp_path / "run", "--json"))["collision_rate"] == 1


def test_a_run_is_never_overwritten(tmp_path, depth_run):
    before = contents(depth_run)
    assert "never overwritten" in refusal("train", *short("sonar"), "--out", depth_run)
    assert "best policy" in agent("train", "--resume", depth_run)
    assert "belongs to a run" in refusal("export", depth_run, "--onnx", depth_run / "policy.safetensors")
    assert "belongs to a run" in refusal("eval", depth_run, "--csv", depth_run / "episodes.csv")
    assert contents(depth_run) == before
    for process in [start("train", *short("depth"), cwd=tmp_path) for _ in range(2)]:
        finish(process)
    assert sorted(os.listdir(tmp_path / "runs")) == ["depth-seed1", "depth-seed1-2"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("dept", 'the nearest is "depth"'),
        ("missing.toml", "cannot read the recipe missing.toml"),
        ("depth --set step=5", 'the nearest is "steps"'),
        ("depth --set ddpg.gama=0.9", 'the nearest is "ddpg.gamma"'),
        ("depth --set env.target_dept=8", 'the nearest is "target_depth"'),
        ("depth --set env_id=AuvDept-v0", 'the nearest is "AuvDepth-v0"'),
        ("depth --set steps=many", 'config key "steps"'),
        ("depth --set steps=0 --set ddpg.gamma=2", "not 0; ddpg.gamma must be from 0 to 1"),
        ("depth --set num_envs=2000000000", "num_envs must be from 1 to"),
        ("depth --set dqn.rate=0.1", "would have no effect"),
        ("depth --set algorithm=dqn", "use DDPG"),
        ("depth --env AuvSonar-v0", "use DQN"),
        ("depth --set env=AuvSonar-v0", '"env_id"'),
        ("depth --set env.max_episode_steps=null", "might never end"),
        ("depth --set training_env.observation=paper", "training_env changes the spaces"),
        ("depth --set validation.score.retur=1", 'the nearest is "return"'),
        ("depth --server nowhere", "is not a server address"),
    ],
)
def test_a_bad_config_is_refused_and_leaves_no_run(tmp_path, arguments, cause):
    assert cause in refusal("train", *arguments.split(), cwd=tmp_path)
    assert not list(tmp_path.glob("runs/*"))


def test_a_server_that_is_not_there_is_named(tmp_path):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unserved.getsockname()[1]}"
        assert f"cannot reach a server at {address}" in refusal("train", "depth", "--server", address, cwd=tmp_path)


def test_a_diverging_learner_says_so_and_reports_no_result(tmp_path):
    wild = short("depth", ddpg__reward_scale=1e9, ddpg__critic_rate=1, ddpg__critic_hidden=[64] * 16, env__c_y=1e6)
    assert "diverged" in refusal("train", *wild, "--out", tmp_path)
    assert not (tmp_path / "summary.json").exists()


def test_eval_takes_another_config_but_not_other_spaces(depth_run):
    assert json.loads(agent("eval", depth_run, "--json", "--set", "env.max_episode_steps=7"))["steps"] == 7
    assert "the policy observes" in refusal("eval", depth_run, "--set", "env.observation=paper")
    assert "the policy observes" in refusal("eval", depth_run, "--env", "AuvSonar-v0")


def test_eval_writes_every_step(tmp_path, depth_run):
    varied = ["--set=env.start_noise=1", "--episodes", 70, "--json"]
    means = json.loads(agent("eval", depth_run, *varied, "--csv", tmp_path / "steps.csv"))
    steps = rows(tmp_path / "steps.csv")
    assert [(int(row["episode"]), int(row["step"])) for row in steps] == [(e, s) for e in range(70) for s in range(101)]
    assert sum(float(row["reward"] or 0) for row in steps) / 70 == pytest.approx(means["return"])
    assert means == json.loads(agent("eval", depth_run, *varied))
    assert means != json.loads(agent("eval", depth_run, *varied, "--seed", 1))
