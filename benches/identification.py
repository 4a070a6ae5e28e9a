"""Prints the figures of docs/logs.md, and exits with 1 if a target is missed. It needs NumPy and SciPy."""

import argparse
import csv
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import tomllib

from benches.peers import scipy_fit
from benches.programs import AGENT, run
from benches.timing import Figures, rounded

LOG_SECONDS = 510
VELOCITIES = "uvwpqr"
# These follow from the added masses, so they are not moved on their own.
CORIOLIS = {"Xwq", "Xqq", "Xvr", "Xrr", "Ywp", "Ypq", "Zvp", "Zrp", "Mvp", "Mrp", "Nwp", "Npq"}
MIRRORED = {"Nvdot": "Yrdot", "Mwdot": "Zqdot"}


def moved_vehicle(base: str, seed: int, path: Path) -> dict[str, float]:
    """Writes `base` with a delay, and with its derivatives, righting arm and net buoyancy moved by up to 50%."""
    rng = random.Random(seed)
    table = tomllib.loads((scipy_fit.VEHICLES / f"{base}.toml").read_text())

    def moved(value: float) -> float:
        return value * rng.uniform(0.5, 1.5)

    derivatives = {name: moved(value) for name, value in table["derivatives"].items() if name not in CORIOLIS}
    derivatives |= {name: derivatives[twin] for name, twin in MIRRORED.items() if name in derivatives}
    body = table["body"]
    weight = body.get("weight", 9.81 * body["mass"])
    statics = {name: moved(body[name]) for name in ["zg", "zb"] if body.get(name)}
    statics["buoyancy"] = weight + moved(body["buoyancy"] - weight)
    delay = rng.uniform(0, 0.2)
    lines = [f'base = "{base}"', f'convention = "{table.get("convention", "prestero")}"', f"delay = {delay}"]
    for section, numbers in [("body", statics), ("derivatives", derivatives)]:
        lines += [f"[{section}]", *(f"{name} = {value}" for name, value in numbers.items())]
    path.write_text("\n".join(lines))
    return {**derivatives, **statics, "delay": delay}


def simulated_log(base: str, seed: int, seconds: int, folder: Path) -> tuple[Path, dict[str, float]]:
    vehicle, log = folder / "true.toml", folder / f"{base}-{seconds}.csv"
    truth = moved_vehicle(base, seed, vehicle)
    run(AGENT, "maneuver", vehicle, "--log", log, "--seconds", seconds, "--seed", seed)
    return log, truth


def identify(logs: Sequence[Path], base: str, folder: Path, *options: object) -> Any:
    return json.loads(run(AGENT, "identify", *logs, "--base", base, "--out", folder / "fit.toml", "--json", *options))


def verdict(text: str, holds: bool) -> bool:
    print(f"{text}{'' if holds else ': missed'}", flush=True)
    return holds


def timed(work: Callable[[], object], rounds: int) -> Figures:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return Figures([once() for _ in range(rounds)])


def speed(args: argparse.Namespace, folder: Path) -> bool:
    base = "bluerov2-heavy"
    log, truth = simulated_log(base, 0, LOG_SECONDS, folder)
    logs = args.logs or [log]
    ours = timed(partial(identify, logs, base, folder), args.rounds)
    holds = [verdict(f"identify: {ours} s, and the target is 30", ours.median <= 30)]
    for name, batched, target in [("its own differences", False, 10), ("a batched Jacobian", True, 0)]:
        fitted: dict[str, float] = {}
        peer = timed(lambda batched=batched, fitted=fitted: fitted.update(scipy_fit.fit(logs, batched)), args.rounds)
        ratio = peer.median / ours.median
        holds.append(verdict(f"SciPy with {name}: {peer} s, or {rounded(ratio)} times as long", ratio >= target))
        if not args.logs:
            errors = [abs(fitted[key] / truth[key] - 1) for key in scipy_fit.HULL if truth.get(key)]
            print(f"  its median error in the hull's numbers is {statistics.median(errors):.2%}")
    # Real logs are repeated, for want of more.
    longer = logs * 10 if args.logs else [simulated_log(base, 0, 10 * LOG_SECONDS, folder)[0]]
    slower = timed(partial(identify, longer, base, folder), args.rounds)
    ratio = slower.median / ours.median
    holds.append(verdict(f"ten times the log: {slower} s, or {rounded(ratio)} times as long", ratio <= 10))
    return all(holds)


