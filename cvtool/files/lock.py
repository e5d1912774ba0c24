"""One writer at a time in an output folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cvtool.errors import CvtoolError

LOCK_FILE = ".cvtool.lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock when its holder dies, so a kill leaves nothing to clear."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise CvtoolError(
            f"{folder}: another cvtool command is writing here. "
            "Wait for it to end, or choose another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()
