"""Finds the video that a table's `video` cell means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from cvtool.builders.dsi.clips import CLIP_ID
from cvtool.builders.dsi.video import SourceVideo
from cvtool.media.decode import VIDEO_SUFFIXES

_STORED_CLIP = re.compile(
    rf"(?:(?:.*/)?media/std/)?(?P<clip_id>{CLIP_ID})(?:\.mp4)?", re.IGNORECASE
)


def stored_clip(cell: str) -> tuple[str, str] | None:
    """The video's id and the clip's, if the cell names a clip of the dataset itself."""
    found = _STORED_CLIP.fullmatch(cell.replace("\\", "/"))
    return (found["video_id"].lower(), found["clip_id"].lower()) if found else None


class VideoIndex:
    def __init__(self, videos: Iterable[SourceVideo]) -> None:
        self._by_stem: dict[str, list[SourceVideo]] = defaultdict(list)
        for video in videos:
            self._by_stem[_loose(video.name)[-1]].append(video)

    def find(self, cell: str) -> SourceVideo:
        """The one best match. Raises LookupError, with the cause, if there is none."""
        name = unicodedata.normalize("NFC", cell).replace("\\", "/").removeprefix("./")
        parts = _loose(name)
        rivals = self._by_stem.get(parts[-1], [])
        # From the strictest reading to the loosest.
        for matches in (
            [v for v in rivals if v.name == name],
            [v for v in rivals if v.name.casefold() == name.casefold()],
            [v for v in rivals if _same_type(v, name) and _ends_with(_full_path(v), parts)],
            [v for v in rivals if _same_type(v, name) and _ends_with(parts, _loose(v.name))],
        ):
            if len(matches) == 1:
                return matches[0]
            if matches:
                listed = ", ".join("/".join(_full_path(video)[-3:]) for video in matches[:3])
                raise LookupError(
                    f"{cell!r} could be any of {len(matches)} videos ({listed}). "
                    "Give more of its path."
                )
        guess = f" Did you mean {rivals[0].name!r}?" if rivals else ""
        raise LookupError(
            f"the video {cell!r} was not found in any source.{guess} "
            "Correct the name, or add its folder with --source."
        )


def _loose(name: str) -> tuple[str, ...]:
    """The path's parts in lower case, without a video extension."""
    path = PurePosixPath(unicodedata.normalize("NFC", name).casefold())
    last = path.stem if path.suffix in VIDEO_SUFFIXES else path.name
    return (*(part for part in path.parent.parts if part != ".."), last)


def _full_path(video: SourceVideo) -> tuple[str, ...]:
    files = video.footage.files
    return _loose(Path(files[0]).as_posix() if len(files) == 1 else video.name)


def _same_type(video: SourceVideo, name: str) -> bool:
    suffix = PurePosixPath(name.casefold()).suffix
    return suffix not in VIDEO_SUFFIXES or video.name.casefold().endswith(suffix)


def _ends_with(longer: tuple[str, ...], shorter: tuple[str, ...]) -> bool:
    return longer[-len(shorter) :] == shorter
