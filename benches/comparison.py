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
        entrants = {peer: finalists(peer, settings, effort.seconds / 4) for peer, settings in self.peers.items()}
        openers = dict(self.ours)
        for settings in entrants.values():
            openers |= settings
        with contextlib.ExitStack() as stack:
            meters = {name: stack.enter_context(opener()) for name, opener in openers.items()}
            if not self.whole_runs:
                alternate(meters, 1, effort.seconds / 4)
            figures = alternate(meters, effort.rounds, effort.seconds)
        holds = True
        for target in self.targets:
            name = max(entrants[target.peer], key=lambda entrant: figures[entrant].median)
            ours, peer = figures[target.ours], figures[name]
            ratio = peer.median / ours.median if self.smaller_is_better else ours.median / peer.median
            met = target.ratio is None or ratio >= target.ratio
            holds &= met
            aim = f"{target.ratio or ''}{'' if met else ', missed'}"
            print(f"| {target.ours}, {self.unit} | {ours} | {name} | {peer} | {rounded(ratio)} | {aim} |", flush=True)
        return holds


def finalists(peer: str, settings: Mapping[str, Opener], seconds: float) -> dict[str, Opener]:
    """The best quarter of a peer's settings, each by the best of two short rounds, which a passing load spoils less."""
    named = {f"{peer}: {setting}" if setting else peer: opener for setting, opener in settings.items()}
    if len(named) == 1:
        return named
    rates = {}
    for name, opener in named.items():
        with opener() as meter:
            rates[name] = max(meter(seconds), meter(seconds))
        print(f"  tried {name}: {rounded(rates[name])}", file=sys.stderr)
    best = sorted(rates, key=rates.__getitem__, reverse=True)[: max(len(rates) // 4, 1)]
    return {name: named[name] for name in best}
