"""Stable-Baselines3 and SBX, its port to JAX, on our environments in their own process."""

import contextlib
import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from benches.jobs import REPLAY_CAPACITY, Job
from benches.timing import Meter, Opener, rate_of
from benches.workers import Worker

SBX = {"one core": Worker("sbx", one_core=True), "all cores": Worker("sbx")}
SB3 = {"one core": Worker("sb3", (("OMP_NUM_THREADS", "1"),), one_core=True), "all cores": Worker("sb3")}


def architecture(job: Job) -> Any:
    return list(job.critic) if job.algorithm == "DQN" else {"pi": list(job.actor), "qf": list(job.critic)}


@contextlib.contextmanager
def training(library: str, job: Job, num_envs: int, updates_in_call: int) -> Iterator[Meter]:
    """Collects `updates_in_call` steps, and then makes as many updates. Compilation is not timed."""
    from auv_gym.sb3 import VecEnv
    from stable_baselines3.common.logger import Logger

    policy = {"net_arch": architecture(job)}
    if library == "stable_baselines3":
        policy["optimizer_kwargs"] = {"fused": True}
    with contextlib.closing(VecEnv(job.env_id, num_envs, server="")) as envs:
        model = getattr(importlib.import_module(library), job.algorithm)(
            "MlpPolicy",
            envs,
            buffer_size=REPLAY_CAPACITY,
            learning_starts=0,
            batch_size=job.batch_size,
            train_freq=updates_in_call // num_envs,
            gradient_steps=updates_in_call,
            policy_kwargs=policy,
            device="cpu",
            seed=0,
        )
        model.set_logger(Logger(None, []))
        model.learn(2 * updates_in_call if library == "sbx" else updates_in_call, log_interval=None)
        call = partial(model.learn, updates_in_call, log_interval=None, reset_num_timesteps=False)
        yield rate_of(call, updates_in_call)


def sbx_settings(job: Job, num_envs: int) -> dict[str, Opener]:
    # A large batch leaves no overhead for a longer call to save.
    calls = (64,) if job.batch_size > 100 else (64, 1024)
    return {
        f"{cores}, {updates} updates in a call": worker.hosting(partial(training, "sbx", job, num_envs, updates))
        for cores, worker in SBX.items()
        for updates in calls
    }


def sb3_settings(job: Job, num_envs: int) -> dict[str, Opener]:
    opener = partial(training, "stable_baselines3", job, num_envs, 64)
    return {f"{cores}, fused Adam": worker.hosting(opener) for cores, worker in SB3.items()}
