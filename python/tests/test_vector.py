import pickle

import auv_gym
import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from support import IDS, assert_fresh, assert_same, varied

SIZE = 11


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", IDS)
def test_matches_sync_vector_env(env_id, mode, server):
    ours = gymnasium.make_vec(env_id, SIZE, autoreset_mode=mode.value, server=server, **varied(env_id))
    theirs = SyncVectorEnv([lambda: gymnasium.make(env_id, **varied(env_id))] * SIZE, autoreset_mode=mode)
    assert type(ours) is auv_gym.VectorEnv and ours.autoreset_mode is ours.metadata["autoreset_mode"] is mode
    for space in ("observation_space", "action_space", "single_observation_space", "single_action_space"):
        assert getattr(ours, space) == getattr(theirs, space)

    def reset(seed=None, **options):
        assert_same(ours.reset(seed=seed, options=dict(options)), theirs.reset(seed=seed, options=dict(options)))

    random = np.random.default_rng(0)
    ours.action_space.seed(0)
    reset(seed=2**63)
    endings = np.zeros(2, int)
    for step in range(1, 200):
        actions = ours.action_space.sample()
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        terminated, truncated = result[2:4]
        endings += terminated.sum(), truncated.sum()
        if mode is AutoresetMode.DISABLED and (terminated | truncated).any():
            reset(reset_mask=terminated | truncated)
        if step % 17 == 0:
            seeds = [None if random.random() < 0.5 else env for env in range(SIZE)]
            reset(seed=[None, seeds, step][step % 3], reset_mask=random.permutation(SIZE) < 4)
        if step == 150:
            reset()
    assert endings[1] > 0
    assert endings[0] > 0 or not env_id.startswith("AuvSonar")


def test_every_array_is_fresh():
    envs = gymnasium.make_vec("AuvSonar-v0", 3, autoreset_mode="SameStep", max_episode_steps=1)
    assert_fresh(envs.reset(), envs.step([0, 1, 2]), envs.step([0, 1, 2]))


def test_a_strided_batch_is_read_in_order():
    envs = gymnasium.make_vec("AuvDepth-v0", 4)
    actions = np.linspace(-1, 1, 8).reshape(4, 2)[::-1, :1]
    strided, plain = ((envs.reset(), envs.step(form)) for form in (actions, actions.ravel().tolist()))
    assert_same(strided, plain)


def test_start_states_are_one_for_all_or_one_each():
    envs = gymnasium.make_vec("AuvSonarTen-v0", 2)
    envs.reset(options={"start_state": [1, 2, 0]})
    assert [envs.render_state(env)["pose"]["y"] for env in (0, 1)] == [2, 2]
    states = np.asfortranarray([[1.0, 5.0, 0.0], [1.0, 6.0, 0.0]])
    envs.reset(options={"start_state": states})
    assert [envs.render_state(env)["pose"]["y"] for env in (0, 1)] == [5, 6]
    with pytest.raises(auv_gym.InvalidArgumentError, match=r"shape \[2, 3\], got \[3, 2\]"):
        envs.reset(options={"start_state": states.T})


def test_gymnasiums_statistics_wrapper_counts_episodes():
    envs = RecordEpisodeStatistics(gymnasium.make_vec("AuvDepth-v0", 2, max_episode_steps=3))
    envs.reset()
    steps = [envs.step(np.zeros((2, 1))) for _ in range(7)]
    assert steps[6][4]["episode"]["l"].tolist() == [3, 3]
    np.testing.assert_allclose(steps[6][4]["episode"]["r"], sum(step[1] for step in steps[4:]))


def test_a_pickled_copy_resumes_from_a_snapshot(server):
    envs = gymnasium.make_vec("AuvSonar-v0", 5, server=server, autoreset_mode="SameStep", max_episode_steps=4)
    envs.reset()
    observations = envs.step([1] * 5)[0]
    rebuilt = pickle.loads(pickle.dumps(envs))
    assert_same(rebuilt.restore(envs.snapshot())[0], observations)
    for _ in range(10):
        assert_same(rebuilt.step([2] * 5), envs.step([2] * 5))


def test_a_reply_over_grpcs_usual_limit_arrives(address):
    here, there = (gymnasium.make_vec("AuvSonar-v0", 65_536, server=server, beams=24) for server in (None, address))
    expected = here.reset(seed=0)
    assert expected[0].nbytes > 4 << 20
    assert_same(there.reset(seed=0), expected)


def test_call_and_get_attr_match_sync_vector_env():
    ours, theirs = (gymnasium.make_vec("AuvSonar-v0", 2, mode) for mode in ("vector_entry_point", "sync"))
    ours.reset(seed=0), theirs.reset(seed=0)
    assert ours.call("render_state") == theirs.call("render_state")
    assert ours.get_attr("action_space") == theirs.get_attr("action_space")
    with pytest.raises(AttributeError, match="speed"):
        ours.get_attr("speed")
