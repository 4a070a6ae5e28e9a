"""Seeds, sweeps and robustness, with their tables and figures, as a user runs them."""

import json
import re
import signal
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from agent import agent, finish, refusal, result, rows, short, start, summary, wait_for
from scipy import stats

NOISY = "--set=env.start_noise=1"
AWKWARD_NAMES = ["=1+1", "@<i>R&D 100%_{x}", r"[a]\input #$^~"]


def texts(svg):
    return [element.text for element in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiments") / "sweep"
    recipe = short("depth", test_episodes=20)
    agent("sweep", *recipe, NOISY, "--vary", "ddpg.gamma=0.9,0.95", "--seeds", 3, "--out", folder)
    return folder


def test_seeds_are_the_runs_that_train_makes_one_by_one(tmp_path):
    printed = agent("train", *short("sonar"), "--seeds", 2, cwd=tmp_path)
    agent("train", *short("sonar"), "--seed", 2, "--out", tmp_path / "alone")
    assert result(tmp_path / "runs/sonar/seed2") == result(tmp_path / "alone")
    assert summary(tmp_path / "runs/sonar/seed1")["seed"] == 1
    assert "sonar (2 seeds)" in printed

    _, errors = finish(start("train", *short("sonar"), "--seeds", 3, cwd=tmp_path))
    assert "1 of 3 runs are left" in errors
    assert "steps is 4000, not 5000" in refusal("train", *short("sonar", steps=5000), "--seeds", 3, cwd=tmp_path)


def test_a_sweeps_table_follows_from_its_episodes(sweep):
    episodes = rows(sweep / "test-episodes.csv")
    assert [row["training_seed"] for row in episodes[::20]] == list("123123")
    first, second = np.array([row["return"] for row in episodes], float).reshape(2, 3, 20)
    assert second[2].mean() == pytest.approx(summary(sweep / "ddpg.gamma=0.95/seed3")["eval"]["return"])

    def margin(*samples):
        return np.linalg.norm([stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample) for sample in samples])

    (row,) = (row for row in rows(sweep / "results.csv") if row["metric"] == "return" and row["difference"])
    assert (row["controller"], row["seeds"], row["episodes"]) == ("ddpg.gamma=0.95", "3", "20")
    assert float(row["high"]) == pytest.approx(second.mean() + margin(second.mean(0), second.mean(1)))
    paired = second.mean(0) - first.mean(0)
    assert float(row["difference_low"]) == pytest.approx(paired.mean() - margin(paired, first.mean(1), second.mean(1)))


def test_compare_groups_a_sweep_and_keeps_each_runs_own_difference(sweep):
    comparison = json.loads(agent("compare", "pid", sweep, "--episodes", 20, "--json"))
    names = ["pid", f"{sweep}/ddpg.gamma=0.9", f"{sweep}/ddpg.gamma=0.95"]
    assert [group["name"] for group in comparison["groups"]] == names
    assert [group["subjects"] for group in comparison["groups"]] == [[0], [1, 2, 3], [4, 5, 6]]
    stored = json.loads((sweep / "results.json").read_text())
    assert comparison["groups"][2]["metrics"] == stored["groups"][1]["metrics"]

    alone = json.loads(agent("compare", "pid", sweep / "ddpg.gamma=0.95/seed2", "--episodes", 20, "--json"))
    assert "groups" not in alone and alone["subjects"][1] == comparison["subjects"][5]
    assert "groups" not in json.loads(agent("compare", sweep, "--episodes", 2, "--separate", "--json"))


def test_a_run_that_is_named_twice_is_no_further_seed(sweep):
    runs = [sweep / f"ddpg.gamma=0.9/seed{seed}" for seed in (1, 2, 1)]
    groups = json.loads(agent("compare", *runs, "--episodes", 2, "--json"))["groups"]
    assert [group["subjects"] for group in groups] == [[0, 1], [2]]


def test_every_figure_is_there_as_svg_and_png(sweep):
    run = sweep / "ddpg.gamma=0.9/seed1"
    for folder in (sweep / "figures", run):
        assert {path.stem for path in folder.glob("*.svg")} == {path.stem for path in folder.glob("*.png")}
        assert {"depth (m)", "set point", "pitch (°)", "time (s)"} <= set(texts(folder / "time-history.svg"))
    assert "ddpg.gamma=0.95 (3 seeds)" in texts(sweep / "figures/learning-curve.svg")
    assert "belongs to a run" in refusal("compare", "pid", "--episodes", 1, "--figures", run)


