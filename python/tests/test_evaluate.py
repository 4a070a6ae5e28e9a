import pickle
import shutil
import signal
import subprocess
import sys
import textwrap

import auv_gym
import gymnasium
import numpy as np
import pytest
from auv_gym import InvalidArgumentError
from support import ROOT, Server

SEA = "AuvDepthSea-v0"
STORED = ROOT / "tests/stored"


def cascade(observations):
    return 3 * (observations[:, 1] + np.clip(0.4 * observations[:, 0], -0.7, 0.7)) + 4 * observations[:, 4]


class Wanderer:
    """Steers by the sum of the bearings that it has seen, so a row that met another's state would fly otherwise."""

    def reset(self, count):
        self.bearings = np.zeros(count)

    def __call__(self, observations):
        self.bearings = 0.7 * self.bearings + observations[:, -1]
        return np.clip(np.round(2 + 4 * self.bearings), 0, 4)


def returns_by_hand(act, result, reset=lambda: None):
    returns = []
    env = gymnasium.make(f"auv_gym:{result.env_id}", **result.env_config)
    for seed in result.env_seeds:
        reset()
        observation, _ = env.reset(seed=int(seed))
        total, has_ended = 0.0, False
        while not has_ended:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, has_ended = total + reward, terminated or truncated
        returns.append(total)
    return returns


def test_a_function_gets_the_returns_of_a_plain_loop(server):
    result = auv_gym.evaluate(cascade, f"auv_gym:{SEA}", episodes=5, seed=3, action_delay=3, server=server)
    assert result.env_config["action_delay"] == 3
    assert list(result.episodes["return"]) == returns_by_hand(lambda one: cascade(one[None]), result)
    low, high = result.intervals["return"]
    assert low < result.means["return"] == pytest.approx(result.episodes["return"].mean()) and low < high


def test_a_state_keeps_its_row_as_episodes_end_and_batches_change():
    wanderer = Wanderer()
    with Server("--max-pool-envs", "8") as server:
        result = auv_gym.evaluate(wanderer, "AuvSonar-v0", episodes=19, server=server.address)
    assert len(set(result.episodes["steps"])) > 5
    by_hand = returns_by_hand(lambda one: wanderer(one[None]), result, lambda: wanderer.reset(1))
    assert list(result.episodes["return"]) == by_hand
    succeeded = result.episodes["success_rate"] == 1
    assert 0 < succeeded.sum() < 19
    np.testing.assert_array_equal(np.isnan(result.episodes["success_path_m"]), ~succeeded)


def test_a_controller_may_keep_and_change_its_observations():
    kept = []

    def careless(observations):
        kept.append(observations)
        actions = cascade(observations).tolist()
        observations[:] = len(kept)
        return actions

    assert auv_gym.evaluate(careless, SEA, episodes=2).means == auv_gym.evaluate(cascade, SEA, episodes=2).means
    assert [batch[0, 0] for batch in kept] == list(range(1, 601))


def test_a_recurrent_model_keeps_its_state_and_its_normaliser():
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.vec_env import VecNormalize

    normaliser = VecNormalize(auv_gym.sb3.VecEnv(SEA, num_envs=4))
    options = {"lstm_hidden_size": 8, "net_arch": [8], "ortho_init": False}
    model = RecurrentPPO(
        "MlpLstmPolicy", normaliser, n_steps=16, n_epochs=1, batch_size=64, policy_kwargs=options, seed=0
    )
    model.learn(64)
    result = auv_gym.evaluate(model, SEA, episodes=3, max_episode_steps=40)
    states = [None]

    def act(observation, state):
        action, states[0] = model.predict(normaliser.normalize_obs(observation), state, deterministic=True)
        return action

    expected = returns_by_hand(lambda one: act(one, states[0]), result, lambda: states.insert(0, None))
    assert list(result.episodes["return"]) == pytest.approx(expected, abs=1e-3)
    assert returns_by_hand(lambda one: act(one, None), result) != pytest.approx(expected, abs=1e-2)


