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
# PySceneDetect's usual threshold for a cut, and how many times its surroundings it must be.
_STRONG_CHANGE = 27.0
_STRONG_RATIO = 4.0


class _Detector(AdaptiveDetector):  # type: ignore[misc]
    """Also finds a cut within a window of another, which would otherwise drown it."""

    def __init__(self) -> None:
        # No least shot length: that too would hide a cut that closely follows another.
        super().__init__(min_scene_len=0, window_width=_WINDOW)
        self._fed = 0
        self._changes = deque([0.0] * (2 * _WINDOW + 1), maxlen=2 * _WINDOW + 1)

    def cut_a_window_ago(self, small: Pixels) -> bool:
        # Frames are numbered, not timed, so a variable frame rate cannot move a cut.
        self._fed += 1
        is_cut = bool(self.process_frame(FrameTimecode(self._fed, fps=25.0), small))
        self._changes.append(self._frame_score or 0.0)
        around = list(self._changes)
        change = around.pop(_WINDOW)
        calm = (sum(around) - max(around)) / (len(around) - 1)
        return is_cut or change >= max(_STRONG_CHANGE, _STRONG_RATIO * calm)


def mark_cuts(frames: Iterable[tuple[T, Pixels]]) -> Iterator[tuple[T, Pixels, bool]]:
    """Yield each frame and its I420 picture again, with whether a cut comes just before it."""
    cut_a_window_ago = _Detector().cut_a_window_ago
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
