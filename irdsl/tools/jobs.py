"""One job for each of many files: in parallel, in order, and with a progress bar."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from .console import BAD_INPUT, UsageError, message_of
from .files import forget_inputs, input_paths, protect
from .settings import parse_count

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_PROCESSES = 16  # fewer files are done sooner than the processes would start
MOST_PROCESSES = 61 if sys.platform == "win32" else sys.maxsize  # Windows waits on no more


class Failure(str):
    """The message of a job that met bad input."""


def add_jobs_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=parse_count, metavar="N", help="processes to use (default: one a CPU)"
    )


def usable_cpus() -> int:
    """The CPUs that this process may run on, which `taskset` or a container can make few."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_jobs(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None
) -> Iterator[Result | Failure]:
    """The result for each item, after showing it if it is a failure.

    `work`, the items and the results must pickle.
    """
    count = jobs or (usable_cpus() if len(items) >= WORTH_PROCESSES else 1)
    count = 1 if "-" in items else min(count, len(items), MOST_PROCESSES)
    job = partial(_guarded, work)
    results = map(job, items) if count <= 1 else _in_processes(job, items, count)
    if len(items) < 2 or not sys.stderr.isatty():
        yield from map(_reported, results)
        return
    from tqdm import tqdm

    with tqdm(total=len(items), unit="file", leave=False) as bar:
        for result in results:
            bar.update()
            with bar.external_write_mode():
                yield _reported(result)


def _guarded(work: Callable[[Item], Result], item: Item) -> Result | Failure:
    try:
        return work(item)
    except BAD_INPUT as problem:
        return Failure(message_of(problem))


def _reported(result: Result) -> Result:
    if isinstance(result, Failure):
        print(result, file=sys.stderr)
    return result


def _in_processes(
    job: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, initializer=_start_worker)
    size = max(1, min(8, len(items) // (8 * count)))
    try:
        for result, inputs in pool.map(partial(_with_inputs, job), items, chunksize=size):
            protect(*inputs)
            yield result
    except BrokenExecutor:
        raise UsageError("a worker process was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _with_inputs(job: Callable[[Item], Result], item: Item) -> tuple[Result, list[str]]:
    """Only the worker sees which files an input imports."""
    forget_inputs()
    return job(item), input_paths()


def _start_worker() -> None:
    """Ctrl-C reaches only the main process, so that no worker stops in the middle of a write."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
