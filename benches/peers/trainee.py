"""The form in which each peer's PPO is timed and tested."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from benches.jobs import PpoJob


@dataclass(frozen=True)
class Trainee:
    # Collects one rollout and learns from it, with the rate and the noise that are due at this share of the run.
    iterate: Callable[[float], None]
    # The policy without noise, as `auv_gym.evaluate` takes it.
    controller: Any


class Library(Protocol):
    def __call__(self, job: PpoJob, seed: int, staggered: bool) -> AbstractContextManager[Trainee]: ...
