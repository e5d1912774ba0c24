"""Finds a class's archive, where there is one to a class and their names are only numbers."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from cvtool.downloads.archives import first_folder
from cvtool.downloads.entries import is_web
from cvtool.downloads.remote import BadCopy, Remote, shown
from cvtool.downloads.transfer import Transfers
from cvtool.errors import InputError, UsageError
from cvtool.files.tables import read_table

_OPENING = 2**16


def class_key(name: str) -> str:
    """Editions and tools differ in letter case, spaces and brackets."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_classes(table: Path) -> list[str]:
    return sorted({row.text("label") for row in read_table(table, ["label"])} - {""})


def archives_of(
    wanted: Sequence[str], classes: Sequence[str], archives: Sequence[Remote], transfers: Transfers
) -> list[Remote]:
    """The order of the classes says where to look. The archive's first bytes decide."""
    places = {class_key(name): place for place, name in enumerate(classes)}
    for name in wanted:
        if class_key(name) not in places:
            close = get_close_matches(name.lower(), classes, n=5, cutoff=0.5) or classes[:5]
            raise UsageError(f"There is no class {name!r}. Some are: {', '.join(close)}.")
    if len(archives) != len(classes):
        raise InputError(
            f"There are {len(archives)} archives for {len(classes)} classes, so a class cannot be "
            "taken alone. Leave out --class."
        )
    held: dict[int, str] = {}
    chosen = {}
    for name in wanted:
        key = class_key(name)
        for place in sorted(range(len(archives)), key=lambda place: abs(place - places[key])):
            if place not in held:
                held[place] = _class_in(archives[place], transfers)
            if held[place] == key:
                chosen[place] = archives[place]
                break
        else:
            raise InputError(f"No archive starts with a folder {name!r}. Leave out --class.")
    return list(chosen.values())


def _class_in(archive: Remote, transfers: Transfers) -> str:
    faults = []
    for address in archive.addresses:
        try:
            if is_web(address):
                opening = transfers.opening(address, _OPENING)
            else:
                with Path(address).open("rb") as file:
                    opening = file.read(_OPENING)
        except (BadCopy, OSError) as error:
            faults.append(f"{shown(address)}: {error}")
            continue
        if folder := first_folder(opening):
            return class_key(folder)
        faults.append(f"{shown(address)}: starts with no class's folder. Leave out --class.")
    raise InputError("\n".join(faults))
