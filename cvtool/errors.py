"""The errors that users are meant to read. Each names the file, the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any

INSTALL = 'In a clone of cvtool, run: pip install ".[{}]"'


class CvtoolError(Exception):
    """A failure that the command line prints without a traceback. Exit status 1."""


class UsageError(CvtoolError):
    """A wrong argument. Exit status 2."""


class InputError(CvtoolError):
    """A fault in one file or row. A batch lists it and carries on."""


def choices_hint(given: str, allowed: Iterable[str]) -> str:
    """List what is allowed, leading with the likeliest intended value."""
    names = list(allowed)
    close = get_close_matches(given.lower(), names, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return f"{guess}Allowed: {', '.join(names)}."


def need(module: str, extra: str = "models", who: str = "This") -> Any:
    """Import what an extra provides, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        absent = (error.name or module).partition(".")[0]
        raise CvtoolError(f"{who} needs {absent}. {INSTALL.format(extra)}") from None
