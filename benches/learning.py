"""Trains each recipe on several seeds, flies it on cases beyond its own test, and holds each run to its targets.

Run `python benches/learning.py` after `cargo build --release`. It exits with 1 if a target is missed.
"""

import argparse
import itertools
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
AGENT = ROOT / "target/release/auv-agent"
EXAMPLES = ROOT / "docs/examples"


@dataclass(frozen=True)
class Case:
    """Changes to a recipe's environment, on which the policies and the tuned baseline fly the same episodes."""

    name: str
    env: Mapping[str, object]
    # How far a policy's success rate may fall short of the baseline's. None marks a documented limit of the recipe.
    allowance: float | None = 0.05
    episodes: int = 500
    seed: int = 0


@dataclass(frozen=True)
class Trial:
    env_id: str
    baseline: str
    seeds: range
    cases: Sequence[Case]
    # The lowest and highest passing value of entries in a run's summary.json.
    targets: Mapping[str, tuple[float, float]]
    # Whether each policy must earn more than the baseline on unseen episodes, with the interval clear of zero.
    beats_baseline: bool = False
    # A trial of a changed recipe names that recipe, and gives each change as `--set` takes it.
    recipe: str | None = None
    settings: Sequence[str] = ()


def new_set_point(first: list[float], then: float, steps: int) -> dict[str, object]:
    """Level flight at a depth drawn from `first`, and after 20 s a new set point."""
    return {"start_at_target": True, "target_depth": first, "target_schedule": [[20, then]], "max_episode_steps": steps}


ANY_HEADING = {"start_heading_deg": [-180, 180]}
FROM_THE_SURFACE = {"start_at_target": False, "target_change_seconds": 0, "max_episode_steps": 900}
LAWNMOWER = [[100, 0, 15], [100, 20, 15], [0, 20, 15], [0, 40, 15], [100, 40, 15]]

DEPTH = Trial(
    "AuvDepth-v0",
    "pid",
    range(1, 21),
    [
        Case("from 2-30 m to 5 m", new_set_point([2, 30], 5, 1000), allowance=0),
        Case("from 2-30 m to 27 m", new_set_point([2, 30], 27, 1000), allowance=0),
        Case("from 2-25.5 m to 0.5 m", new_set_point([2, 25.5], 0.5, 1000), allowance=0),
        Case("steps of up to 1 m", new_set_point([9, 11], 10, 600), allowance=0),
        Case("from the surface to 2-25 m", {"target_depth": [2, 25]}, allowance=0),
        Case("perturbed starts", {"start_noise": 1}, allowance=0, episodes=1000),
    ],
    {
        "eval.return": (3750, math.inf),
        "eval.settling_s": (0, 12),
        "eval.steady_rms_m": (0, 0.03),
        "eval.fin_travel": (0, 0.05),
        "eval_wide.success_rate": (1, 1),
        "wall_s": (0, 15),
    },
)

SONAR = Trial(
    "AuvSonar-v0",
    "potential-field",
    range(1, 6),
    [
        Case("maps that played no part in tuning", {}, allowance=0.01, episodes=1000, seed=1),
        Case("the way back, from any heading", {"start": [100, 100], "goal": [0, 0], **ANY_HEADING}),
        Case("a goal at (100, 0)", {"goal": [100, 0]}),
        Case("an empty map, from any heading", {"obstacles": [], **ANY_HEADING}),
        Case("20 obstacles", {"obstacle_count": 20}),
        Case("30 obstacles of radius 2 m", {"obstacle_count": 30, "obstacle_radius": 2}),
        Case("5 obstacles of radius 10 m", {"obstacle_count": 5, "obstacle_radius": 10}, allowance=0.1),
    ],
    {"eval.success_rate": (0.99, 1), "eval.path_m": (0, 160), "eval_wide.success_rate": (0.98, 1)},
)

DEPTH_SEA = Trial(
    "AuvDepthSea-v0",
    "pid",
    range(1, 4),
    [
        Case("from 20-35 m up to 10 m", new_set_point([20, 35], 10, 900)),
        Case("from 3-20 m down to 28 m", new_set_point([3, 20], 28, 900)),
        Case("from the surface", FROM_THE_SURFACE),
        Case("set points of 50-100 m", {"target_depth": [50, 100]}),
        Case("set points of 200-400 m", {"target_depth": [200, 400]}),
        Case("a current of 0.5-1 m/s", {"current_speed": [0.5, 1]}),
        Case("a hull 0-3 N heavy", {"net_buoyancy": [-3, 0]}),
        Case("set points of 3-5 m, in the waves", {"target_depth": [3, 5]}),
    ],
    # That fin travel is `pid`'s on the same episodes.
    {"eval.whole_fin_travel": (0, 0.0473), "eval_wide.success_rate": (0.98, 1), "wall_s": (0, 300)},
    beats_baseline=True,
)

