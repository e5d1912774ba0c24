"""The arguments of `evaluate` that only a `seg` dataset takes. Each is a flag of `cvtool eval`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cvtool.errors import UsageError
from cvtool.eval.settings import flag


@dataclass(frozen=True)
class SegSettings:
    modality: Sequence[str] = ()
    class_map: str | os.PathLike[str] | Mapping[int, int | str] | None = None
    trained_on: Sequence[str] = ()
    train_data: str | os.PathLike[str] | None = None
    # Disagreement maps to write for each dataset, of the pairs that agree least.
    maps: int = 20
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name in ("modality", "trained_on"):
            given = getattr(self, name)
            object.__setattr__(
                self, name, (given,) if isinstance(given, str) else tuple(given or ())
            )
        if self.maps < 0 or (self.jobs is not None and self.jobs < 1):
            raise UsageError("--maps must be 0 or more, and --jobs 1 or more.")

    def changed(self) -> list[str]:
        default = SegSettings()
        return [flag(name) for name, value in vars(self).items() if value != vars(default)[name]]

    def class_map_text(self) -> str | None:
        """As a run stores it, to hold from any working folder."""
        if isinstance(self.class_map, Mapping):
            return ",".join(f"{value}={target}" for value, target in self.class_map.items())
        if self.class_map is None:
            return None
        is_file = os.path.isfile(self.class_map)  # noqa: PTH113 (any text is safe)
        return str(Path(self.class_map).resolve() if is_file else self.class_map)
