"""Finds pictures that are the same, though mirrored, turned, resized or compressed again.

A few of a thumbnail's lowest frequencies place it in a k-d tree, and only its near neighbours there
are compared with it, pixel by pixel.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

Thumbnail = NDArray[np.uint8]

SIDE = 64
# In grey levels: a picture with less spread than this shows nothing to be known by.
MIN_CONTRAST = 1.5
_FREQUENCIES = 5
# Between unit vectors of those frequencies. A copy lies within a third of it.
_RADIUS = 0.2
_MIN_CORRELATION = 0.98
# A fixed camera's frames correlate too, but differ sharply where something has moved. No spot may
# differ by more than these grey levels, plus what a shift of this many pixels would make there.
_LEVELS, _SHIFT = 6.0, 0.4
_BLUR = 0.8

TURNS: dict[str, Callable[[NDArray[np.float32]], NDArray[np.float32]]] = {
    "none": lambda image: image,
    "mirrored": lambda image: image[:, ::-1],
    "flipped": lambda image: image[::-1],
    "rotated 180": lambda image: image[::-1, ::-1],
    "rotated 90": lambda image: image.T[::-1],
    "rotated 270": lambda image: image.T[:, ::-1],
    "transposed": lambda image: image.T,
    "antitransposed": lambda image: image.T[::-1, ::-1],
}


@dataclass(frozen=True)
class Likeness:
    turn: str
    correlation: float


def is_plain(thumbnail: Thumbnail) -> bool:
    return bool(thumbnail.std() < MIN_CONTRAST)


def signature(thumbnail: Thumbnail) -> NDArray[np.float32]:
    """The same for any brightness and contrast."""
    low = np.array(dctn(thumbnail.astype(np.float32), norm="ortho")[:_FREQUENCIES, :_FREQUENCIES])
    low[0, 0] = 0
    return np.asarray(low / max(float(np.linalg.norm(low)), 1e-6), np.float32)


def candidates(
    first: Sequence[NDArray[np.float32]], second: Sequence[NDArray[np.float32]]
) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """For each of `first`: those of `second` that it may be, and after which turn."""
    if not first or not second:
        return
    tree = KDTree(np.reshape(second, (len(second), -1)))
    # Mirroring changes the sign of the odd frequencies, so a turned signature needs no new DCT.
    odd = (-1) ** np.arange(_FREQUENCIES)
    across, down = odd[None, :], odd[:, None]
    for start in range(0, len(first), 256):
        plain = np.array(first[start : start + 256])
        swapped = plain.transpose(0, 2, 1)
        turned = [plain, plain * across, plain * down, plain * across * down]
        turned += [swapped * down, swapped * across, swapped, swapped * across * down]
        near = tree.query_ball_point(np.reshape(turned, (len(TURNS), len(plain), -1)), _RADIUS)
        for at in range(len(plain)):
            rows = zip(TURNS, near[:, at], strict=True)
            yield start + at, [(other, turn) for turn, others in rows for other in others]


def smoothed(thumbnail: Thumbnail) -> NDArray[np.float32]:
    """What `likeness` takes: blurred a little, and less its mean."""
    blurred = gaussian_filter(thumbnail.astype(np.float32), _BLUR)
    return np.asarray(blurred - blurred.mean())


def likeness(first: NDArray[np.float32], second: NDArray[np.float32], turn: str) -> Likeness | None:
    """None unless `first`, once turned, is the same picture as `second`."""
    first = TURNS[turn](first)
    ours, theirs = float(np.linalg.norm(first)), float(np.linalg.norm(second))
    correlation = float(np.vdot(first, second)) / (ours * theirs)
    if correlation < _MIN_CORRELATION:
        return None
    # At the contrast halfway between the two.
    gain = (theirs / ours) ** 0.5
    first, second = first * gain, second / gain
    difference = np.abs(first - second)
    if difference.max() > _LEVELS:
        slope = np.minimum(*(np.hypot(*np.gradient(image)) for image in (first, second)))
        if (difference > _LEVELS + _SHIFT * slope).any():
            return None
    return Likeness(turn, min(1.0, round(correlation, 5)))