def test_a_model_with_discrete_actions_does_not_explore():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", auv_gym.sb3.VecEnv("AuvSonar-v0", num_envs=2), seed=0)
    results = [auv_gym.evaluate(one, "AuvSonar-v0", episodes=3, max_episode_steps=30) for one in (model, model.policy)]
    expected = returns_by_hand(lambda one: model.predict(one, deterministic=True)[0], results[0])
    assert [list(result.episodes["return"]) for result in results] == [expected] * 2


@pytest.mark.parametrize("method", ["reset", "__call__"])
def test_a_controllers_exception_arrives_as_it_was_raised(server, method):
    error = ZeroDivisionError("mine")

    def fail(*_):
        raise error

    with pytest.raises(ZeroDivisionError) as raised:
        auv_gym.evaluate(type("Failing", (Wanderer,), {method: fail})(), "AuvSonar-v0", server=server)
    assert raised.value is error and raised.traceback[-1].name == "fail"


@pytest.mark.parametrize(
    ("controller", "env_id", "message"),
    [
        (lambda batch: batch, SEA, r"actions.*expected the shape \[7, 1\], got \[7, \d+\]"),
        (lambda batch: 0.5, SEA, r"expected the shape \[7, 1\], got \[\]"),
        (lambda batch: np.zeros((3, 7)), "AuvNavigate3d-v0", r"expected the shape \[7, 3\], got \[3, 7\]"),
        (lambda batch: None, SEA, "actions.*expected numbers"),
        (lambda batch: [0, 0, np.nan, 0, 0, 0, 0], SEA, r"mine.*is NaN in the episode with the seed \d+"),
        (lambda batch: np.full(7, 2.5), "AuvSonar-v0", "mine.*2.5"),
        (lambda batch: np.full(7, 5), "AuvSonar-v0", "mine.*5"),
        (Wanderer, "AuvSonar-v0", "an instance of Wanderer"),
        (3, SEA, "mine: expected a name"),
        (cascade, None, "environment must be named"),
        (cascade, "AuvDepthSee-v0", SEA),
        ("pdi", SEA, "pid"),
        (STORED / "v1-sonar-finished", SEA, "mine"),
    ],
)
def test_a_mistake_is_named(controller, env_id, message):
    with pytest.raises(InvalidArgumentError, match=message):
        auv_gym.compare({"mine": controller}, env_id, episodes=7)


def test_wrong_arguments_are_refused_before_any_flight(tmp_path):
    def never(_):
        raise AssertionError

    for keys in [{"episodes": 0}, {"episodes": 10**7}, {"episodes": 1.5}, {"seed": -1}, {"report": tmp_path}]:
        with pytest.raises(InvalidArgumentError, match=r"episodes|seed|folder"):
            auv_gym.evaluate(never, SEA, **keys)
    for controller in (never, "pid"):
        with pytest.raises(auv_gym.UnknownKeyError, match="action_delay"):
            auv_gym.evaluate(controller, SEA, action_dealy=1)
    for controllers in ({}, ["pid"]):
        with pytest.raises(InvalidArgumentError):
            auv_gym.compare(controllers, SEA)
    with pytest.raises(InvalidArgumentError, match="action_delay is 1 for a, but 2 for b"):
        auv_gym.compare({name: auv_gym.load("pid", SEA, action_delay=ord(name) - 96) for name in "ab"})


def test_a_lost_server_is_reported_as_such(own_server):
    def kill(observations):
        own_server.process.kill()
        own_server.process.wait()
        return cascade(observations)

    with pytest.raises(auv_gym.ServerLostError, match=own_server.address):
        auv_gym.evaluate(kill, SEA, episodes=2, server=own_server.address)


@pytest.mark.parametrize("controller", ["'pid'", "lambda batch: batch[:, 0]"])
def test_ctrl_c_stops_an_evaluation(server, controller):
    script = f"""
        import signal, threading, auv_gym
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, print, ["flying"], dict(flush=True)).start()
        try:
            auv_gym.evaluate({controller}, "{SEA}", episodes=10**6, max_episode_steps=10**5, server={server!r})
        except KeyboardInterrupt:
            print(len(auv_gym.evaluate("pid", episodes=2, server={server!r}).env_seeds))
    """
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(script)], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "flying\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "2\n"
        finally:
            child.kill()


