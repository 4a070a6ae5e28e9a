from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auv_gym.spec import Spec

__all__ = ["VERSION", "Pool", "list_environments", "run_server"]

VERSION: str

def list_environments(server: str) -> list[Spec]: ...
def run_server(arguments: Sequence[str]) -> int: ...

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
