"""Whole training runs: behind a slow link, and for millions of steps."""

import contextlib
import itertools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL, PIPE

from benches import programs
from benches.comparison import Effort
from benches.jobs import PAPER_DDPG, REPLAY_CAPACITY
from benches.ours import recipe_for
from benches.programs import AGENT, served
from benches.timing import Meter

SLOW_LINK_ENVS = 100
# Allocators and log buffers may settle by this much.
FLAT_MIB = 1


@contextlib.contextmanager
def depth_recipe(added_ms: int) -> Iterator[Meter]:
    """Updates a second of the whole recipe, validation included, on seed 1, 2 and so on. Each run must learn."""
    seeds = itertools.count(1)
    with programs.served_behind_link(added_ms) as address:

        def meter(_: float) -> float:
            trained = programs.train("depth", address, {"num_envs": SLOW_LINK_ENVS, "seed": next(seeds)})
            test = trained.summary["eval"]
            if test["settling_s"] > 12 or test["return"] < 3750:
                raise RuntimeError(f"{SLOW_LINK_ENVS} environments did not learn the task: {trained.summary}")
            return trained.updates_per_second

        yield meter


def resident_mib(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024


def memory(_: Effort) -> bool:
    """Reads both programs' resident memory at each line of progress, from a full replay to 2 million steps later."""
    recipe, settings = recipe_for(PAPER_DDPG, num_envs=64)
    options = programs.set_options({**settings, "steps": 2_400_000, "validation.period_steps": 10_000})
    samples: list[tuple[int, float, float]] = []
    with tempfile.TemporaryDirectory() as out, served() as server:
        command = (AGENT, "train", recipe, "--server", server.address, "--out", out, *options)
        with programs.started(*command, stdout=DEVNULL, stderr=PIPE) as agent:
            for line in agent.stderr or ():
                if (steps := re.search(r"(\d+) steps", line)) and int(steps[1]) > REPLAY_CAPACITY:
                    samples.append((int(steps[1]), resident_mib(agent.pid), resident_mib(server.pid)))
                    if samples[-1][0] - samples[0][0] >= 2_000_000:
                        break
            else:
                raise RuntimeError("the agent ended early")
    holds = True
    for program, (first, *later) in zip(["auv-agent", "auv-server"], list(zip(*samples, strict=True))[1:], strict=True):
        flat = later[-1] - first <= FLAT_MIB
        holds &= flat
        print(
            f"| {program} after 2 million more steps, resident MiB | {later[-1]:.1f} (at most {max(later):.1f}) "
            f"| itself, when the replay has just filled | {first:.1f} | {later[-1] / first:.2f} "
            f"| flat{'' if flat else ', missed'} |",
            flush=True,
        )
    return holds
