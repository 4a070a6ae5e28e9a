"""Many environments for Stable-Baselines3, stepped in one call."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import base_vec_env
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from auv_gym import _arguments, spec
from auv_gym._base import PoolOwner, split_infos


class VecEnv(PoolOwner, base_vec_env.VecEnv):
    """Gives what a `DummyVecEnv` of `gymnasium.make` would, with one round trip for each batch.

    The arguments are those of `auv_gym.VectorEnv`. Wrap it in `VecMonitor` to log episodes' returns.
    """

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = None,
        server: str | None = None,
        render_mode: str | None = None,
        **config: Any,
    ) -> None:
        config |= _arguments.time_limit(max_episode_steps)
        self._open(env_id, num_envs, AutoresetMode.SAME_STEP, server, render_mode, config)
        metadata = self.metadata
        super().__init__(self._pool.num_envs, spec.observation_space(self.task), spec.action_space(self.task))
        self.metadata = metadata
        if registered := gymnasium.registry.get(self.task["id"]):
            time_limit = self.task["config"]["max_episode_steps"]
            config.pop("max_episode_steps", None)
            given = {
                key: value for key, value in [("server", server), ("render_mode", render_mode)] if value is not None
            }
            kwargs = registered.kwargs | config | given
            self.spec = dataclasses.replace(registered, max_episode_steps=time_limit, kwargs=kwargs)

    def reset(self) -> NDArray[np.float32]:
        seeds = _arguments.in_64_bits(_arguments.seeds(self._seeds, self.num_envs))
        starts = [(options or {}).get("start_state") for options in self._options]
        has_start = [start is not None for start in starts]
        if not any(has_start):
            observations, infos = self._pool.reset(seeds, [], None)
            self.reset_infos = split_infos(infos, self.num_envs)
        else:
            observations = self._reset_to(seeds, starts, has_start)
        self._is_started = True
        self._reset_seeds()
        self._reset_options()
        self._show()
        return observations

    def _reset_to(self, seeds: list[int | None], starts: list[Any], has_start: list[bool]) -> NDArray[np.float32]:
        """One request has start states for all that it resets or for none, so a mixture takes two."""
        if not self._is_started:
            self._pool.reset([], [], None)
        filler = starts[has_start.index(True)]
        observations, infos = self._pool.reset(seeds, has_start, [filler if one is None else one for one in starts])
        self.reset_infos = split_infos(infos, self.num_envs)
        if not all(has_start):
            observations, infos = self._pool.reset(seeds, [not has for has in has_start], None)
            for env, info in enumerate(split_infos(infos, self.num_envs)):
                if not has_start[env]:
                    self.reset_infos[env] = info
        return observations

    def restore(self, snapshot: bytes) -> NDArray[np.float32]:
        """Returns to a `snapshot()` of a vector environment with the same id, config and size."""
        observations, _ = self._pool.restore(snapshot)
        self._is_started = True
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        result = self._pool.step_sb3(self._actions, self.reset_infos)
        self._show()
        return result

    def close(self) -> None:
        self._close()

    def get_images(self) -> Sequence[NDArray[np.uint8]]:
        return self._frames()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Knows the attributes that all environments share, and the methods `render` and `render_state`."""
        return self._attribute(attr_name, [range(self.num_envs)[env] for env in self._get_indices(indices)])

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the config is fixed when the VecEnv is made")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
