"""Trains Ray RLlib's PPO to avoid obstacles, with its workers spread over several servers."""

import argparse
import time

import gymnasium
import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModule
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

ENV_ID = "auv_gym:AuvSonar-v0"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("servers", nargs="+", metavar="HOST:PORT")
parser.add_argument("--workers", type=int, default=2)
parser.add_argument("--steps", type=int, default=300_000)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
servers = args.servers


class Worker(SingleAgentEnvRunner):
    """Takes the servers in turn. It finds AUV_CA and the token in its own environment, never in the saved config."""

    def make_env(self) -> None:
        self.config.env_config["server"] = servers[self.worker_index % len(servers)]
        super().make_env()


def success_rate(module: RLModule, episodes: int = 500) -> float:
    envs = gymnasium.make_vec(ENV_ID, num_envs=episodes, server=servers[0])
    observations, _ = envs.reset(seed=10**9)
    running = np.ones(episodes, bool)
    succeeded = np.zeros(episodes, bool)
    while running.any():
        logits = module.forward_inference({"obs": torch.from_numpy(observations)})["action_dist_inputs"]
        observations, _, terminated, truncated, infos = envs.step(logits.argmax(1).numpy())
        succeeded |= running & infos["is_success"]
        running &= ~(terminated | truncated)
    return float(succeeded.mean())


# Joins the cluster in RAY_ADDRESS, or else starts one here.
ray.init()
algorithm = (
    PPOConfig()
    .environment(ENV_ID)
    # One pool for each worker, so that a step of all its environments is one round trip.
    .env_runners(
        env_runner_cls=Worker,
        num_env_runners=args.workers,
        num_envs_per_env_runner=64,
        gym_env_vectorize_mode="vector_entry_point",
    )
    .training(
        train_batch_size_per_learner=8192, minibatch_size=512, num_epochs=6, lr=2e-3, lambda_=0.9, vf_clip_param=1e4
    )
    .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], vf_share_layers=False))
    .debugging(seed=args.seed)
    .build_algo()
)
print(f"success before training: {success_rate(algorithm.get_module()):.2f}")
began, steps = time.perf_counter(), 0
while steps < args.steps:
    sampled = algorithm.train()["env_runners"]
    steps = sampled["num_env_steps_sampled_lifetime"]
    mean_return = sampled.get("episode_return_mean", np.nan)
    print(f"{steps:.0f} steps, {time.perf_counter() - began:.0f} s, return {mean_return:.1f}")
print(f"success after training: {success_rate(algorithm.get_module()):.2f}")
algorithm.stop()
