"""What users wait for, at the usual size and at larger ones."""

import contextlib
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any
from unittest import mock

import gymnasium

from benches import ours, programs
from benches.comparison import Effort
from benches.programs import AGENT, EXAMPLES, SERVER, UNTESTED, served
from benches.timing import Figures, Meter, Opener, rate_of, rounded

HEADING = "| work | cost, the median at each size |\n|---|---|"
SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
ROUNDS = 3


@dataclass(frozen=True)
class Series:
    """Meters of a rate, whose inverse is the cost."""

    title: str
    unit: str
    sizes: Mapping[str, Opener]

    def print(self, effort: Effort) -> None:
        cells = []
        for size, opener in self.sizes.items():
            with opener() as meter:
                rate = Figures([meter(effort.seconds / 4) for _ in range(min(effort.rounds, ROUNDS))]).median
            cells.append(f"{size}: **{rounded(1 / rate / SECONDS_IN[self.unit])}**")
        print(f"| {self.title}, {self.unit} | {'; '.join(cells)} |", flush=True)


def over(title: str, unit: str, sizes: list[int], opener: Callable[[int], Any]) -> Series:
    return Series(title, unit, {f"{size:,}": partial(opener, size) for size in sizes})


def arena_around(side: float) -> dict[str, Any]:
    return {"arena": [-20, side + 40], "goal": [side + 20] * 2}


def grown_arena(obstacles: int) -> dict[str, Any]:
    """AuvSonar-v0 with its usual density of obstacles."""
    side = 80 * math.sqrt(obstacles / 10)
    return {"obstacle_count": obstacles, "obstacle_area": [10, 10 + side], **arena_around(side)}


