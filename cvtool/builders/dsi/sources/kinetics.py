"""Kinetics 400, 600 and 700: clips that are already trimmed, with action classes in CSV files."""

import re
from collections.abc import Iterator
from pathlib import Path

from cvtool.builders.dsi.sources.root import SourceRoot
from cvtool.builders.dsi.video import SourceVideo
from cvtool.errors import InputError
from cvtool.files.tables import read_table
from cvtool.files.text import parse_number
from cvtool.schemas.records import Skipped

# An id may itself hold `_` and digits, so the times are taken from the right.
_CLIP = re.compile(r"(?P<id>.+?)(?:_(?P<start>\d{6})_\d{6})?")
_SPLIT_FOLDERS = ("train", "val", "validate", "test", "videos", "replacement")

# By YouTube id, then by start time.
Classes = dict[str, dict[int | None, str]]


def find_videos(root: SourceRoot) -> Iterator[SourceVideo | Skipped]:
    videos = root.video_files()
    if not videos:
        return
    classes: Classes = {}
    for path in root.all_files():
        if path.suffix.lower() == ".csv":
            try:
                _read_classes(path, classes)
            except InputError as error:
                yield Skipped(input=path.name, kind="bad_label", reason=str(error))
    present = set()
    for path in videos:
        clip = _CLIP.fullmatch(path.stem)
        youtube_id, start = (clip["id"], clip["start"]) if clip else (path.stem, None)
        present.add(youtube_id)
        rows = classes.get(youtube_id, {})
        listed = rows.get(int(start)) if start else next(iter(rows.values()), None)
        folder = root.folder_of(path)
        class_name = listed or (None if folder in _SPLIT_FOLDERS else folder)
        yield root.video(path, place=youtube_id, class_name=class_name)
    if absent := sorted(classes.keys() - present):
        reason = (
            f"{len(absent)} of {len(classes)} listed videos are not here "
            f"({', '.join(absent[:3])}{', ...' if absent[3:] else ''}). Download them to use them."
        )
        yield Skipped(input=root.path.name, kind="not_downloaded", reason=reason)


def _read_classes(path: Path, classes: Classes) -> None:
    """The test split's file has no `label`."""
    for row in read_table(path, ["youtube_id"]):
        try:
            start = int(parse_number(row.text("time_start")))
        except ValueError:
            start = None
        if youtube_id := row.text("youtube_id"):
            rows = classes.setdefault(youtube_id, {})
            rows[start] = rows.get(start) or row.text("label").lower()
