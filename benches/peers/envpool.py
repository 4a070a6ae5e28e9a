"""EnvPool, in the caller's process."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from functools import partial

from benches.ours import ACTION_SETS
from benches.timing import Meter, Opener, rate_of
from benches.workers import Worker


@contextlib.contextmanager
def steps(task: str, num_envs: int, batch_size: int, threads: int) -> Iterator[Meter]:
    """With a batch smaller than the pool, EnvPool steps the other environments while Python has this batch."""
    import envpool
    import numpy as np

    envs = envpool.make(task, env_type="gymnasium", num_envs=num_envs, batch_size=batch_size, num_threads=threads)
    drawn = np.array([envs.action_space.sample() for _ in range(batch_size)])
    actions = itertools.cycle([np.random.default_rng(seed).permutation(drawn) for seed in range(ACTION_SETS)])
    envs.async_reset()
    yield rate_of(lambda: envs.send(next(actions), envs.recv()[-1]["env_id"]), batch_size)
    envs.recv()


def settings(task: str) -> dict[str, Opener]:
    cores = len(os.sched_getaffinity(0))
    return {
        f"{num_envs} environments, batch {num_envs // parts}, threads {threads}": Worker("envpool").hosting(
            partial(steps, task, num_envs, num_envs // parts, threads)
        )
        for num_envs in (256, 1024, 4096)
        for parts in (1, 2)
        for threads in sorted({1, max(cores // 2, 1), cores})
    }
