"""Runs meters in other processes. Libraries read their thread settings once, and RLtools' MKL clashes with PyTorch."""

import contextlib
import functools
import multiprocessing
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from benches.timing import Meter, Opener

_open_meters: dict[int, tuple[Meter, contextlib.ExitStack]] = {}


@dataclass(frozen=True)
class Worker:
    """Equal workers are one process, which lasts until the end so that it imports its library once."""

    name: str
    variables: tuple[tuple[str, str], ...] = ()
    one_core: bool = False
    # A folder of packages that go before the virtualenv's.
    packages: str | None = None

    def hosting(self, opener: Opener) -> Opener:
        @contextlib.contextmanager
        def hosted() -> Iterator[Meter]:
            process, key = _process_of(self), id(hosted)
            process.submit(_open, key, opener).result()
            try:
                yield lambda seconds: process.submit(_measure, key, seconds).result()
            finally:
                process.submit(_close, key).result()

        return hosted


@functools.cache
def _process_of(worker: Worker) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (worker,))


def _prepare(worker: Worker) -> None:
    os.environ.update(worker.variables)
    if worker.packages:
        sys.path.insert(0, worker.packages)
    if worker.one_core:
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    # What libraries print must stay out of the table.
    os.dup2(2, 1)


def _open(key: int, opener: Opener) -> None:
    stack = contextlib.ExitStack()
    _open_meters[key] = stack.enter_context(opener()), stack


def _measure(key: int, seconds: float) -> float:
    return _open_meters[key][0](seconds)


def _close(key: int) -> None:
    _open_meters.pop(key)[1].close()
