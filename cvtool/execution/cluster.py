"""Workers of a Dask cluster, which share a file system with this machine."""

import logging
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from cvtool.errors import CvtoolError, InputError, need
from cvtool.execution.interface import CRASHED, Executor, Job, Result
from cvtool.version import __version__

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
# Jobs on the cluster at once, for each of its threads.
_BATCH_PER_THREAD = 4
_SECONDS_BETWEEN_CHECKS = 10
_RESUME = "What is done is kept: run the same command again to resume."


class Cluster(Executor):
    """A worker that dies loses nothing, since the scheduler gives its jobs to another."""

    is_remote = True

    def __init__(self, address: str) -> None:
        self._distributed = need("distributed", "cluster", "--scheduler")
        self._address = address
        self._client: Any = None
        self._connect()

    def _connect(self) -> None:
        if self._client is not None:
            return
        try:
            self._client = self._distributed.Client(
                self._address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise CvtoolError(
                f"--scheduler {self._address}: cannot be reached ({error}). Give the address that "
                "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
            ) from None
        self._count_workers()

    def _count_workers(self) -> None:
        threads = sum(self._client.nthreads().values())
        if not threads:
            log.info("Waiting for a worker. Start one with: dask worker %s", self._address)
        self.workers = max(threads, 1)

    def _run(
        self, work: Callable[[Job], Result | InputError], jobs: Iterator[Job]
    ) -> Iterator[tuple[Job, Result | InputError]]:
        self._connect()
        suspects: list[Job] = []
        yield from self._stream(work, jobs, suspects.append)
        # A job that shared its worker with one that crashes is blamed too, so each goes alone.
        for job in suspects:
            guilty: list[Job] = []
            yield from self._stream(work, iter([job]), guilty.append)
            yield from ((each, InputError(CRASHED)) for each in guilty)

    def _stream(
        self,
        work: Callable[[Job], Result | InputError],
        jobs: Iterator[Job],
        on_crash: Callable[[Job], None],
    ) -> Iterator[tuple[Job, Result | InputError]]:
        distributed = self._distributed
        running: dict[Any, Job] = {}
        try:
            while True:
                for job in islice(jobs, max(0, _BATCH_PER_THREAD * self.workers - len(running))):
                    running[self._submit(work, job)] = job
                if not running:
                    return
                for future in self._finished(list(running)):
                    job = running.pop(future)
                    try:
                        result = future.result()
                    except distributed.KilledWorker:
                        on_crash(job)
                    else:
                        yield job, result
        except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
            raise CvtoolError(f"{self._address}: the scheduler is gone. {_RESUME}") from error
        finally:
            if running and self._client.status == "running":
                self._client.cancel(list(running))

    def _submit(self, work: Callable[[Job], Result | InputError], job: Job) -> Any:
        import cloudpickle

        # As bytes, since Dask would rebuild the job's dataclasses and tuples field by field.
        call = cloudpickle.dumps(partial(work, job))
        return self._client.submit(_remote(), __version__, call, key=f"cvtool-{uuid.uuid4().hex}")

    def _finished(self, futures: list[Any]) -> list[Any]:
        while True:
            try:
                with self._client.as_current():
                    self._distributed.wait(futures, _SECONDS_BETWEEN_CHECKS, "FIRST_COMPLETED")
            except TimeoutError:
                if self._client.status != "running":
                    raise self._distributed.CancelledError from None
                self._count_workers()
            if done := [future for future in futures if future.done()]:
                return done

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client = None


def _remote() -> Callable[[str, bytes], Any]:
    """A local function is sent whole, so that it runs even where cvtool is missing."""

    def call(version: str, pickled: bytes) -> Any:
        import pickle
        import socket

        try:
            from cvtool.version import __version__ as found
        except ImportError:
            found = "none"
        if found != version:
            raise OSError(
                f"The Dask worker on {socket.gethostname()} has cvtool {found}, and needs {version}"
            )
        return pickle.loads(pickled)()

    return call