def test_each_value_of_vary_gives_what_set_gives(sweep, tmp_path):
    common = ["compare", "pid", sweep / "ddpg.gamma=0.9", "--episodes", 10, "--json"]
    outputs = ["--csv", tmp_path / "table.csv", "--figures", tmp_path, "--metrics", "return,rms_error_m"]
    varied = json.loads(agent(*common, "--vary", "env.target_depth=4,[6,9]", *outputs))
    assert (varied["key"], varied["values"]) == ("env.target_depth", [4, [6, 9]])
    assert varied["comparisons"][1] == json.loads(agent(*common, "--set=env.target_depth=[6,9]"))
    assert varied["comparisons"][0]["subjects"] != varied["comparisons"][1]["subjects"]

    table = rows(tmp_path / "table.csv")
    assert [row["env.target_depth"] for row in table] == ["4"] * 4 + ["[6,9]"] * 4
    assert float(table[-1]["mean"]) == varied["comparisons"][1]["groups"][1]["metrics"]["rms_error_m"]["mean"]
    assert {"env.target_depth", "[6,9]", "RMS error (m)", "pid"} <= set(texts(tmp_path / "robustness-rms_error_m.svg"))


def test_a_sweep_over_the_environment_tests_each_run_in_its_own(tmp_path):
    printed = agent("sweep", *short("depth"), "--vary", "env.target_depth=3,[6,9]", "--out", tmp_path)
    assert "each run's own environment" in printed
    means = [float(row["mean"]) for row in rows(tmp_path / "results.csv") if row["metric"] == "return"]
    assert means == pytest.approx([summary(run)["eval"]["return"] for run in sorted(tmp_path.glob("*/seed1"))])


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_sweep_continues_to_the_same_result(sweep, tmp_path, how, status):
    recipe = short("depth", test_episodes=20)
    command = ["sweep", *recipe, NOISY, "--vary", "ddpg.gamma=0.9,0.95", "--seeds", 3, "--out", tmp_path]
    process = start(*command, "--jobs", 1)
    wait_for((tmp_path / "ddpg.gamma=0.9/seed2/policy.safetensors").exists)
    process.send_signal(how)
    finish(process, status)
    assert not (tmp_path / "results.csv").exists()

    agent(*command)
    assert (tmp_path / "test-episodes.csv").read_text() == (sweep / "test-episodes.csv").read_text()
    assert result(tmp_path / "ddpg.gamma=0.9/seed2") == result(sweep / "ddpg.gamma=0.9/seed2")


def test_a_plan_can_be_trained_elsewhere(tmp_path):
    command = ["sweep", *short("depth"), "--vary", "ddpg.actor_hidden=[8],[8,8]", "--out", tmp_path / "sweep"]
    plan = json.loads(agent(*command, "--plan"))["runs"]
    assert len(plan) == 2 and not (tmp_path / "sweep").exists()
    (tmp_path / "recipe.toml").write_text(plan[0]["recipe"])
    agent("train", tmp_path / "recipe.toml", "--out", plan[0]["folder"])
    assert json.loads(agent(*command, "--plan"))["runs"] == plan[1:]
    assert "1 of 2 runs are left" in finish(start(*command))[1]


