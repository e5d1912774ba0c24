"""The errors that users are meant to read. Each names the file, the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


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
