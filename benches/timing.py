"""Times rivals in turns, so that a change in the machine's load falls on all of them alike."""

import math
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

# Works for about the given seconds, and gives one figure.
Meter = Callable[[float], float]
# Sets a meter up, and takes it down afterwards.
Opener = Callable[[], AbstractContextManager[Meter]]


@dataclass(frozen=True)
class Figures:
    """One for each round."""

    rounds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)

    def __str__(self) -> str:
        return f"{rounded(self.median)} ({rounded(min(self.rounds))} to {rounded(max(self.rounds))})"


def rounded(value: float) -> str:
    """To three digits."""
    if not math.isfinite(value):
        return str(value)
    decimals = 2 - math.floor(math.log10(abs(value) or 1))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def rate_of(call: Callable[[], object], units: int = 1) -> Meter:
    """Units a second, where each call does `units` of them."""

    def meter(seconds: float) -> float:
        calls, began = 0, time.perf_counter()
        while True:
            call()
            calls += 1
            if (elapsed := time.perf_counter() - began) >= seconds:
                return calls * units / elapsed

    return meter


def alternate(meters: Mapping[str, Meter], rounds: int, seconds: float) -> dict[str, Figures]:
    table = [{name: meter(seconds) for name, meter in meters.items()} for _ in range(rounds)]
    return {name: Figures([row[name] for row in table]) for name in meters}
