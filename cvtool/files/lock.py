"""One writer at a time in an output folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cvtool.errors import CvtoolError
from cvtool.files.atomic import SCRATCH_NAME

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
        _remove_half_written(folder)
        yield
    except BaseException:
        _remove_half_written(folder)
        raise
    finally:
        lock.release()


def _remove_half_written(top: Path) -> None:
    """What killed writers left, other than in a folder that has a lock of its own."""
    for folder, folders, names in os.walk(top):
        if LOCK_FILE in names and Path(folder) != top:
            folders.clear()
            continue
        for name in filter(SCRATCH_NAME.fullmatch, names):
            with suppress(OSError):
                Path(folder, name).unlink()
