"""Runs per-file work in parallel, behind one interface."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Protocol, TypeVar

import loky

from cvtool.errors import CvtoolError, InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

# One thread a worker: the pool already fills every core.
_SINGLE_THREADED = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}


class Executor(Protocol):
    workers: int

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result | InputError]]:
        """Yield each job with its result, or with the fault in its input, as it finishes."""


class ProcessPool:
    """Worker processes on this machine. One that crashes costs the job that it held."""

    def __init__(self, workers: int | None = None) -> None:
        self.workers: int = workers or loky.cpu_count()

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result | InputError]]:
        waiting = deque(jobs)
        while waiting:
            suspects = yield from _run_until_crash(work, waiting, self.workers)
            # A crash takes down the whole pool, so find its cause by running each job alone.
            for job in suspects:
                if (yield from _run_until_crash(work, deque([job]), 1)):
                    yield job, InputError(_CRASHED)


_UNEXPECTED = "could not be processed: {!r}. If the input is sound, report this as a bug."
_CRASHED = (
    "the worker crashed on this input, or ran out of memory. "
    "Check that it plays, or convert it to H.264."
)


def _run_until_crash(
    work: Callable[[Job], Result], waiting: deque[Job], workers: int
) -> Generator[tuple[Job, Result | InputError], None, list[Job]]:
    """Empty the queue. If the pool breaks first, return the jobs that were running."""
    pool = loky.ProcessPoolExecutor(
        min(workers, len(waiting)),
        initializer=_follow_parent,
        initargs=(os.getpid(),),
        env=_SINGLE_THREADED,
    )
    running: dict[Future[Result], Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                future = pool.submit(work, waiting[0])
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                outcome: Result | InputError
                try:
                    outcome = future.result()
                except InputError as fault:
                    outcome = fault
                except (CvtoolError, OSError, loky.BrokenProcessPool):
                    raise  # A full disk, say, is not this input's fault.
                except Exception as error:
                    outcome = InputError(_UNEXPECTED.format(error))
                yield running.pop(future), outcome
    except loky.BrokenProcessPool:
        return list(running.values())
    finally:
        pool.shutdown(kill_workers=bool(running))
    return []


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
