"""The treatments of `inputs`, as wrappers for Stable-Baselines3 and its relatives."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper

from benches.peers import inputs


class Scaled(VecEnvWrapper):
    def __init__(self, envs: Any, reward_scale: float) -> None:
        super().__init__(envs)
        self.scaled = inputs.scaling(envs.task)
        self.reward_scale = reward_scale

    def reset(self) -> Any:
        return self.scaled(self.venv.reset())

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        for env in np.flatnonzero(dones):
            infos[env]["terminal_observation"] = self.scaled(infos[env]["terminal_observation"])
        return self.scaled(observations), rewards * self.reward_scale, dones, infos


class Staggered(VecEnvWrapper):
    """Cuts the first episodes short, as a time limit would."""

    def reset(self) -> Any:
        self.restarts = inputs.staggered_restarts(self.venv.task, self.num_envs)
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        if (due := next(self.restarts, False) & ~dones).any():
            for env in np.flatnonzero(due):
                infos[env] = infos[env] | {"terminal_observation": observations[env], "TimeLimit.truncated": True}
            # Stable-Baselines3's interface cannot reset only some environments.
            observations, _ = self.venv._pool.reset([], due.tolist(), None)
        return observations, rewards, dones | due, infos
