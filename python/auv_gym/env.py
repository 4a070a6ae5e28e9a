"""One environment."""

import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from auv_gym import _arguments, spec
from auv_gym._base import RENDER_MODES, SLOWEST_FPS, PoolOwner, implicit_seed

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
        self._has_numpy_infos = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """The option "start_state" is laid out as `task["start_state"]`. Other options are ignored."""
        seed = None if seed is None else _arguments.seed(seed)
        pool_seed = implicit_seed(self, self._is_started) if seed is None else seed
        if self._is_closed:
            # Gymnasium's own environments can be reset after close(), and Stable-Baselines3's checker relies on it.
            self._pool.reopen()
            self._is_closed = False
            pool_seed = int(self.np_random.integers(2**63)) if pool_seed is None else pool_seed
        started = self._pool.reset(_arguments.in_64_bits([pool_seed]), [], (options or {}).get("start_state"))
        super().reset(seed=seed)
        return self._first(*started)

    def restore(self, snapshot: bytes) -> tuple[Observation, dict[str, Any]]:
        """Returns to a `snapshot()` of an environment with the same id and config. Wrappers keep their own state."""
        return self._first(*self._pool.restore(snapshot))

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        result = self._pool.step_single(action)
        if self._has_numpy_infos:
            _give_dtypes(result[4])
        if self.render_mode == "human":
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
        self._is_started = True
        self._show()
        info = {key: column.item() for key, column in infos.items() if key[0] != "_"}
        # TorchRL's info reader needs a dtype on each value, but cannot ask for one. JSON needs plain values.
        self._has_numpy_infos = "torchrl" in sys.modules
        if self._has_numpy_infos:
            _give_dtypes(info)
        return observations[0].copy(), info


def _give_dtypes(info: dict[str, Any]) -> None:
    for key, value in info.items():
        # A flag is an array with no axes, because Gymnasium's vector environments batch NumPy's bools as objects.
        info[key] = np.array(value) if isinstance(value, bool) else np.float64(value)
