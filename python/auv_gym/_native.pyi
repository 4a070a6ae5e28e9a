import os
from collections.abc import Sequence
from typing import Any, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auv_gym.spec import Spec

__all__ = ["VERSION", "Loaded", "Pool", "list_environments", "measure", "run_server"]

VERSION: str

def list_environments(server: str) -> list[Spec]: ...
def run_server(arguments: Sequence[str]) -> int: ...
def measure(controllers: Sequence[tuple[str, object]], request: Request) -> dict[str, Any]:
    """Each controller is a name that `load` takes, a `Loaded` or an `Adapter`. It extends `compare --json`."""

@type_check_only
class Request(TypedDict):
    env_id: str | None
    settings: str
    episodes: int | None
    seed: int
    server: str
    is_single: bool
    report: str | os.PathLike[str] | None
    csv: str | os.PathLike[str] | None
    latex: str | os.PathLike[str] | None
    call: str

@final
class Loaded:
    """`settings` is a JSON object with the keys of `--set`."""

    def __new__(cls, name: str, env_id: str | None, settings: str, last: bool, server: str) -> Loaded: ...
    @property
    def observation_names(self) -> list[str]: ...
    @property
    def caveats(self) -> list[str]: ...
    @property
    def spec(self) -> Spec | None: ...
    @property
    def is_discrete(self) -> bool: ...
    @property
    def rows(self) -> int:
        """How many episodes are under way."""

    def restart(self, rows: Sequence[int] | None) -> None: ...
    def act(self, observations: ArrayLike, rows: int) -> NDArray[np.float64]: ...

@final
class Pool:
    """An empty `server` means this process. `config` is JSON, and `autoreset` a number from gym.proto."""

    def __new__(cls, env_id: str, num_envs: int, config: str, autoreset: int, server: str, draws: bool) -> Pool: ...
    @property
    def num_envs(self) -> int: ...
    @property
    def spec(self) -> Spec: ...
    def reset(
        self, seeds: Sequence[int | None], mask: Sequence[bool], start_states: ArrayLike | None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Each list is either empty or covers the pool. The infos are a vector environment's."""

    def restore(self, snapshot: bytes) -> tuple[NDArray[np.float32], dict[str, Any]]: ...
    def snapshot(self) -> bytes: ...
    def step_single(self, action: ArrayLike) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]: ...
    def step_vector(
        self, actions: ArrayLike
    ) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]: ...
    def step_sb3(
        self, actions: ArrayLike, reset_infos: list[dict[str, Any]]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        """Replaces the entries of `reset_infos` whose environments began a new episode."""

    def render_state(self, env: int) -> dict[str, Any]: ...
    def frame(self, env: int) -> NDArray[np.uint8]: ...
    def reopen(self) -> None:
        """After `close`, makes the pool anew from its resolved config. It reads no file again."""

    def close(self) -> None: ...
