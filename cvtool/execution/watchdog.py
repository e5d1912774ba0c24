"""Ends a worker that is stuck in a library's own code, where Python cannot interrupt it."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from cvtool.errors import UsageError

PATIENCE_VARIABLE = "CVTOOL_DECODE_TIMEOUT"
PATIENCE_SECONDS = 120.0

# By thread that is doing a job: when its step must end, or None between steps.
_deadlines: dict[int, float | None] = {}


@contextmanager
def watching() -> Iterator[None]:
    """Marks a worker's job. Outside one, `bounded` does nothing."""
    _deadlines[threading.get_ident()] = None
    try:
        yield
    finally:
        _deadlines.pop(threading.get_ident(), None)


@contextmanager
def bounded() -> Iterator[None]:
    """A step that is always short, such as decoding a frame, unless it hangs."""
    thread = threading.get_ident()
    if thread not in _deadlines:
        yield
        return
    _deadlines[thread] = time.monotonic() + _patience()
    try:
        yield
    finally:
        _deadlines[thread] = None


@cache
def _patience() -> float:
    try:
        seconds = float(os.environ.get(PATIENCE_VARIABLE) or PATIENCE_SECONDS)
    except ValueError:
        raise UsageError(f"{PATIENCE_VARIABLE} must be a number of seconds.") from None
    threading.Thread(target=_watch, daemon=True).start()
    return seconds


def _watch() -> None:
    while True:
        time.sleep(0.5)
        if any(end and end < time.monotonic() for end in list(_deadlines.values())):
            os._exit(1)