def test_results_become_data_frames_tables_and_reports_in_which_names_stay_text(tmp_path):
    name = "<script>&"
    controllers = {"pid": "pid", name: cascade, "again": "pid"}
    table = auv_gym.compare(controllers, SEA, episodes=6, report=tmp_path / "report.html")
    for html in (table._repr_html_(), (tmp_path / "report.html").read_text()):
        assert "<table" in html and "&lt;script&gt;&amp;" in html and "<script" not in html
    table = pickle.loads(pickle.dumps(table))
    assert name in repr(table)
    row = table.to_dataframe().loc[name, "return"]
    assert row["mean"] == pytest.approx(table[name].means["return"])
    assert row["difference"] == pytest.approx(row["mean"] - table.means["pid"]["return"])
    assert row["difference_low"] < row["difference"] < row["difference_high"]
    assert table.differences["again"]["return"].mean == 0

    result = auv_gym.evaluate(cascade, SEA, episodes=6)
    assert result.to_dataframe().equals(table[name].to_dataframe())
    assert result.to_dataframe().shape == (6, 1 + len(result.means))
    assert "cascade" in result._repr_html_() and "cascade" in str(result)


def test_a_loaded_baseline_flies_one_vehicle_at_a_time_as_it_flies_a_batch():
    for name, env_id in [("pid", SEA), ("vfh", "AuvSonarSea-v0")]:
        loaded = auv_gym.load(name, env_id)
        result = auv_gym.evaluate(loaded, episodes=3)
        assert list(result.episodes["return"]) == returns_by_hand(loaded, result, loaded.reset)


def test_a_loaded_controller_restarts_only_the_rows_that_it_is_told_to():
    pid = auv_gym.load("pid", SEA, gains={"slack": 0.001})
    observations = np.zeros((3, len(pid.observation_names)))
    observations[:, :3] = [0.1, 0, 1.5]
    first = pid(observations)
    pid.reset([False, True, False])
    assert list(pid(observations)[:, 0] == first[:, 0]) == [False, True, False]
    with pytest.raises(InvalidArgumentError, match="3 bools"):
        pid.reset([0, 1, 0])
    with pytest.raises(InvalidArgumentError, match="expected the shape"):
        pid(observations[:, 1:])
    observations[2, 1] = np.nan
    with pytest.raises(InvalidArgumentError, match="pitch is NaN in row 2"):
        pid(observations)
    with pytest.raises(InvalidArgumentError, match="true map"):
        auv_gym.load("shortest-path")(np.ones(8))


def test_gains_can_be_changed():
    means = [auv_gym.evaluate(auv_gym.load("pid", gains=gains), episodes=1).means for gains in ({}, {"pitch_p": 1})]
    assert means[0]["return"] > means[1]["return"]


def test_what_was_loaded_outlives_its_files(tmp_path):
    run = shutil.copytree(STORED / "v1-sonar-finished", tmp_path / "run")
    alone = shutil.copy(run / "policy.safetensors", tmp_path)
    expected = auv_gym.evaluate(run, episodes=5).means
    loaded = [auv_gym.load(name) for name in (run, run / "policy.safetensors", alone)]
    (run / "summary.json").unlink()
    with pytest.warns(UserWarning, match="unfinished"):
        auv_gym.evaluate(run, episodes=1)
    shutil.rmtree(tmp_path)
    for policy in loaded:
        assert auv_gym.evaluate(policy, "AuvSonar-v0", episodes=5).means == expected
        assert policy(np.ones((2, 8))).dtype == np.int64 and policy(np.ones(8)).shape == ()
    with pytest.raises(InvalidArgumentError, match="environment must be named"):
        auv_gym.evaluate(loaded[2])
