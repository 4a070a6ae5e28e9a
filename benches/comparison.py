"""Measures our meters in turns with their peers', and prints the table's rows."""

import contextlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from benches.timing import Opener, alternate, rounded

HEADING = "| work | ours | peer, at its best setting | the peer's | ratio | target |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float


@dataclass(frozen=True)
class Target:
    """The least ratio between one of our meters and a peer."""

    ours: str
    peer: str
    ratio: float | None


@dataclass(frozen=True)
class Comparison:
    unit: str
    ours: Mapping[str, Opener]
    # For each peer, the settings among which its best is sought.
    peers: Mapping[str, Mapping[str, Opener]]
    targets: list[Target]
    # Each round is a run on the next seed, so none is spent on warming up.
    whole_runs: bool = False
    smaller_is_better: bool = False

    def __call__(self, effort: Effort) -> bool:
        """Tells whether every target holds."""
        best = {peer: best_setting(peer, settings, effort.seconds / 3) for peer, settings in self.peers.items()}
        openers = {**self.ours, **{peer: self.peers[peer][setting] for peer, setting in best.items()}}
        with contextlib.ExitStack() as stack:
            meters = {name: stack.enter_context(opener()) for name, opener in openers.items()}
            if not self.whole_runs:
                alternate(meters, 1, effort.seconds / 4)
            figures = alternate(meters, effort.rounds, effort.seconds)
        holds = True
        for target in self.targets:
            ours, peer = figures[target.ours], figures[target.peer]
            ratio = peer.median / ours.median if self.smaller_is_better else ours.median / peer.median
            met = target.ratio is None or ratio >= target.ratio
            holds &= met
            name = f"{target.peer}: {best[target.peer]}" if best[target.peer] else target.peer
            aim = f"{target.ratio or ''}{'' if met else ', missed'}"
            print(f"| {target.ours}, {self.unit} | {ours} | {name} | {peer} | {rounded(ratio)} | {aim} |", flush=True)
        return holds


def best_setting(peer: str, settings: Mapping[str, Opener], seconds: float) -> str:
    """The one with the best of three short rounds, which a passing load cannot spoil."""
    if len(settings) == 1:
        return next(iter(settings))
    rates = {}
    for name, opener in settings.items():
        with opener() as meter:
            rates[name] = max(meter(seconds) for _ in range(3))
        print(f"  tried {peer}: {name}: {rounded(rates[name])}", file=sys.stderr)
    return max(rates, key=rates.__getitem__)