# `judge_any_torpedo` holds it to its other targets.
DEPTH_ANY = Trial("AuvDepthSea-v0", "pid", range(1, 4), DEPTH_SEA.cases[:3], {"wall_s": (0, 600)})
UNCERTAIN_VEHICLE = {"hydrodynamic_spread": 0.5, "net_buoyancy": [-4, 5], "thrust_scale": [0.6, 3]}
CRUISE_SPEEDS = {"remus100": 1.54, "lauv": 1.43, EXAMPLES / "lrauv.toml": 1.0}
# The vehicle as it is published, with dives and climbs of up to 8 m.
PUBLISHED_IN_CALM_WATER = (
    {"hydrodynamic_spread": 0, "net_buoyancy": "null", "wave_height": 0}
    | {"current_speed": 0, "current_vertical": 0, "current_gust": 0, "current_gust_vertical": 0}
    | {"target_change": 8, "target_change_seconds": 120, "max_episode_steps": 1800}
)

TERRAIN = Trial(
    "AuvTerrain-v0",
    "pid",
    range(1, 4),
    [
        Case("`ridge.csv`", {"seabed": EXAMPLES / "ridge.csv"}),
        Case("a level seabed", {"seabed_slope": 0}),
        Case("a long rise of 1 in 4", {"seabed": [[0, 80], [20, 80], [220, 30]]}),
        Case("a long fall of 1 in 4", {"seabed": [[0, 30], [20, 30], [220, 80]]}),
        Case("a seabed at 500 m", {"seabed_depth": 500}),
        Case("a start up to 20 m too high", {"start_altitude_spread": 20, "seabed_depth": 60}),
        Case("an altitude of 2 m", {"target_altitude": 2}),
        Case("an altitude of 5 m", {"target_altitude": 5}),
        Case("an altitude of 10 m", {"target_altitude": 10}),
    ],
    {"eval.return": (555, math.inf), "eval_wide.success_rate": (0.95, 1), "wall_s": (0, 300)},
    beats_baseline=True,
)

SONAR_SEA = Trial(
    "AuvSonarSea-v0",
    "vfh",
    range(1, 4),
    [
        Case("the way back, from any heading", {"start": [100, 100], "goal": [0, 0], **ANY_HEADING}),
        Case("a goal at (100, 0)", {"goal": [100, 0]}),
        Case("an empty map, with a goal 25 m away", {"obstacles": [], "goal": [0, 25], **ANY_HEADING}),
        Case("a goal of radius 3 m", {"goal_radius": 3}),
        Case("`harbour.csv`", {"obstacles": EXAMPLES / "harbour.csv"}),
        Case("an island of radius 20 m", {"obstacles": [[50, 50, 20]]}),
        Case("a wall of 42 m across the way", {"obstacles": "[{polygon = [[35, 65], [65, 35], [67, 37], [37, 67]]}]"}),
        Case(
            "a passage of 570 m",
            {"goal": [400, 400], "arena": [-20, 430], "obstacle_area": [10, 390], "max_episode_steps": 1500}
            | {"obstacle_count": 40, "polygon_count": 40},
        ),
    ],
    {"eval.success_rate": (0.98, 1), "eval_wide.success_rate": (0.95, 1)},
)

# `vfh` fails in 15% of these episodes, and a policy is to fail a third less often.
TRAFFIC = Trial(
    "AuvTraffic-v0",
    "vfh",
    range(1, 4),
    [
        Case("the way back, from any heading", {"start": [100, 100], "goal": [0, 0], **ANY_HEADING}),
        Case("slow movers", {"moving_speed": [0.2, 0.5]}),
        Case("movers of 1.2-1.6 m/s", {"moving_speed": [1.2, 1.6]}),
        Case("tracks of 60 m", {"patrol_length": 60}),
        Case("`harbour.csv`", {"obstacles": EXAMPLES / "harbour.csv"}),
    ],
    {"eval.success_rate": (0.9, 1), "eval_wide.success_rate": (0.75, 1), "wall_s": (0, 300)},
    beats_baseline=True,
)

