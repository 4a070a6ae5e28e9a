"""Trains Stable-Baselines3's PPO to steer through random obstacles by sonar."""

import argparse
import time

import auv_gym.sb3
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--server", help="host:port (default: AUV_SERVER, or else this process)")
parser.add_argument("--steps", type=int, default=500_000)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

# Normalised, because ten degrees of bearing read as only 0.06.
envs = VecNormalize(auv_gym.sb3.VecEnv("AuvSonar-v0", num_envs=64, server=args.server))
model = PPO(
    "MlpPolicy",
    envs,
    n_steps=64,
    batch_size=512,
    n_epochs=5,
    gamma=0.97,
    learning_rate=lambda remaining: 2e-3 * remaining,
    seed=args.seed,
    device="cpu",
)
began = time.perf_counter()
model.learn(args.steps)
print(f"trained for {model.num_timesteps} steps in {time.perf_counter() - began:.0f} s")

# One episode on each of 1,000 maps that training has not seen.
maps = VecMonitor(auv_gym.sb3.VecEnv("AuvSonar-v0", num_envs=1000, server=args.server))
maps = VecNormalize(maps, training=False, norm_reward=False)
maps.obs_rms = envs.obs_rms
maps.seed(1_000_000)
endings = []


def note_ending(local_variables: dict, _: dict) -> None:
    if local_variables["done"]:
        endings.append(local_variables["info"])


mean_return, _ = evaluate_policy(model, maps, n_eval_episodes=1000, callback=note_ending)
success, collision = (np.mean([info[key] for info in endings]) for key in ("is_success", "collision"))
print(f"return {mean_return:.0f}, success {success:.1%}, collisions {collision:.1%}")