def recovery(args: argparse.Namespace, folder: Path) -> bool:
    holds = []
    for base in ["remus100", "lauv", "bluerov2-heavy"]:
        covered, errors, invented = [], [], 0
        for seed in range(args.vehicles):
            log, truth = simulated_log(base, seed, 300, folder)
            for estimate in identify([log], base, folder)["estimates"]:
                if not (value := truth.get(estimate["name"])):
                    invented += estimate["base"] == 0
                    continue
                covered.append(estimate["low"] <= value <= estimate["high"])
                if estimate["verdict"] == "determined":
                    errors.append(abs(estimate["value"] / value - 1))
        coverage = statistics.mean(covered)
        text = (
            f"{base}: of {len(covered)} numbers, {len(errors)} were determined, with errors of "
            f"{statistics.median(errors):.2%} (median) and {max(errors):.2%} (largest). The intervals covered "
            f"{coverage:.1%}. Terms added that the vehicle lacked: {invented}"
        )
        holds.append(verdict(text, max(errors) <= 0.05 and 0.9 <= coverage <= 0.99))
    return all(holds)


def pooled_r2(predictions: Sequence[Path]) -> list[float]:
    """From files of `replay --csv`. The first row of each is a start, and no prediction."""
    rows = [row for path in predictions for row in list(csv.DictReader(path.read_text().splitlines()))[1:]]

    def r2(name: str) -> float:
        error = statistics.fmean((float(row[f"{name}_predicted"]) - float(row[name])) ** 2 for row in rows)
        return 1 - error / statistics.pvariance(float(row[name]) for row in rows)

    return [r2(name) for name in VELOCITIES]


def real(args: argparse.Namespace, folder: Path) -> bool:
    base, logs = "bluerov2-heavy", args.logs

    def predictions(log: Path, vehicle: object) -> Path:
        run(AGENT, "replay", log, "--vehicle", vehicle, "--csv", folder / log.name)
        return folder / log.name

    def left_out(log: Path) -> Path:
        identify([other for other in logs if other != log], base, folder)
        return predictions(log, folder / "fit.toml")

    def row(title: str, files: Sequence[Path]) -> list[float]:
        scores = pooled_r2(files)
        print(f"| {title} | {' | '.join(f'{score:.2f}' for score in scores)} |", flush=True)
        return scores

    print(f"| R^2 | {' | '.join(VELOCITIES)} |\n{'|---' * 7}|")
    row("as published", [predictions(log, base) for log in logs])
    u, v, w, _, _, r = row("each run left out in turn", [left_out(log) for log in logs])
    identify(logs, base, folder)
    row("fitted to all", [predictions(log, folder / "fit.toml") for log in logs])
    return verdict(
        "left out, the targets are 0.88 for u and v, 0.7 for w and r", min(u, v) >= 0.88 and min(w, r) >= 0.7
    )


def main() -> int:
    parts = {"speed": speed, "recovery": recovery, "real": real}
    parser = argparse.ArgumentParser("python -m benches.identification", description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--logs", type=Path, metavar="DIR", help="real logs of a BlueROV2 Heavy, for speed or real")
    parser.add_argument("--rounds", type=int, default=3, help="times that each fit is timed (default: 3)")
    parser.add_argument("--vehicles", type=int, default=20, help="of each kind, for recovery (default: 20)")
    args = parser.parse_args()
    if args.logs or args.part == "real":
        args.logs = sorted(args.logs.glob("*.csv")) if args.logs else []
        if len(args.logs) < 2:
            parser.error("--logs must name a folder with two CSV files or more")
    with tempfile.TemporaryDirectory() as folder:
        return int(not parts[args.part](args, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
