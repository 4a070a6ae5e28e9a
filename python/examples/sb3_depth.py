"""Trains Stable-Baselines3's PPO to dive to 5 m and hold that depth."""

import argparse
import time

import auv_gym.sb3
import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--server", help="host:port (default: AUV_SERVER, or else this process)")
parser.add_argument("--steps", type=int, default=1_500_000)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

# Short episodes from varied starts show the learner many dives.
envs = auv_gym.sb3.VecEnv("AuvDepth-v0", num_envs=64, server=args.server, start_noise=1.0, max_episode_steps=300)
envs = VecNormalize(envs)
model = PPO(
    "MlpPolicy",
    envs,
    n_steps=128,
    batch_size=512,
    n_epochs=5,
    learning_rate=lambda remaining: 1e-3 * remaining,
    seed=args.seed,
    device="cpu",
)
began = time.perf_counter()
model.learn(args.steps)
print(f"trained for {model.num_timesteps} steps in {time.perf_counter() - began:.0f} s")

# The task as it comes. It has no randomness, so one episode tells all.
env = gymnasium.make("AuvDepth-v0", server=args.server)
observation, info = env.reset()
total, settling, truncated = 0.0, 0.0, False
while not truncated:
    action, _ = model.predict(envs.normalize_obs(observation), deterministic=True)
    observation, reward, _, truncated, info = env.step(action)
    total += reward
    if abs(info["depth_error"]) > env.unwrapped.task["config"]["band"]:
        settling = env.unwrapped.render_state()["time"]
print(f"return {total:.0f}, settled after {settling:.1f} s, success {info['is_success']}")
