"""A JSON Lines file that is read by offset, as it was when the viewer started."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from cvtool.files.text import byte_lines


class Lines:
    """Holds the file open, so that a build which replaces it leaves these offsets true."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("rb") if path.is_file() else None
        self._seeking = threading.Lock()
        self._offsets: dict[str, list[int]] = {}
        self.faulty = 0

    def scan(self, key: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each object with its offset, once. `get` then finds it by its text under `key`."""
        end = 0
        for line in byte_lines(self._file, self.path) if self._file else ():
            end += len(line)
            if not (line := line.removeprefix(b"\xef\xbb\xbf")).strip():
                continue
            try:
                record = from_json(line, allow_inf_nan=False)
            except ValueError:
                record = None
            if isinstance(record, dict) and isinstance(record.get(key), str):
                self._offsets.setdefault(record[key], []).append(end - len(line))
                yield end - len(line), record
            else:
                self.faulty += 1

    def indexed(self, key: str) -> "Lines":
        for _ in self.scan(key):
            pass
        return self

    def at(self, offset: int) -> dict[str, Any]:
        assert self._file is not None
        with self._seeking:
            self._file.seek(offset)
            record: dict[str, Any] = from_json(self._file.readline())
        return record

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def get(self, key: str) -> list[dict[str, Any]]:
        return [self.at(offset) for offset in self._offsets.get(key, ())]

    def close(self) -> None:
        if self._file:
            self._file.close()
