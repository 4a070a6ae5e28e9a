import json
import os
import pty
import shutil
import socket
from pathlib import Path

import pytest
import tomllib
from agent import ENVIRONMENT, agent, contents, finish, refusal, result, rows, server, short, start, summary

BOW_PLANES = f"--set=env.vehicle={Path(__file__).parents[1] / 'docs/examples/nps-auv-ii.toml'}"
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


@pytest.mark.parametrize(
    ("env_id", "backend", "metric", "least"),
    [("AuvDepth-v0", "flex", "return", 3000), ("AuvSonar-v0", "ndarray", "success_rate", 0.7)],
)
def test_ppo_learns_continuous_and_discrete_actions(tmp_path, env_id, backend, metric, least):
    recipe = f'env_id = "{env_id}"\nalgorithm = "ppo"\nsteps = 600_000\nnum_envs = 128\ntest_episodes = 100\n'
    (tmp_path / "ppo.toml").write_text(recipe + "ppo = { minibatch_size = 512, rollout_steps = 32 }\n")
    agent("train", tmp_path / "ppo.toml", "--backend", backend, "--out", tmp_path / "run")
    assert summary(tmp_path / "run")["eval"][metric] > least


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


@pytest.mark.parametrize("recipe", ["depth", "sonar", "depth-sea", "traffic"])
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


def test_ppo_gives_one_result_on_one_core_and_on_two(tmp_path):
    large_enough_to_share = short("depth-sea", num_envs=256, steps=40_000, ppo__minibatch_size=2048)
    for threads in "12":
        agent(
            "train",
            *large_enough_to_share,
            "--out",
            tmp_path / threads,
            env={**ENVIRONMENT, "RAYON_NUM_THREADS": threads},
        )
    assert result(tmp_path / "1") == result(tmp_path / "2")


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
        ("depth-sea --set ddpg.gamma=0.9", 'the algorithm is ppo, so the keys under "ddpg" would have no effect'),
        ("depth-sea --set steps_per_update=12", "steps_per_update would have no effect on PPO"),
        ("depth --set ddpg.gama=0.9", 'the nearest is "ddpg.gamma"'),
        ("depth --set env.target_dept=8", 'the nearest is "target_depth"'),
        ("depth --set env_id=AuvDept-v0", 'the nearest is "AuvDepth-v0"'),
        ("depth --set steps=many", 'config key "steps"'),
        ("depth --set steps=0 --set ddpg.gamma=2", "not 0; ddpg.gamma must be from 0 to 1"),
        ("depth --set num_envs=2000000000", "num_envs must be from 1 to"),
        ("depth --set dqn.rate=0.1", "would have no effect"),
        ("depth --set algorithm=td3", "ddpg.twin_critics=true, ddpg.target_noise=0.2 and ddpg.actor_period_updates=2"),
        ("depth --set wide_test.episode=3", 'the nearest is "wide_test.episodes"'),
        ("depth --set wide_test.env.observation=paper", "wide_test=null would leave out: the policy observes"),
        ("depth --set wide_test.env.max_episode_steps=null", "might never end"),
        ("depth --set validation.score.return=1e308", "the weight of return"),
        ("sonar --set validation.env.turns_deg=[20,10,0,-10,-20]", "validation.env changes the spaces"),
        ("depth --set algorithm=dqn", "use DDPG"),
        ("depth --env AuvSonar-v0", "use DQN"),
        ("depth --set env=AuvSonar-v0", '"env_id"'),
        ("depth --set env.max_episode_steps=null", "might never end"),
        ("depth --set training_env.observation=paper", "training_env changes the spaces"),
        ("depth --set validation.score.retur=1", 'the nearest is "return"'),
        ("navigate-3d --set env.obstacle_radius=8", "--set training_env.obstacle_count="),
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


def test_the_wide_test_is_what_eval_gives_on_its_keys(tmp_path):
    wide = {"wide_test": "{episodes=9,env={target_depth=[20,30]}}"}
    assert "mean of 9 episodes of the wide test" in agent("train", *short("depth", **wide), "--out", tmp_path)
    expected = json.loads(agent("eval", tmp_path, "--episodes", 9, "--set=env.target_depth=[20,30]", "--json"))
    assert summary(tmp_path)["eval_wide"] == expected != summary(tmp_path)["eval"]


@pytest.mark.parametrize("limit", ["--max-pool-envs=32", "--max-envs=40", "--max-pools=2"])
def test_a_run_that_a_small_server_accepts_finishes_with_the_same_result(tmp_path, limit):
    arguments = short("sonar", num_envs=20, test_episodes=100, validation__episodes=50, wide_test__episodes=60)
    agent("train", *arguments, "--out", tmp_path / "roomy")
    with server("127.0.0.1:0", limit) as small:
        agent("train", *arguments, "--out", tmp_path / "tight", "--server", small.address)
    assert result(tmp_path / "tight") == result(tmp_path / "roomy")


