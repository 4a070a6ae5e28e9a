"""One environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from auv_gym import _arguments, spec
from auv_gym._base import RENDER_MODES, SLOWEST_FPS, PoolOwner, split_infos

Observation = NDArray[np.float32]


class Env(PoolOwner, gymnasium.Env[Observation, Any]):
    """What `gymnasium.make` builds. It has no time limit of its own, because `make` adds one as a wrapper.

    Args:
        env_id: An id such as "AuvDepth-v0".
        server: An address such as "host:50051", or "" for this process. None reads AUV_SERVER, and without that
            runs in this process.
        render_mode: "rgb_array", "human" or None.
        **config: Keys to change in the task's config.
    """

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": SLOWEST_FPS}  # noqa: RUF012

    def __init__(
        self, env_id: str, *, server: str | None = None, render_mode: str | None = None, **config: Any
    ) -> None:
        self._open(env_id, 1, AutoresetMode.DISABLED, server, render_mode, {"max_episode_steps": None} | config)
        self.observation_space = spec.observation_space(self.task)
        self.action_space = spec.action_space(self.task)
        self._is_closed = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """The option "start_state" is laid out as `task["start_state"]`. Other options are ignored."""
        seed = None if seed is None else _arguments.whole_number("seed", seed, 64)
        pool_seed = seed
        if self._is_closed:
            # Gymnasium's own environments can be reset after close(), and Stable-Baselines3's checker relies on it.
            self._pool, self._is_closed = self._make_pool(), False
            pool_seed = int(self.np_random.integers(2**63)) if seed is None else seed
        started = self._pool.reset([pool_seed], [], (options or {}).get("start_state"))
        super().reset(seed=seed)
        return self._first(*started)

    def restore(self, snapshot: bytes) -> tuple[Observation, dict[str, Any]]:
        """Returns to a `snapshot()` of an environment with the same id and config. Wrappers keep their own state."""
        return self._first(*self._pool.restore(snapshot))

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        result = self._pool.step_single(action)
        self._show()
        return result

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn('render() needs a render mode: pass render_mode="rgb_array" to make()')
        return self._render(0)

    def close(self) -> None:
        """Frees the simulation and its connection. Only `reset` works afterwards, by making them anew."""
        self._close()
        self._is_closed = True

    def _first(self, observations: Observation, infos: dict[str, Any]) -> tuple[Observation, dict[str, Any]]:
        self._show()
        return observations[0].copy(), split_infos(infos, 1)[0]
