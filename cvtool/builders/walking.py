"""The files under a `--source`, and their names."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from cvtool.schemas.dataset import INFO, ITEMS
from cvtool.schemas.records import Skipped


def name_under(top: Path, path: Path) -> str:
    """The path relative to a source's root, spelt the same on every system."""
    base = top.parent if path == top or top.is_file() else top
    name = Path(os.path.relpath(path, base)).as_posix()
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def walk(top: Path, out: Path, faults: list[Skipped]) -> Iterator[Path]:
    """In order, through links, past hidden files and cvtool's own datasets."""
    if top.is_file():
        yield top
        return

    def unreadable(error: OSError) -> None:
        reason = f"cannot be listed ({error.strerror}). Check its permissions."
        faults.append(Skipped(input=name_under(top, Path(error.filename)), reason=reason))

    visited = {out}
    for folder, folders, names in os.walk(top, onerror=unreadable, followlinks=True):
        real = Path(folder).resolve()
        if real in visited or {INFO, ITEMS} <= set(names):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))