def test_no_command_replaces_what_it_reads(tmp_path, depth_run):
    (tmp_path / "map.csv").write_text("x,y,radius\n40,40,4\n")
    (tmp_path / "vehicle.toml").write_text('format = 1\nbase = "remus100"\n')
    agent("tune", "pid", "--searches=1", "--generations=1", "--out", tmp_path / "gains.toml")
    (tmp_path / "link").symlink_to(depth_run / "last-policy.safetensors")
    before = contents(tmp_path)
    for command in [
        "eval potential-field --set env.obstacles=map.csv --csv ./map.csv",
        "eval gains.toml --csv gains.toml",
        "compare pid gains.toml --report gains.toml",
        "compare pid lqr --set env.vehicle=vehicle.toml --report vehicle.toml",
        "tune pid --set env.vehicle=vehicle.toml --out vehicle.toml",
    ]:
        assert "which this command reads" in refusal(*command.split(), cwd=tmp_path)
    assert "belongs to a run" in refusal("export", depth_run, "--onnx", tmp_path / "link")
    assert contents(tmp_path) == before


def test_an_output_may_be_standard_output(tmp_path):
    command = ["eval", "pid", "--episodes=1", "--set=env.max_episode_steps=3", "--csv=/dev/stdout"]
    with open(tmp_path / "both", "a") as both:
        agent(*command, stdout=both)
    assert (tmp_path / "both").read_text() == agent(*command)


def test_a_reader_of_the_steps_may_leave_early():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        agent("eval", "pid", "--episodes=1", "--csv=/dev/stdout", stdout=pipe)


def test_results_are_labelled_by_what_was_flown(tmp_path, depth_run):
    run = shutil.copytree(depth_run, tmp_path / "run")
    config = run / "config.toml"
    config.write_text(config.read_text().replace("test_episodes = 5", "test_episodes = 500"))
    assert "mean of 5 test episodes" in agent("train", "--resume", run)

    commands = [["eval", run], ["compare", "pid", run], ["export", run, "--onnx", tmp_path / "policy.onnx"]]
    assert not any("unfinished" in finish(start(*command))[1] for command in commands)
    assert "steps of 0.1 s" in finish(start("eval", run, "--episodes=1", "--set=env.step_seconds=0.2"))[1]
    (run / "summary.json").unlink()
    assert all("unfinished" in finish(start(*command))[1] for command in commands)
    agent("compare", run, "--episodes=1", "--report", tmp_path / "report.html")
    assert "unfinished" in (tmp_path / "report.html").read_text()


def test_a_file_of_the_wrong_kind_is_explained(depth_run):
    assert "a policy is a run's folder" in refusal("eval", depth_run / "summary.json")
    assert "not a text file" in refusal("train", depth_run / "policy.safetensors")
    assert "--resume continues a run" in refusal("train", depth_run)
    assert "gains." not in agent("compare", "--help").split("Options:")[1]


def test_a_heading_names_a_vehicle_file_and_leaves_its_content_out(tmp_path):
    (tmp_path / "mine.toml").write_text('# Remarks\nformat = 1\nbase = "remus100"\n')
    agent("train", *short("depth", steps=10, env__vehicle="mine.toml"), "--out", "run", cwd=tmp_path)
    heading = agent("compare", "run", "pid", "--episodes=1", cwd=tmp_path).splitlines()[0]
    assert 'vehicle="mine.toml"' in heading and "Remarks" not in heading


@pytest.mark.parametrize("baseline", ["pid", "lqr"])
def test_a_baseline_flies_the_stern_plane_and_leaves_bow_planes_at_zero(tmp_path, baseline):
    means = json.loads(agent("eval", baseline, BOW_PLANES, "--episodes=1", "--json", "--csv", tmp_path / "steps.csv"))
    assert means["steady_rms_m"] < 0.01
    steps = rows(tmp_path / "steps.csv")[1:]
    moves = {name: any(float(row[name]) for row in steps) for name in steps[0] if name.startswith("action_")}
    assert moves.pop("action_stern_plane") and moves and not any(moves.values())


def test_a_task_with_no_reward_is_refused_by_every_command(tmp_path, depth_run):
    (tmp_path / "free.toml").write_text('env_id = "AuvFree-v0"\nalgorithm = "ddpg"\n')
    assert "gives no reward" in refusal("train", "free.toml", cwd=tmp_path)
    assert "the policy observes" in refusal("eval", depth_run, "--env=AuvFree-v0")
    for command in ("eval", "compare", "tune"):
        assert "Baselines that can: none" in refusal(command, "pid", "--env=AuvFree-v0")


def test_a_reward_expression_makes_a_task_that_is_trained_and_scored(tmp_path):
    recipe = 'env_id = "AuvFree-v0"\nalgorithm = "ddpg"\nsteps = 400\ntest_episodes = 2\nenv.max_episode_steps = 20\n'
    (tmp_path / "free.toml").write_text(recipe)
    agent("train", "free.toml", "--set=env.reward=2 + (time > 1.55)", "--out=run", cwd=tmp_path)
    assert json.loads(agent("eval", tmp_path / "run", "--episodes=2", "--json"))["return"] == 45
    assert json.loads(agent("eval", tmp_path / "run", "--episodes=2", "--json", "--set=env.reward=-1"))["return"] == -20
    assert '"log(-time)" gives NaN' in refusal("eval", tmp_path / "run", "--set=env.reward=1 + log(-time)")
