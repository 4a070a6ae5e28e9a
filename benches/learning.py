"""Trains the depth and sonar recipes on many seeds, and holds each run to its targets.

Usage: python benches/learning.py [depth] [sonar], after `cargo build --release`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

AGENT = Path(__file__).parents[1] / "target/release/auv-agent"
SEEDS = {"depth": range(1, 11), "sonar": range(1, 6)}
# Further evaluations, each of which adds its success rate as a column.
VARIATIONS = {
    "depth": {"perturbed": "--set=env.start_noise=1", "targets_2_to_20": "--set=env.target_depth=[2,20]"},
    "sonar": {"other_maps": "--seed=1"},
}
# Each column's lowest and highest passing value.
TARGETS = {
    "depth": {
        "return": (3750, 5000),
        "settling_s": (0, 12),
        "steady_rms_m": (0, 0.03),
        "fin_travel": (0, 0.05),
        "perturbed": (1, 1),
        "targets_2_to_20": (1, 1),
    },
    "sonar": {"success_rate": (0.99, 1), "path_m": (0, 160), "other_maps": (0.99, 1)},
}


def agent(*arguments: object) -> str:
    return subprocess.run([AGENT, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def measure(recipe: str, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as run:
        agent("train", recipe, "--seed", seed, "--out", run)
        summary = json.loads(Path(run, "summary.json").read_text())
        measured = {**summary["eval"], "wall_s": summary["wall_s"]}
        for column, option in VARIATIONS[recipe].items():
            means = json.loads(agent("eval", run, option, "--episodes", 1000, "--json"))
            measured[column] = means["success_rate"]
    return measured


def main() -> int:
    misses = 0
    for recipe in sys.argv[1:] or SEEDS:
        columns = [*TARGETS[recipe], "wall_s"]
        print(f"{recipe:8}", *(f"{column:>16}" for column in columns))
        for seed in SEEDS[recipe]:
            measured = measure(recipe, seed)
            missed = [name for name, (low, high) in TARGETS[recipe].items() if not low <= measured[name] <= high]
            misses += len(missed)
            cells = (f"{measured[column]:16.4f}" for column in columns)
            print(f"seed {seed:<3}", *cells, *(f"MISSED {name}" for name in missed), flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
