"""The PPO of Stable-Baselines3, SBX and sb3-contrib, on our environments in their own process."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from benches.jobs import PpoJob
from benches.peers.trainee import Trainee


@dataclass(frozen=True)
class Flavour:
    """What differs between the three libraries."""

    algorithm: Any
    policy: str
    policy_kwargs: dict[str, Any]
    set_log_sigma: Callable[[Any, float], None]


def layers(job: PpoJob) -> dict[str, list[int]]:
    return {"pi": job.ppo["actor_hidden"], "vf": job.ppo["critic_hidden"]}


def in_torch(algorithm: Any, policy: str, **policy_kwargs: Any) -> Flavour:
    import torch

    def set_log_sigma(policy: Any, value: float) -> None:
        policy.log_std.requires_grad_(False).fill_(value)

    torch.distributions.Distribution.set_default_validate_args(False)
    policy_kwargs |= {"activation_fn": torch.nn.ReLU, "optimizer_kwargs": {"fused": True, "eps": 1e-5}}
    return Flavour(algorithm, policy, policy_kwargs, set_log_sigma)


def sb3(job: PpoJob) -> Flavour:
    from stable_baselines3 import PPO

    return in_torch(PPO, "MlpPolicy", net_arch=layers(job))


def recurrent(job: PpoJob) -> Flavour:
    """As in ours, the actor's layers come before its memory, which the critic reads and does not train."""
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
    from torch import nn

    hidden = job.ppo["actor_hidden"]

    class Dense(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, hidden[-1])
            self.layers = nn.Sequential(*create_mlp(space.shape[0], 0, hidden, nn.ReLU))

        def forward(self, observations: Any) -> Any:
            return self.layers(observations)

    return in_torch(
        RecurrentPPO,
        "MlpLstmPolicy",
        features_extractor_class=Dense,
        lstm_hidden_size=job.ppo["memory_size"],
        shared_lstm=True,
        enable_critic_lstm=False,
        net_arch=layers(job) | {"pi": []},
    )


def sbx(job: PpoJob) -> Flavour:
    import jax
    from sbx import PPO

    def set_log_sigma(policy: Any, value: float) -> None:
        parameters = policy.actor_state.params["params"]
        parameters["log_std"] = jax.numpy.full_like(parameters["log_std"], value)

    policy_kwargs = {"net_arch": layers(job), "activation_fn": jax.nn.relu, "ortho_init": True}
    return Flavour(PPO, "MlpPolicy", policy_kwargs, set_log_sigma)


@dataclass(frozen=True)
class ScaledModel:
    model: Any
    scaled: Callable[[Any], Any]

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> Any:
        return self.model.predict(self.scaled(observation), state, episode_start, deterministic)


@contextlib.contextmanager
def trainee(flavour_for: Callable[[PpoJob], Flavour], job: PpoJob, seed: int, staggered: bool) -> Iterator[Trainee]:
    from auv_gym.sb3 import VecEnv
    from stable_baselines3.common.logger import Logger

    from benches.peers.sb3_wrappers import Scaled, Staggered

    flavour = flavour_for(job)
    with contextlib.closing(VecEnv(job.env_id, job.num_envs, server="", **job.env)) as pool:
        envs = Scaled(Staggered(pool) if staggered else pool, job.ppo["reward_scale"])
        model = flavour.algorithm(
            flavour.policy,
            envs,
            n_steps=job.ppo["rollout_steps"],
            n_epochs=job.ppo["epochs"],
            batch_size=job.ppo["minibatch_size"],
            clip_range=job.ppo["clip"],
            max_grad_norm=job.ppo["max_gradient_norm"],
            gamma=job.ppo["gamma"],
            gae_lambda=job.ppo["lambda"],
            policy_kwargs=flavour.policy_kwargs,
            device="cpu",
            # It seeds its environments with this number and those that follow, so runs must be far apart.
            seed=seed * job.num_envs,
        )
        model.set_logger(Logger(None, []))

        def iterate(progress: float) -> None:
            model.lr_schedule = lambda _: job.rate(progress)
            flavour.set_log_sigma(model.policy, math.log(job.noise_sigma(progress)))
            model.learn(job.batch_steps, log_interval=None, reset_num_timesteps=False)

        yield Trainee(iterate, ScaledModel(model, envs.scaled))
