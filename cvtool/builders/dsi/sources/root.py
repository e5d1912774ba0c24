"""One `--source KIND=PATH`, and the files under it."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cvtool.builders.dsi.recipe import DsiRecipe
from cvtool.builders.dsi.video import SourceLabels, SourceVideo, VideoFile
from cvtool.media.decode import VIDEO_SUFFIXES
from cvtool.schemas.dataset import INFO, ITEMS
from cvtool.schemas.records import Skipped


@dataclass
class SourceRoot:
    kind: str
    # A folder, or one file.
    path: Path
    # Every path given for this kind: a dataset's labels may lie apart from its videos.
    all_paths: Sequence[Path]
    recipe: DsiRecipe
    out: Path
    faults: list[Skipped] = field(default_factory=list)

    @cached_property
    def files(self) -> list[Path]:
        return list(self._walk(self.path, self.faults))

    def all_files(self) -> Iterator[Path]:
        """The files under every path of this kind."""
        for path in self.all_paths:
            yield from self.files if path == self.path else self._walk(path, [])

    def video_files(self) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in VIDEO_SUFFIXES]

    def name(self, path: Path) -> str:
        """The path relative to the root, spelt the same on every system."""
        base = self.path.parent if path == self.path or self.path.is_file() else self.path
        name = Path(os.path.relpath(path, base)).as_posix()
        return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))

    def video(
        self,
        path: Path,
        labels: SourceLabels | None = None,
        place: str | None = None,
        class_name: str | None = None,
    ) -> SourceVideo:
        return SourceVideo(self.kind, self.name(path), VideoFile(path), labels, place, class_name)

    def folder_of(self, path: Path) -> str | None:
        """The name of the file's own folder, unless that is the root."""
        return Path(self.name(path)).parent.name or None

    def _walk(self, top: Path, faults: list[Skipped]) -> Iterator[Path]:
        """In order, through links, past hidden files and cvtool's own datasets."""
        if top.is_file():
            yield top
            return

        def unreadable(error: OSError) -> None:
            reason = f"cannot be listed ({error.strerror}). Check its permissions."
            faults.append(Skipped(input=self.name(Path(error.filename)), reason=reason))

        visited = {self.out}
        for folder, folders, names in os.walk(top, onerror=unreadable, followlinks=True):
            real = Path(folder).resolve()
            if real in visited or {INFO, ITEMS} <= set(names):
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))
