import pickle

import auv_gym
import gymnasium
import numpy as np
import pytest
from support import assert_same


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target_dept": 8}, 'the nearest is "target_depth"'),
        ({"target_depth": -3}, "target_depth.*outside"),
        ({"target_depth": float("nan")}, "target_depth"),
        ({"band": object()}, "band.*got object"),
        ({"token": "secret"}, 'unknown config key "token"'),
        ({"env_id": "AuvDeep-v0"}, 'the nearest is "AuvDepth-v0"'),
        ({"num_envs": 0}, "num_envs"),
        ({"num_envs": -1}, "num_envs"),
        ({"max_episode_steps": 0}, "max_episode_steps"),
        ({"autoreset_mode": "same"}, "SameStep"),
        ({"render_mode": "ansi"}, "rgb_array"),
        ({"server": "no address"}, "not a server address"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message, server):
    with pytest.raises(auv_gym.InvalidArgumentError, match=message) as caught:
        auv_gym.VectorEnv(**{"env_id": "AuvDepth-v0", "server": server} | arguments)
    assert isinstance(caught.value, ValueError)
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


def test_an_unknown_key_is_also_pythons_usual_error(server):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        gymnasium.make("AuvDepth-v0", frameskip=1, server=server)
    assert isinstance(caught.value, auv_gym.InvalidArgumentError)


def test_a_huge_pool_is_refused_and_only_a_server_names_its_flag(server):
    with pytest.raises(auv_gym.LimitError, match="num_envs") as caught:
        gymnasium.make_vec("AuvDepth-v0", 10**9, server=server)
    assert ("--max-pool-envs" in str(caught.value)) == (server is not None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda envs: envs.step([2, np.nan]), "environment 1 has NaN"),
        (lambda envs: envs.step([5, 2]), "environment 0 has 5"),
        (lambda envs: envs.step([2, 1.5]), "whole number"),
        (lambda envs: envs.step([2, 2, 2]), "shape"),
        (lambda envs: envs.step(2), "shape"),
        (lambda envs: envs.step(["2", "2"]), "expected numbers"),
        (lambda envs: envs.step([[2], 2]), "expected numbers"),
        (lambda envs: envs.step(None), "expected numbers"),
        (lambda envs: envs.reset(seed=[1]), "expected 2 seeds"),
        (lambda envs: envs.reset(options={"reset_mask": np.array([0, 1])}), "bools"),
        (lambda envs: envs.reset(options={"reset_mask": np.zeros(2, bool)}), "selects no"),
        (lambda envs: envs.reset(options={"start_state": [0, 999, 0]}), "y = 999"),
        (lambda envs: envs.restore(b"junk"), "snapshot"),
        (lambda envs: envs.render_state(2), "not in a pool of 2"),
    ],
)
def test_a_refused_call_moves_nothing(call, message, server):
    envs, untouched = (gymnasium.make_vec("AuvSonar-v0", 2, server=server) for _ in range(2))
    envs.reset(seed=0), untouched.reset(seed=0)
    with pytest.raises(auv_gym.InvalidArgumentError, match=message):
        call(envs)
    assert_same(envs.step([1, 3]), untouched.step([1, 3]))


def test_calls_out_of_order(server):
    env = auv_gym.Env("AuvSonarSingle-v0", server=server)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(2)
    env.reset(options={"start_state": [54.5, 60, 0]})
    assert env.step(2)[2]
    with pytest.raises(auv_gym.ResetNeededError, match="has ended"):
        env.step(2)
    env.close()
    env.close()
    with pytest.raises(auv_gym.ClosedError):
        env.step(2)
