import functools

import auv_gym
import gymnasium
import numpy as np
import pytest
from auv_gym.sb3 import VecEnv
from stable_baselines3.common.vec_env import SubprocVecEnv
from support import assert_same, run_script

START_METHODS = ["fork", "forkserver", "spawn"]
ID = "auv_gym:AuvSonar-v0"


@pytest.mark.parametrize("method", START_METHODS)
def test_async_vector_env(method, server):
    native = gymnasium.make_vec(ID, 2, server=server, max_episode_steps=5)
    workers = gymnasium.make_vec(ID, 2, "async", {"context": method}, server=server, max_episode_steps=5)
    workers.reset()
    first, second = workers.call("render_state")
    assert first["obstacles"] != second["obstacles"], "unseeded workers share their entropy"
    assert_same(workers.reset(seed=0), native.reset(seed=0))
    for _ in range(12):
        assert_same(workers.step(np.array([1, 3])), native.step([1, 3]))
    with pytest.raises(auv_gym.InvalidArgumentError), pytest.warns(UserWarning):
        workers.step(np.array([1, 99]))
    workers.close(terminate=True)
    assert native.reset()[0].shape == (2, 8)


@pytest.mark.parametrize("method", START_METHODS)
def test_subproc_vec_env(method, server):
    native = VecEnv(ID, 2, server=server, max_episode_steps=5)
    workers = SubprocVecEnv([functools.partial(gymnasium.make, ID, server=server, max_episode_steps=5)] * 2, method)
    workers.seed(0), native.seed(0)
    assert_same(workers.reset(), native.reset())
    for _ in range(12):
        theirs, ours = workers.step(np.array([1, 3])), native.step(np.array([1, 3]))
        # Unlike DummyVecEnv, it has float64 rewards and a tuple of infos.
        assert_same((theirs[0], theirs[1].astype(np.float32), theirs[2], list(theirs[3])), ours)
    workers.close()


def test_an_inherited_connection_raises_and_leaves_the_parents_alone(address):
    script = """
        import os, sys, auv_gym
        env = auv_gym.Env("AuvDepth-v0", server=sys.argv[1])
        env.reset()
        if os.fork() == 0:
            try:
                env.step([0.0])
            except auv_gym.ForkedError:
                print("refused")
            own = auv_gym.Env("AuvDepth-v0", server=sys.argv[1])
            env.close()
            print(own.reset()[0][0])
            sys.exit()
        assert os.wait()[1] == 0
        env.step([0.0])
        print(env.render_state()["step"])
    """
    assert run_script(script, address).stdout == "refused\n5.0\n1\n"


def test_a_threaded_pool_in_process_works_on_both_sides_of_a_fork():
    script = """
        import os, numpy, auv_gym
        envs = auv_gym.VectorEnv("AuvSonar-v0", 20_000)
        envs.reset(seed=0)
        if os.fork():
            assert os.wait()[1] == 0
        print(envs.step(numpy.ones(20_000))[1].sum())
    """
    child, parent = run_script(script).stdout.split()
    assert child == parent
