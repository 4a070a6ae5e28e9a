import gymnasium
import numpy as np
import pytest
from auv_gym.sb3 import VecEnv
from stable_baselines3 import DQN
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecVideoRecorder
from support import IDS, assert_fresh, assert_same, run_script, varied

SIZE = 11


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", IDS)
def test_passes_sb3s_checker(env_id, server):
    with gymnasium.make(env_id, server=server, render_mode="rgb_array") as env:
        check_env(env, warn=True, skip_render_check=False)


@pytest.mark.parametrize("env_id", IDS)
def test_matches_dummy_vec_env(env_id, server):
    ours = VecEnv(env_id, SIZE, server=server, **varied(env_id))
    theirs = DummyVecEnv([lambda: gymnasium.make(env_id, **varied(env_id))] * SIZE)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert ours.seed(5) == theirs.seed(5)
    ours.action_space.seed(0)
    time_limits = set()
    for _ in range(2):
        assert_same(ours.reset(), theirs.reset())
        for _ in range(60):
            assert_same(ours.reset_infos, theirs.reset_infos)
            actions = np.array([ours.action_space.sample() for _ in range(SIZE)])
            result = ours.step(actions)
            assert_same(result, theirs.step(actions))
            time_limits |= {info["TimeLimit.truncated"] for info in result[3] if "terminal_observation" in info}
    assert time_limits == {True, False} if env_id.startswith("AuvSonar") else True in time_limits


def test_start_states_for_some_environments_match_dummy_vec_env():
    ours, theirs = VecEnv("AuvSonar-v0", 3), DummyVecEnv([lambda: gymnasium.make("AuvSonar-v0")] * 3)
    ours.seed(1), theirs.seed(1)
    for options in ([{}, {"start_state": [0, 99, 1]}, {"other": 1}], {"start_state": [99, 0, 2]}, None):
        ours.set_options(options), theirs.set_options(options)
        assert_same((ours.reset(), ours.reset_infos), (theirs.reset(), theirs.reset_infos))


def test_every_array_is_fresh():
    envs = VecEnv("AuvSonar-v0", 3, max_episode_steps=1)
    assert_fresh(envs.reset(), envs.step(np.arange(3)), envs.step(np.arange(3)))


def test_attributes_and_methods():
    envs = VecEnv("auv_gym:AuvSonar-v0", 3, render_mode="rgb_array")
    envs.reset()
    assert envs.get_attr("render_mode") == ["rgb_array"] * 3
    assert envs.env_is_wrapped(Monitor, indices=1) == [False]
    assert envs.env_method("render_state", indices=[2]) == [envs.render_state(2)]
    assert_same(envs.env_method("render"), envs.get_images())
    assert not envs.has_attr("action_masks")
    with pytest.raises(AttributeError, match="config is fixed"):
        envs.set_attr("speed", 2.0)


@pytest.mark.parametrize(("limit", "expected"), [(50, 50), (None, 1000), (-1, None)])
def test_the_spec_has_the_config_and_the_time_limit(limit, expected):
    [spec] = VecEnv("AuvDepth-v0", target_depth=np.float32(9), max_episode_steps=limit).get_attr("spec")
    env = gymnasium.make(type(spec).from_json(spec.to_json()))
    assert (env.unwrapped.task["config"]["target_depth"], env.spec.max_episode_steps) == (9, expected)


def test_a_learner_can_be_made_after_a_window_was_shown():
    script = """
        import auv_gym
        auv_gym.Env("AuvSonar-v0", render_mode="human").reset()
        envs = auv_gym.sb3.VecEnv("AuvSonar-v0", num_envs=64)
        from stable_baselines3 import PPO
        print(PPO("MlpPolicy", envs, device="cpu").n_envs)
    """
    assert run_script(script).stdout.endswith("64\n")


@pytest.mark.parametrize("native", [True, False])
def test_dqn_logs_episodes_and_successes(native, address):
    options = {"server": address, "max_episode_steps": 10}
    envs = (
        VecMonitor(VecEnv("AuvSonar-v0", 2, **options))
        if native
        else make_vec_env("AuvSonar-v0", 2, env_kwargs=options)
    )
    model = DQN("MlpPolicy", envs, buffer_size=500, learning_starts=50, seed=0, device="cpu").learn(200)
    assert len(model.ep_info_buffer) == len(model.ep_success_buffer) >= 20
    assert model.replay_buffer.timeouts.sum() > 0


def test_records_a_video(tmp_path):
    envs = VecVideoRecorder(VecEnv("AuvSonar-v0", 2, render_mode="rgb_array"), str(tmp_path), lambda step: step == 0, 3)
    envs.reset()
    for _ in range(5):
        envs.step(np.array([2, 2]))
    envs.close()
    assert [video.stat().st_size > 1000 for video in tmp_path.glob("*.mp4")] == [True]