def test_a_setting_that_diverges_does_not_stop_the_others(tmp_path):
    wild = short("depth", ddpg__reward_scale=1e9, ddpg__critic_hidden=[64] * 16, env__c_y=1e6)
    errors = refusal("sweep", *wild, "--vary", "ddpg.critic_rate=1,1e-6", "--out", tmp_path, "--jobs", 1)
    assert "1 of the 2 runs diverged" in errors and "ddpg.critic_rate=1: learning diverged" in errors
    assert "learning diverged" in (tmp_path / "report.html").read_text()
    assert rows(tmp_path / "results.csv")[-1]["controller"] == "ddpg.critic_rate=1e-6"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--vary=ddpg.gama=0.9,0.99"], "gamma"),
        (["--vary=env.target_depth=5,-3"], "env.target_depth=-3"),
        (["--vary=seed=1,2"], "--seeds"),
        (["--vary=steps=1000,2000"], "cannot also be set"),
        (["--vary=algorithm=ddpg,DDPG"], "the same runs"),
        (["--vary=ddpg.gamma=0.9,0.99", "--seeds=6000"], "limit is 10000"),
    ],
)
def test_a_faulty_sweep_is_refused_before_anything_is_trained(tmp_path, arguments, cause):
    assert cause in refusal("sweep", *short("depth"), *arguments, "--out", tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()


def test_a_sweep_keeps_a_users_own_files(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert "no sweep wrote" in refusal("train", *short("depth"), "--seeds", 2, "--out", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_faulty_comparison_names_its_cause():
    assert "sweep can vary ddpg.gamma" in refusal("compare", "pid", "--vary", "ddpg.gamma=1,2")
    assert "at env.target_depth=-3" in refusal("compare", "pid", "--vary", "env.target_depth=5,-3")
    assert "rms_error_m" in refusal("compare", "pid", "--metrics", "rms_eror_m")
    assert "twice" in refusal("compare", "pid", "--vary", "env.target_depth=5,5", status=2)


def test_names_stay_text_in_every_output(sweep, tmp_path):
    for name in AWKWARD_NAMES:
        (tmp_path / name).symlink_to(sweep / "ddpg.gamma=0.9/seed1")
    outputs = ["--csv=t.csv", "--episodes-csv=e.csv", "--latex=t.tex", "--report=r.html", "--figures=."]
    agent("compare", *AWKWARD_NAMES, "--episodes", 3, *outputs, cwd=tmp_path)

    in_a_sheet = {f"'{AWKWARD_NAMES[0]}", f"'{AWKWARD_NAMES[1]}", AWKWARD_NAMES[2]}
    assert {row["controller"] for row in rows(tmp_path / "t.csv")} == in_a_sheet
    assert {row[column] for row in rows(tmp_path / "e.csv") for column in ("controller", "run")} == in_a_sheet
    assert set(AWKWARD_NAMES) <= set(texts(tmp_path / "time-history.svg"))
    page = (tmp_path / "r.html").read_text()
    assert "&lt;i&gt;R&amp;D" in page and "<i>" not in page
    latex = re.sub(r"\\allowbreak\{\}", "", (tmp_path / "t.tex").read_text())
    assert r"@\textless{}i\textgreater{}R\&D 100\%\_\{x\}" in latex
    assert r"{[}a]\textbackslash{}input \#\$\textasciicircum{}\textasciitilde{}" in latex


@pytest.mark.parametrize(
    ("baseline", "env_id", "labels"),
    [
        ("pid", "AuvTerrain-v0", {"altitude (m)", "set point", "stern plane (°)"}),
        ("vfh", "AuvNavigate3d-v0", {"roll (°)", "rudder (°)", "route", "distance along the route (m)"}),
        ("dp", "AuvStation-v0", {"east (m)", "heading (°)", "attitude error (°)", "set point", "thruster 8 (N)"}),
        ("dp", "AuvTrack-v0", {"north (m)", "position error (m)", "route", "thruster 8 (N)"}),
        ("los", "AuvPath-v0", {"cross track error (m)", "set point", "distance along the route (m)"}),
        ("dp", "AuvDock-v0", {"east (m)", "north (m)", "depth (m)", "set point", "thruster 8 (N)"}),
    ],
)
def test_each_task_is_drawn_with_what_it_tracks_and_its_actuators(tmp_path, baseline, env_id, labels):
    agent("compare", baseline, "--env", env_id, "--episodes", 1, "--figures", tmp_path)
    assert labels <= {text for svg in tmp_path.glob("*.svg") if "paths" not in svg.name for text in texts(svg)}


def test_a_long_trajectory_has_a_profile_of_all_that_was_flown(tmp_path):
    long = ["--env=AuvTrack-v0", "--set=env.max_episode_steps=3000"]
    agent("compare", "dp", *long, "--episodes", 1, "--figures", tmp_path)
    assert {"distance travelled (m)", "route"} <= set(texts(tmp_path / "depth-profile.svg"))
