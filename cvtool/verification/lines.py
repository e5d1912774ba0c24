"""Reads a JSON Lines file to its end, naming each bad line and keeping only offsets."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from cvtool.files.text import byte_lines
from cvtool.schemas.records import Record, explain
from cvtool.verification.findings import Findings

R = TypeVar("R", bound=Record)

_BOM = b"\xef\xbb\xbf"


def sound_records(path: Path, kind: type[R], findings: Findings) -> Iterator[tuple[str, int, R]]:
    """Each valid record, after where it stands in words and in bytes."""
    try:
        with path.open("rb") as file:
            end = 0
            for number, line in enumerate(byte_lines(file, path), 1):
                end += len(line)
                if not (line := line.removeprefix(_BOM)).strip():
                    continue
                findings.checked["schema"] += 1
                where = f"{path.name}, line {number}"
                try:
                    yield where, end - len(line), kind.model_validate_json(line)
                except ValidationError as error:
                    findings.fault("schema", where, f"{explain(error)}. Correct the line.")
    except OSError as error:
        findings.fault("schema", path.name, f"cannot be read ({error.strerror}). Restore it.")


def records_at(path: Path, kind: type[R], offsets: Iterable[int]) -> list[R]:
    if not (offsets := list(offsets)):
        return []
    records = []
    with path.open("rb") as file:
        for offset in offsets:
            file.seek(offset)
            records.append(kind.model_validate_json(file.readline()))
    return records
