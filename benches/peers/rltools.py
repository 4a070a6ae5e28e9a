"""RLtools' TD3, which it compiles for this CPU with every size known. The first use of a setting takes a while."""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benches.jobs import REPLAY_CAPACITY, Job
from benches.programs import RELEASE
from benches.timing import Meter, Opener, rate_of
from benches.workers import Worker

# RLtools keeps what it compiles among the temporary files.
CACHE = RELEASE.parent / "benches"
PENDULUM = {"path": str(Path(__file__).parent / "pendulum")}
STEPS_IN_CALL = 100


def workers() -> dict[str, Worker]:
    """One for each matrix library. Each gets one thread, since these products are too small to share."""
    cache = ("TMPDIR", str(CACHE))
    openblas = (cache, ("RL_TOOLS_DISABLE_MKL", "1"), ("OPENBLAS_NUM_THREADS", "1"))
    found = {"OpenBLAS": Worker("rltools", openblas), "MKL": Worker("rltools", (cache,))}
    # An OpenBLAS that is older than the CPU falls back to its slowest kernels.
    flags = Path("/proc/cpuinfo").read_text().split()
    for flag, kernels in [("avx2", "Haswell"), ("avx512vl", "SkylakeX")]:
        if flag in flags:
            found[f"OpenBLAS, {kernels} kernels"] = Worker("rltools", (*openblas, ("OPENBLAS_CORETYPE", kernels)))
    return found


def compiled(name: str, environment: Any, job: Job, replay_capacity: int = REPLAY_CAPACITY, **parameters: Any) -> Any:
    import rltools

    library = "openblas" if "RL_TOOLS_DISABLE_MKL" in os.environ else "mkl"
    return rltools.TD3(
        environment,
        interface_name=f"{name}_{job.actor[0]}_{library}",
        force_blas=True,
        enable_evaluation=False,
        COLLECT_EPISODE_STATS=False,
        STEP_LIMIT=10**9,
        REPLAY_BUFFER_CAP=replay_capacity,
        ACTOR_BATCH_SIZE=job.batch_size,
        CRITIC_BATCH_SIZE=job.batch_size,
        ACTOR_HIDDEN_DIM=job.actor[0],
        ACTOR_NUM_LAYERS=len(job.actor) + 1,
        CRITIC_HIDDEN_DIM=job.critic[0],
        CRITIC_NUM_LAYERS=len(job.critic) + 1,
        **parameters,
    )


@contextlib.contextmanager
def training(job: Job) -> Iterator[Meter]:
    """Each of its steps is one step of one environment, and one update."""
    step = compiled("pendulum", PENDULUM, job).State(0).step

    def steps() -> None:
        for _ in range(STEPS_IN_CALL):
            step()

    # It makes no updates during its warm-up.
    for _ in range(10):
        steps()
    yield rate_of(steps, STEPS_IN_CALL)


def settings(job: Job) -> dict[str, Opener]:
    CACHE.mkdir(exist_ok=True)
    return {name: worker.hosting(partial(training, job)) for name, worker in workers().items()}
