"""Baselines and trained policies as Python callables."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auv_gym import _arguments, _native
from auv_gym.errors import InvalidArgumentError
from auv_gym.spec import Spec, address


class LoadedController:
    """What `load` returns. Call it with the observations of each step, from our environments or any other."""

    def __init__(self, name: str, native: _native.Loaded) -> None:
        self._native = native
        self.name = name
        self.observation_names: list[str] = native.observation_names
        self.task: Spec | None = native.spec
        """The environment that it was loaded for, or None for a policy's file that was given none."""

    def __call__(self, observations: ArrayLike) -> NDArray[Any]:
        """A row of actions for each row of observations, or one action for one. A discrete action is an index.

        Each row has a state of its own. Another number of rows than in the last call starts all episodes anew.
        """
        observations = np.asarray(observations)
        is_batch = observations.ndim > 1
        commands = self._native.act(observations, len(observations) if is_batch else 1)
        actions: NDArray[Any] = commands[:, 0].astype(np.int64) if self._native.is_discrete else commands
        return actions if is_batch else actions[0]

    def reset(self, mask: ArrayLike | None = None) -> None:
        """Starts a new episode in every row, or in those where `mask` is true."""
        if mask is None or self._native.rows == 0:
            return self._native.restart(None)
        flags = np.atleast_1d(mask)
        if flags.dtype != np.bool_ or flags.shape != (self._native.rows,):
            raise InvalidArgumentError(f"mask: expected {self._native.rows} bools, got {flags.dtype} of {flags.shape}")
        self._native.restart(np.flatnonzero(flags).tolist())

    def __repr__(self) -> str:
        return f"<{self.name} for {self.task['id']}>" if self.task else f"<{self.name}>"


def load(
    name: str | os.PathLike[str],
    env_id: str | None = None,
    *,
    last: bool = False,
    gains: Mapping[str, float] | None = None,
    server: str | None = None,
    **config: Any,
) -> LoadedController:
    """Reads a controller now, so that later changes to its files do not affect it.

    Args:
        name: A baseline's name, a run's folder, a policy's file or a file of gains.
        env_id: The environment whose observations it will get. None means its own.
        last: Take a run's last policy instead of its best.
        gains: Changes to a baseline's gains.
        server: As for `Env`.
        config: Changes to the environment's config.
    """
    text = _arguments.controller_name(name)
    settings = _arguments.settings_json(config, gains or {})
    with _arguments.naming_unknown_keys(config):
        native = _native.Loaded(text, _arguments.env_id(env_id), settings, last, address(server))
    for caveat in native.caveats:
        warnings.warn(caveat, stacklevel=2)
    return LoadedController(text, native)
