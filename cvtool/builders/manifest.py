"""`data_manifest.yaml`: the package's, which describes sources, and the user's, with builds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cvtool.errors import InputError
from cvtool.files.tables import column_name
from cvtool.files.text import read_yaml

MANIFEST = "data_manifest.yaml"


def licences(kinds: Iterable[str]) -> dict[str, str]:
    known = _sources()
    return {kind: known.get(kind, known["folder"])["licence"] for kind in sorted(set(kinds))}


def home(kind: str) -> str | None:
    """Where to get a source's data."""
    return _sources().get(kind, {}).get("home")


def _sources() -> dict[str, dict[str, str]]:
    package = Path(__file__).parents[1]
    # A wheel has it inside the package, and a checkout beside it.
    path = package / MANIFEST if (package / MANIFEST).exists() else package.parent / MANIFEST
    return dict(read_yaml(path)["sources"])


def users_build(benchmark: str) -> dict[str, Any] | None:
    """The benchmark's entry under `builds`, in the working folder's manifest."""
    path = Path(MANIFEST)
    if not path.is_file():
        return None
    section = _mapping(read_yaml(path), "the file")
    for name in ("builds", benchmark):
        if name not in section:
            return None
        section = _mapping(section[name], f"`{name}`")
    return section


def _mapping(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise InputError(f"{MANIFEST}: {what} must hold `name: value` lines. See docs/building.md.")
    return {column_name(str(key)): entry for key, entry in (value or {}).items()}
