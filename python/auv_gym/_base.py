"""What the three kinds of environment share."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray

from auv_gym import _arguments, _native
from auv_gym._window import Window
from auv_gym.errors import InvalidArgumentError
from auv_gym.spec import Spec, action_space, address, observation_space

RENDER_MODES = ["human", "rgb_array"]
# Videos run in real time, except that a task with fewer steps a second than this is sped up.
SLOWEST_FPS = 10

_PROTOCOL_MODES = {AutoresetMode.NEXT_STEP: 0, AutoresetMode.SAME_STEP: 1, AutoresetMode.DISABLED: 2}


class PoolOwner:
    """Holds a pool, draws it, and is pickled as the arguments that made it."""

    metadata: dict[str, Any]
    render_mode: str | None
    task: Spec
    """The names and units of the spaces, and the whole config."""

    _constructor_arguments: tuple[tuple[Any, ...], dict[str, Any]]
    _spec: EnvSpec | None = None

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)
        self._constructor_arguments = (args, kwargs)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        args, kwargs = self._constructor_arguments
        # The config's resolved values, so that a copy is the same even if a file has changed since.
        resolved = {
            key: self.task["config"].get(key, value) for key, value in kwargs.items() if key != "max_episode_steps"
        }
        return functools.partial(type(self), *args, **kwargs | resolved), (), {"_spec": self._spec}

    @property
    def spec(self) -> EnvSpec | None:
        """How to make it again. Paths and NumPy values become plain ones, so that Minari and others can store it."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = copy.copy(spec)
        if self._spec is not None:
            self._spec.kwargs = {key: _arguments.storable(value) for key, value in self._spec.kwargs.items()}

    def _open(
        self,
        env_id: str,
        num_envs: int,
        autoreset_mode: AutoresetMode,
        server: str | None,
        render_mode: str | None,
        config: dict[str, Any],
    ) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise InvalidArgumentError(f"render_mode: {render_mode!r} is not one of {RENDER_MODES}")
        with _arguments.naming_unknown_keys(config):
            self._pool = _native.Pool(
                env_id.removeprefix("auv_gym:"),
                _arguments.whole_number("num_envs", num_envs, 32),
                _arguments.config_json(config),
                _PROTOCOL_MODES[autoreset_mode],
                address(server),
                render_mode is not None,
            )
        self._is_started = False
        self.task = self._pool.spec
        self.render_mode = render_mode
        fps = max(round(1 / self.task["step_seconds"]), SLOWEST_FPS)
        self.metadata = {"render_modes": list(RENDER_MODES), "render_fps": fps}
        self._window = Window(self.task["id"])

    def render_state(self, env: int = 0) -> dict[str, Any]:
        """The true state of one environment, with the fields of `Scene` in scene.proto."""
        return self._pool.render_state(_arguments.whole_number("env", env, 32))

    def snapshot(self) -> bytes:
        """The whole state of the simulation, random streams included, for `restore`."""
        return self._pool.snapshot()

    def _attribute(self, name: str, envs: Sequence[int]) -> list[Any]:
        """What each of `envs` would have under `name` if it were an `Env` of its own."""
        if name in ("metadata", "render_mode", "spec", "task"):
            return [getattr(self, name)] * len(envs)
        if name in ("action_space", "observation_space"):
            return [(action_space if name == "action_space" else observation_space)(self.task)] * len(envs)
        if name in ("render", "render_state"):
            return [functools.partial(self._render if name == "render" else self.render_state, env) for env in envs]
        raise AttributeError(f"the environments have no attribute {name!r}")

    def _render(self, env: int) -> NDArray[np.uint8] | None:
        if env == 0:
            self._show()
        return self._pool.frame(env) if self.render_mode == "rgb_array" else None

    def _frames(self) -> list[NDArray[np.uint8]]:
        return [self._pool.frame(env) for env in range(self._pool.num_envs)]

    def _show(self) -> None:
        """In the human mode, shows the first environment."""
        if self.render_mode == "human":
            self._window.show(self._pool.frame(0), self.metadata["render_fps"])

    def _close(self) -> None:
        # Gymnasium 1.1 closes a vector environment when it is collected, even one whose constructor raised.
        if hasattr(self, "_pool"):
            self._pool.close()
            self._window.close()


def implicit_seed(env: "Env[Any, Any] | VectorEnv[Any, Any, Any]", is_started: bool) -> int | None:
    """The seed of a reset that was given none, so that `np_random` and `np_random_seed` mean what they do elsewhere."""
    # Gymnasium's mark for a generator that the user assigned.
    if env.np_random_seed == -1:
        return int(env.np_random.integers(2**63))
    return None if is_started else env.np_random_seed


def split_infos(infos: dict[str, Any], num_envs: int) -> list[dict[str, Any]]:
    """A vector environment's infos as one dict of Python values for each environment."""
    columns = {key: column.tolist() for key, column in infos.items() if not key.startswith("_")}
    return [{key: column[env] for key, column in columns.items()} for env in range(num_envs)]