NAVIGATE_3D = Trial(
    "AuvNavigate3d-v0",
    "vfh",
    range(1, 4),
    [
        Case("a lawnmower survey in open water", {"obstacles": [], "waypoints": LAWNMOWER, "max_episode_steps": 1200}),
        Case("eight waypoints", {"waypoint_count": 8, "max_episode_steps": 1600}),
        Case("legs of 15-25 m", {"leg_length": [15, 25]}),
        Case(
            "legs of 150-250 m",
            {"leg_length": [150, 250], "arena": [-30, 430], "obstacle_area": [0, 400], "max_episode_steps": 2000}
            | {"obstacle_count": 150},
        ),
        Case("slopes of up to 0.4, at 3-27 m", {"leg_slope": 0.4, "depths": [3, 27]}),
        Case("depths of 3-6 m", {"start_depth": 3, "depths": [3, 6], "obstacle_count": 15}),
        Case("depths of 90-110 m", {"start_depth": 100, "depths": [90, 110], "floor_depth": 200}, allowance=0.15),
        Case(
            "a seamount from floor to surface",
            {"obstacles": "[{x = 40, y = 40, depth = 15, radius = 20}]", "waypoints": [[90, 90, 15]]},
            allowance=None,
        ),
    ],
    {"eval.success_rate": (0.99, 1), "eval_wide.success_rate": (0.97, 1)},
)

STATION = Trial(
    "AuvStation-v0",
    "dp",
    range(1, 4),
    [
        Case("starts 3-4 m away", {"start_distance": [3, 4], "max_episode_steps": 600}),
        Case("starts in any attitude", {"start_tilt_deg": 180}),
        Case("ten minutes on station", {"max_episode_steps": 6000}, episodes=100),
        Case("waves of 1-1.5 m", {"wave_height": [1, 1.5]}),
    ],
    {"wall_s": (0, 300)},
    beats_baseline=True,
)

TRACK = Trial(
    "AuvTrack-v0",
    "dp",
    range(1, 4),
    [
        Case("`inspection.csv`", {"trajectory": EXAMPLES / "inspection.csv"}),
        Case("radii of 0.5-1 m", {"trajectory_radius": [0.5, 1]}),
        Case("waves of 1-1.5 m", {"wave_height": [1, 1.5]}),
    ],
    {"wall_s": (0, 300)},
    beats_baseline=True,
)

CALM_WATER = ["current_speed", "current_vertical", "current_gust", "current_gust_vertical", "wave_height"]
PERFECT_SENSORS = ["sensor_noise", "sensor_bias", "sensor_dropout"]
QUICK_AND_CALM = ["steps=2000000", *(f"env.{key}=0" for key in CALM_WATER + PERFECT_SENSORS)]

STATION_CALM = Trial(
    "AuvStation-v0",
    "dp",
    range(1, 4),
    [],
    {"eval.steady_position_rms_m": (0, 0.05), "wall_s": (0, 60)},
    recipe="station",
    settings=QUICK_AND_CALM,
)

HELIX_CALM = Trial(
    "AuvTrack-v0",
    "dp",
    range(1, 4),
    [],
    {"eval.position_rms_m": (0, 0.1), "wall_s": (0, 60)},
    recipe="track",
    settings=[*QUICK_AND_CALM, "env.trajectory=helix"],
)

PATH = Trial(
    "AuvPath-v0",
    "los",
    range(1, 4),
    [
        Case("`survey.csv`", {"path": EXAMPLES / "survey.csv"}),
        Case("the LAUV", {"vehicle": "lauv"}),
        Case("slopes of up to 0.3", {"leg_slope": 0.3}),
        Case("twenty legs", {"path": "waypoints", "waypoint_count": 20, "max_episode_steps": 4000}, episodes=200),
        Case("a current of 0.45-0.7 m/s", {"current_speed": [0.45, 0.7]}),
    ],
    {"eval.success_rate": (0.99, 1), "wall_s": (0, 300)},
    beats_baseline=True,
)

DOCK = Trial(
    "AuvDock-v0",
    "dp",
    range(1, 4),
    [
        Case("episodes that played no part in tuning", {}, allowance=0.02, episodes=10_000, seed=1),
        Case("starts from any heading", {"start_heading_deg": 180}),
        Case("half of the fixes lost", {"sensor_dropout.fix": 0.5}, allowance=None),
        Case("a current of 0.3-0.4 m/s", {"current_speed": [0.3, 0.4]}),
    ],
    {"eval.success_rate": (0.99, 1), "wall_s": (0, 300)},
    beats_baseline=True,
)

TRIALS = {
    "depth": DEPTH,
    "sonar": SONAR,
    "depth-sea": DEPTH_SEA,
    "depth-any": DEPTH_ANY,
    "terrain": TERRAIN,
    "sonar-sea": SONAR_SEA,
    "traffic": TRAFFIC,
    "navigate-3d": NAVIGATE_3D,
    "station": STATION,
    "station-calm": STATION_CALM,
    "track": TRACK,
    "helix-calm": HELIX_CALM,
    "path": PATH,
    "dock": DOCK,
}


