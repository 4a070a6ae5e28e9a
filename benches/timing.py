"""Times rivals in turns, so that a change in the machine's load falls on all of them alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    """Something to call again and again, and how many units, such as steps, each call does."""

    call: Callable[[], object]
    units: int = 1


@dataclass(frozen=True)
class Rates:
    """Units a second, one figure for each round."""

    rounds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)

    def __str__(self) -> str:
        return f"{self.median:,.0f}/s ({min(self.rounds):,.0f} to {max(self.rounds):,.0f})"


def rate(work: Work, seconds: float) -> float:
    call, calls, began = work.call, 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        call()
        calls += 1
    return calls * work.units / elapsed


def alternate(rivals: Mapping[str, Work], rounds: int, seconds: float) -> dict[str, Rates]:
    """Warms each rival up, then gives each `seconds` in every round."""
    for work in rivals.values():
        rate(work, seconds / 4)
    table = [{name: rate(work, seconds) for name, work in rivals.items()} for _ in range(rounds)]
    return {name: Rates([row[name] for row in table]) for name in rivals}
