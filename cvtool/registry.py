"""Names mapped to implementations, built in or added by other packages' entry points."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar, cast

from cvtool.errors import CvtoolError, UsageError, choices_hint

T = TypeVar("T")


class Registry(Generic[T]):
    """Holds `module:attribute` references, and imports only the one that is asked for."""

    def __init__(self, noun: str, group: str, built_in: Mapping[str, str]) -> None:
        self._noun = noun
        self._group = group
        self._built_in = built_in

    def names(self) -> list[str]:
        return list(self._entries())

    def get(self, name: str) -> T:
        entries = self._entries()
        if name not in entries:
            raise UsageError(f"There is no {self._noun} {name!r}. {choices_hint(name, entries)}")
        try:
            return cast(T, entries[name].load())
        except (ImportError, AttributeError) as error:
            raise CvtoolError(
                f"The {self._noun} {name!r} ({entries[name].value}) cannot be loaded: {error}. "
                "Reinstall the package that provides it."
            ) from error

    def _entries(self) -> dict[str, EntryPoint]:
        entries = {name: EntryPoint(name, ref, self._group) for name, ref in self._built_in.items()}
        for entry in sorted(entry_points(group=self._group), key=lambda entry: entry.name):
            entries.setdefault(entry.name, entry)
        return entries