def agent(*arguments: object) -> str:
    done = subprocess.run([AGENT, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{done.args} failed:\n{done.stderr}")
    return done.stdout


def train(name: str, seed: int, folder: Path) -> Path:
    trial = TRIALS[name]
    run = folder / f"{name}-seed{seed}"
    options = [f"--set={setting}" for setting in trial.settings]
    agent("train", trial.recipe or name, "--seed", seed, "--out", run, *options)
    return run


def summary_entry(run: Path, dotted_key: str) -> float:
    entry = json.loads((run / "summary.json").read_text())
    for key in dotted_key.split("."):
        entry = entry[key]
    return entry


def means(controller: str | Path, env_id: str, case: Case) -> dict[str, float]:
    """A value that is text or a path goes to `--set` as it is. JSON's numbers and lists are TOML too."""
    values = {key: value if isinstance(value, str | Path) else json.dumps(value) for key, value in case.env.items()}
    options = [f"--set=env.{key}={value}" for key, value in values.items()]
    printed = agent(
        "eval", controller, "--env", env_id, "--episodes", case.episodes, "--seed", case.seed, "--json", *options
    )
    return json.loads(printed)


def least_gain(run: Path, baseline: str) -> float:
    """The low end of the 95% interval of the return above the baseline's. Recipes were chosen with `--seed 0`."""
    comparison = json.loads(agent("compare", baseline, run, "--episodes", 10_000, "--seed", 1, "--json"))
    return comparison["subjects"][1]["differences"]["return"]["interval"][0]


def holds(name: str, measured: Mapping[int, float], low: float, high: float, demand: str) -> bool:
    """Prints a row with the range of `measured`, which has a value for each seed."""
    missed = [seed for seed, value in measured.items() if not low <= value <= high]
    verdict = f"MISSED by seeds {missed}" if missed else ""
    print(
        f"| {name} | {min(measured.values()):.4g} to {max(measured.values()):.4g} | {demand} | {verdict} |", flush=True
    )
    return not missed


def judge(trial: Trial, runs: Mapping[int, Path]) -> bool:
    verdicts = []
    for key, (low, high) in trial.targets.items():
        measured = {seed: summary_entry(run, key) for seed, run in runs.items()}
        verdicts.append(holds(f"`{key}`", measured, low, high, f"{low} to {high}"))
    if trial.beats_baseline:
        measured = {seed: least_gain(run, trial.baseline) for seed, run in runs.items()}
        verdicts.append(holds(f"least gain in return over `{trial.baseline}`", measured, 0, math.inf, "above 0"))
    for case in trial.cases:
        baseline = means(trial.baseline, trial.env_id, case)["success_rate"]
        measured = {seed: means(run, trial.env_id, case)["success_rate"] for seed, run in runs.items()}
        least = 0 if case.allowance is None else round(baseline - case.allowance, 6)
        demand = f"{least:.4g} or more, where `{trial.baseline}` has {baseline:.4g}"
        verdicts.append(holds(f"success: {case.name}", measured, least, 1, demand))
    return all(verdicts)


def judge_any_torpedo(runs: Mapping[int, Path]) -> bool:
    env_id = DEPTH_ANY.env_id
    uncertain = Case("the uncertain vehicle", UNCERTAIN_VEHICLE, episodes=10_000, seed=1)
    tuned = means(EXAMPLES / "pid-uncertain-remus.toml", env_id, uncertain)["return"]
    measured = {seed: means(run, env_id, uncertain)["return"] for seed, run in runs.items()}
    demand = f"a quarter above {tuned:.4g}, that of `pid` tuned for it"
    verdicts = [holds(f"return on {uncertain.name}", measured, 1.25 * tuned, math.inf, demand)]
    for (vehicle, cruise_speed), factor in itertools.product(CRUISE_SPEEDS.items(), [0.7, 1, 1.5]):
        name = f"steady RMS, m: {Path(vehicle).stem} at {factor} times its cruise speed"
        env = PUBLISHED_IN_CALM_WATER | {"vehicle": vehicle, "cruise_speed": factor * cruise_speed}
        calm = Case(name, env, episodes=50, seed=1)
        measured = {seed: means(run, env_id, calm)["steady_rms_m"] for seed, run in runs.items()}
        verdicts.append(holds(name, measured, 0, 0.05, "0.05 or less"))
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", metavar="RECIPE", help=f"some of {', '.join(TRIALS)} (default: all)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the runs in this folder")
    args = parser.parse_args()
    if unknown := set(args.recipes) - set(TRIALS):
        parser.error(f"unknown recipes: {', '.join(sorted(unknown))}. See --help")

    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        for recipe in args.recipes or TRIALS:
            trial = TRIALS[recipe]
            print(
                f"\n| `{recipe}`, seeds 1 to {trial.seeds[-1]} | measured | demanded | |\n|---|---|---|---|", flush=True
            )
            runs = {seed: train(recipe, seed, args.out or Path(scratch)) for seed in trial.seeds}
            verdicts.append(judge(trial, runs))
            if trial is DEPTH_ANY:
                verdicts.append(judge_any_torpedo(runs))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
