"""TorchRL and Minari, unmodified."""

import gymnasium
import minari
import numpy as np
import pytest
from support import IDS, ROOT, run_script


def test_torchrl_makes_and_checks_every_id_with_its_infos(address):
    # In a process of its own, because importing TorchRL changes the types in infos.
    script = """
        import sys, gymnasium, torch
        from torchrl.envs import GymEnv, check_env_specs
        for env_id in sys.argv[2:]:
            env = GymEnv(f"auv_gym:{env_id}").auto_register_info_dict()
            check_env_specs(env)
            assert env.rollout(3)["next", "is_success"].dtype == torch.bool

        env = GymEnv("auv_gym:AuvDepth-v0", frame_skip=4, from_pixels=True, pixels_only=False, server=sys.argv[1])
        assert env.rollout(2)["pixels"].shape == (2, 400, 800, 3) and env.unwrapped.render_state()["step"] == 8

        envs = GymEnv("auv_gym:AuvSonar-v0", num_envs=2, max_episode_steps=3)
        assert envs.rollout(7, break_when_any_done=False)["next", "truncated"].any()
        envs.close()

        envs = gymnasium.make_vec("AuvSonar-v0", 2, "sync")
        print(envs.reset()[1]["is_success"].dtype, envs.step([2, 2])[4]["path_m"].dtype)
    """
    assert run_script(script, address, *IDS).stdout.endswith("bool float64\n")


@pytest.mark.filterwarnings("error:env_spec", "ignore:.*is set to None")
def test_a_minari_data_set_recovers_its_environment_and_replays(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    config = {"seabed": ROOT / "docs/examples/ridge.csv", "beam_angles_deg": np.array([-30.0]), "band": np.float32(1)}
    collector = minari.DataCollector(gymnasium.make("AuvTerrain-v0", max_episode_steps=5, **config), record_infos=True)
    for _ in range(2):
        collector.reset()
        while not any(collector.step(collector.action_space.sample())[2:4]):
            pass
    collector.create_dataset("auv/terrain-v0")

    dataset = minari.load_dataset("auv/terrain-v0")
    env = dataset.recover_environment()
    assert dataset.total_steps == 10 and env.unwrapped.task == collector.unwrapped.task
    for episode, metadata in zip(dataset, dataset.storage.get_episode_metadata([0, 1]), strict=True):
        replayed = [env.reset(seed=int(metadata["seed"]))[0]] + [env.step(action)[0] for action in episode.actions]
        np.testing.assert_array_equal(replayed, episode.observations)
