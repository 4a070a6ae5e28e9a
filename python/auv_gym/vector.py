"""Many environments, stepped in one call."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from auv_gym import _arguments, spec
from auv_gym._base import RENDER_MODES, SLOWEST_FPS, PoolOwner, implicit_seed
from auv_gym.errors import InvalidArgumentError

Observations = NDArray[np.float32]


class VectorEnv(PoolOwner, gymnasium.vector.VectorEnv[Observations, Any, NDArray[Any]]):
    """What `gymnasium.make_vec` builds. It gives what `SyncVectorEnv` would, with one round trip for each batch.

    Args:
        autoreset_mode: "NextStep", "SameStep" or "Disabled", or the `AutoresetMode` of that value.
        max_episode_steps: None for the task's own limit, and -1 for no limit.

    The other arguments are those of `Env`. The human render mode shows the first environment.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": SLOWEST_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        server: str | None = None,
        render_mode: str | None = None,
        **config: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = [mode.value for mode in AutoresetMode]
            raise InvalidArgumentError(f"autoreset_mode: {autoreset_mode!r} is not one of {modes}") from None
        config |= _arguments.time_limit(max_episode_steps)
        self._open(env_id, num_envs, self.autoreset_mode, server, render_mode, config)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.num_envs = self._pool.num_envs
        self.single_observation_space = spec.observation_space(self.task)
        self.single_action_space = spec.action_space(self.task)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Options: "reset_mask", and "start_state", either one for all or a row for each. Others are ignored."""
        options = options or {}
        seeds = _arguments.seeds(seed, self.num_envs)
        start = options.get("start_state")
        if start is not None and np.ndim(start) == 1:
            start = np.tile(start, (self.num_envs, 1))
        pool_seeds = seeds or _arguments.seeds(implicit_seed(self, self._is_started), self.num_envs)
        mask = _arguments.reset_mask(options.get("reset_mask"), self.num_envs)
        result = self._pool.reset(_arguments.in_64_bits(pool_seeds), mask, start)
        self._is_started = True
        super().reset(seed=seeds[0] if seeds else None)
        self._show()
        return result

    def restore(self, snapshot: bytes) -> tuple[Observations, dict[str, Any]]:
        """Returns to a `snapshot()` of a vector environment with the same id, config and size."""
        result = self._pool.restore(snapshot)
        self._is_started = True
        self._show()
        return result

    def step(
        self, actions: ArrayLike
    ) -> tuple[Observations, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]:
        result = self._pool.step_vector(actions)
        self._show()
        return result

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            gymnasium.logger.warn('render() needs a render mode: pass render_mode="rgb_array" to make_vec()')
        self._show()
        return tuple(self._frames()) if self.render_mode == "rgb_array" else None

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Knows the attributes that all environments share, and the methods `render` and `render_state`."""
        values = self._attribute(name, range(self.num_envs))
        return tuple(value(*args, **kwargs) if callable(value) else value for value in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def close_extras(self, **kwargs: Any) -> None:
        self._close()
