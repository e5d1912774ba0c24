"""Marks the first frame of each shot, with PySceneDetect, as frames stream past."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

from scenedetect import AdaptiveDetector, FrameTimecode

from cvtool.media.frames import Pixels, thumbnail

T = TypeVar("T")

# The detector compares each change with this many on either side, so a quick pan is no cut.
_WINDOW = 2
_THUMBNAIL_WIDTH = 256


def mark_cuts(frames: Iterable[tuple[T, Pixels]]) -> Iterator[tuple[T, Pixels, bool]]:
    """Yield each frame and its I420 picture again, with whether a cut comes just before it."""
    # No least shot length: it would hide a cut that closely follows another.
    detector = AdaptiveDetector(min_scene_len=0, window_width=_WINDOW)
    fed = 0

    def cut_a_window_ago(small: Pixels) -> bool:
        # Frames are numbered, not timed, so a variable frame rate cannot move a cut.
        nonlocal fed
        fed += 1
        return bool(detector.process_frame(FrameTimecode(fed, fps=25.0), small))

    undecided: deque[tuple[T, Pixels]] = deque()
    small = None
    for frame, picture in frames:
        is_first = small is None
        small = thumbnail(picture, _THUMBNAIL_WIDTH)
        # The detector is blind within a window of either end, so both ends are padded.
        for _ in range(_WINDOW if is_first else 0):
            cut_a_window_ago(small)
        undecided.append((frame, picture))
        is_cut = cut_a_window_ago(small)
        if len(undecided) > _WINDOW:
            yield *undecided.popleft(), is_cut
    if small is not None:
        verdicts = [cut_a_window_ago(small) for _ in range(_WINDOW)]
        for (frame, picture), is_cut in zip(undecided, verdicts[-len(undecided) :], strict=True):
            yield frame, picture, is_cut