def fixed_map(obstacles: int) -> dict[str, Any]:
    columns = math.ceil(math.sqrt(obstacles))
    pitch = 80 / math.sqrt(10)
    circles = [[15 + pitch * (index % columns), 15 + pitch * (index // columns), 5] for index in range(obstacles)]
    return {**arena_around(pitch * columns), "obstacles": circles}


def trajectory(rows: int) -> dict[str, Any]:
    """Circles for 1,000 s. Episodes start anywhere on it, so that all of it is in use."""
    times = [1000 * row / rows for row in range(rows)]
    poses = [[time, 2 * math.cos(time / 8), 2 * math.sin(time / 8), 5] for time in times]
    return {"trajectory": poses, "trajectory_start_seconds": [0, 900], "max_episode_steps": 400}


def seabed(points: int) -> dict[str, Any]:
    return {"seabed": [[2 * index, 30 + 2 * math.sin(index / 10)] for index in range(points)]}


def winding_path(points: int, length: float) -> dict[str, Any]:
    """Episodes start anywhere on it, so that all of it is in use."""
    eastings = [length * index / points for index in range(points)]
    return {"path": [[east, 10 * math.sin(east / 20), 20] for east in eastings], "start_share": [0, 0.9]}


@contextlib.contextmanager
def frames(**config: Any) -> Iterator[Meter]:
    with gymnasium.make("auv_gym:AuvSonar-v0", render_mode="rgb_array", server="", **config) as env:
        env.reset(seed=0)
        yield rate_of(env.render)


@contextlib.contextmanager
def frames_after(steps: int) -> Iterator[Meter]:
    with gymnasium.make("auv_gym:AuvDepth-v0", render_mode="rgb_array", server="", max_episode_steps=-1) as env:
        env.reset(seed=0)
        for step in range(steps):
            env.step([math.sin(step / 20)])
        # The first frame replays the episode.
        env.render()
        yield rate_of(env.render)


@contextlib.contextmanager
def sb3_steps(num_envs: int) -> Iterator[Meter]:
    from auv_gym.sb3 import VecEnv

    with contextlib.closing(VecEnv("AuvSonar-v0", num_envs, server="")) as envs:
        envs.reset()
        actions = ours.random_actions(gymnasium.vector.utils.batch_space(envs.action_space, num_envs))
        yield rate_of(lambda: envs.step(next(actions)), num_envs)


@contextlib.contextmanager
def secured_steps(num_envs: int) -> Iterator[Meter]:
    with tempfile.TemporaryDirectory() as folder:
        programs.run(SERVER, "credentials", folder)
        variables = {"AUV_CA": f"{folder}/cert.pem", "AUV_TOKEN": Path(folder, "token").read_text().strip()}
        with (
            served("--credentials", folder) as server,
            mock.patch.dict(os.environ, variables),
            ours.steps_at(server.address, "AuvDepth-v0", num_envs) as meter,
        ):
            yield meter


@contextlib.contextmanager
def replay(kind: str, capacity: int) -> Iterator[Meter]:
    """Filling the memory takes far longer than a round, so one longer round stands for all."""
    microseconds = float(programs.run(EXAMPLES / "replay_cost", kind, capacity, 1))
    yield lambda _: 1e6 / microseconds


@contextlib.contextmanager
def checkpoints(transitions: int, resume: bool) -> Iterator[Meter]:
    """From SIGTERM to the agent's exit, or from `--resume` until it has loaded the checkpoint."""
    settings = {**UNTESTED, "num_envs": 1024, "steps": 20 * transitions, "checkpoint_seconds": 3600}
    settings |= {"dqn.replay_capacity": transitions, "dqn.learning_starts": 20 * transitions}

    def meter(_: float) -> float:
        with tempfile.TemporaryDirectory() as out:
            command = (AGENT, "train", "sonar", "--out", out, *programs.set_options(settings))
            with programs.started(*command, stdout=DEVNULL, stderr=PIPE) as agent:
                wait_for_line(agent.stderr, "5%")
                began = time.perf_counter()
                agent.terminate()
                agent.communicate()
            if resume:
                began = time.perf_counter()
                with programs.started(AGENT, "train", "--resume", out, stdout=DEVNULL, stderr=PIPE) as agent:
                    wait_for_line(agent.stderr, "Continuing")
                    return 1 / (time.perf_counter() - began)
            return 1 / (time.perf_counter() - began)

    yield meter


def wait_for_line(lines: Any, text: str) -> None:
    if not any(text in line for line in lines):
        raise RuntimeError(f"the agent ended before it said {text!r}")


@contextlib.contextmanager
def command(*words: object) -> Iterator[Meter]:
    yield rate_of(partial(programs.run, *words))


@contextlib.contextmanager
def with_a_run(action: str, episodes: int) -> Iterator[Meter]:
    with tempfile.TemporaryDirectory() as folder:
        run = f"{folder}/run"
        programs.run(AGENT, "train", "depth", "--out", run, "--set=steps=10000")
        report = ("pid", "--report", f"{folder}/report.html") if action == "compare" else ()
        yield rate_of(partial(programs.run, AGENT, action, run, *report, "--episodes", episodes))


def series() -> dict[str, list[Series]]:
    pool_sizes, obstacles = [1, 64, 1024, 16_384, 65_536], [10, 100, 1000, 10_000]
    sonar = partial(ours.vector_steps, "AuvSonar-v0", 64, False)
    return {
        "envs": [
            over(f"a step of `{env_id}` over TCP, by environments in the pool", "ns", pool_sizes, steps)
            for env_id in ["AuvDepth-v0", "AuvSonar-v0"]
            for steps in [partial(ours.vector_steps, env_id, tcp=True)]
        ],
        "obstacles": [
            over("a step, by obstacles on random maps", "ns", obstacles, lambda count: sonar(**grown_arena(count))),
            over("a step, by obstacles on a fixed map", "ns", obstacles, lambda count: sonar(**fixed_map(count))),
        ],
        "beams": [over("a step, by sonar beams", "ns", [7, 70, 256], lambda beams: sonar(beams=beams))],
        "trajectory": [
            over(
                "a step of `AuvTrack-v0`, by rows of the trajectory",
                "ns",
                [1000, 10_000, 100_000],
                lambda rows: ours.vector_steps("AuvTrack-v0", 64, False, **trajectory(rows)),
            )
        ],
        "seabed": [
            over(
                "a step of `AuvTerrain-v0`, by points of the seabed",
                "ns",
                [1000, 10_000, 100_000],
                lambda points: ours.vector_steps("AuvTerrain-v0", 64, False, **seabed(points)),
            )
        ],
        "path": [
            over(
                "a step of `AuvPath-v0`, by points of a path of 1 km",
                "ns",
                [1000, 10_000, 100_000],
                lambda points: ours.vector_steps("AuvPath-v0", 64, False, **winding_path(points, 1000)),
            ),
            over(
                "a step of `AuvPath-v0`, by points that are 1 m apart",
                "ns",
                [1000, 10_000, 100_000],
                lambda points: ours.vector_steps("AuvPath-v0", 64, False, **winding_path(points, points)),
            ),
        ],
        "replay": [
            over(
                f"a DQN update, by transitions in {kind} replay",
                "us",
                [500, 10**5, 10**6, 10**7],
                partial(replay, kind),
            )
            for kind in ["uniform", "surprise", "proportional"]
        ],
        "frames": [
            over("an `rgb_array` frame, by obstacles", "ms", obstacles, lambda count: frames(**grown_arena(count))),
            over("an `rgb_array` frame, by steps in its trail", "ms", [900, 9000, 90_000], frames_after),
        ],
        "sb3": [over("a step through `sb3.VecEnv`, with infos, by environments", "ns", [64, 640, 6400], sb3_steps)],
        "tls": [over("a step of `AuvDepth-v0` over TLS, by environments", "ns", pool_sizes, secured_steps)],
        "clients": [
            over(f"a step from Rust, {how}, by clients at once", "us", [1, 64, 640], partial(ours.round_trips, kind))
            for kind, how in [("stream", "on a stream"), ("unary", "as a unary call")]
        ],
        "checkpoints": [
            over(f"{what}, by transitions", "s", [400_000, 4_000_000], partial(checkpoints, resume=resume))
            for what, resume in [("stopping `sonar` with a checkpoint", False), ("resuming it", True)]
        ],
        "commands": [
            over("`eval` of a depth run, by episodes", "s", [1000, 10_000], partial(with_a_run, "eval")),
            over(
                "`compare --report` of it and `pid`, by episodes", "s", [1000, 10_000], partial(with_a_run, "compare")
            ),
            over("`tune pid`, by candidates", "s", [32, 320], partial(command, AGENT, "tune", "pid", "--candidates")),
        ],
        "import": [
            Series(
                "starting Python and importing",
                "ms",
                {
                    f"`{module}`": partial(command, sys.executable, "-c", f"import {module}")
                    for module in ["gymnasium", "auv_gym"]
                },
            )
        ],
    }
