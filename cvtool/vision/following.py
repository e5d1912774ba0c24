"""Carries an object's mask through a video: by its points' motion, then by its colours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cvtool.media.frames import Pixels
from cvtool.schemas.geometry import Array
from cvtool.vision.masks import Mask, Segmenter, box_of, grown, largest_part
from cvtool.vision.pictures import Picture
from cvtool.vision.points import follow

_MIN_AREA = 40
# Pixels by which the mask may differ from where the points carried it.
_SLACK = 4
_LEVELS = 12
_SETTLING_STEPS = 12
# The share of the colour model that each frame renews.
_LEARNING = 0.04


@dataclass(frozen=True)
class Sighting:
    index: int
    time: float
    mask: Mask
    # How much taller its points have spread since the first frame.
    growth: float


def follow_object(
    pictures: Iterable[Picture],
    first_mask: Mask,
    segmenter: Segmenter | None = None,
    every: float = 0.5,
) -> Iterator[Sighting]:
    """Ends early if the object is lost. A segmenter redraws the mask `every` so many seconds."""
    mask, growth = first_mask, 1.0
    previous, colours, drawn_at = None, np.zeros(0), 0.0
    for index, time, image in pictures:
        grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
        red, green, blue = (image.astype(np.int32) * _LEVELS // 256).transpose(2, 0, 1)
        codes = (red * _LEVELS + green) * _LEVELS + blue
        if previous is None:
            colours, drawn_at = _histogram(codes, mask), time
            # A mask that took in the rest of its colours only later would seem to come closer.
            for _ in range(0 if segmenter else _SETTLING_STEPS):
                if (settled := _by_colour(codes, mask, colours)).sum() >= _MIN_AREA:
                    mask = settled
                    colours += _LEARNING * (_histogram(codes, mask) - colours)
        else:
            motion = _motion(previous, grey, mask)
            growth *= float(np.hypot(*motion[:, 1]))
            carried = cv2.warpAffine(mask.astype(np.uint8) * 255, motion, grey.shape[::-1]) > 127
            if carried.sum() < _MIN_AREA:
                return
            mask = _by_colour(codes, carried, colours)
            is_redrawn = segmenter is not None and time - drawn_at >= every - 0.001
            if segmenter is not None and is_redrawn:
                mask, drawn_at = segmenter.segment(image, box=box_of(grown(mask, 3))).mask, time
            if mask.sum() < _MIN_AREA:
                return
            colours += (0.5 if is_redrawn else _LEARNING) * (_histogram(codes, mask) - colours)
        previous = grey
        yield Sighting(index, time, mask, growth)


def _histogram(codes: np.ndarray, mask: Mask) -> Array:
    return np.bincount(codes[mask], minlength=_LEVELS**3) / max(1, int(mask.sum()))


def _motion(before: Pixels, after: Pixels, mask: Mask) -> Array:
    """The affine map that the object's own points follow; no motion if too few do."""
    corners = cv2.goodFeaturesToTrack(before, 60, 0.02, 3, mask=mask.astype(np.uint8))
    if corners is None:
        return np.eye(2, 3)
    start = np.asarray(corners, np.float32).reshape(-1, 2)
    end, is_sure = follow(before, after, start)
    start, end = start[is_sure], end[is_sure]
    if len(start) >= 6:
        motion = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=1.5)[0]
        if motion is not None and 0.8 < np.hypot(*motion[:, 1]) < 1.25:
            return np.asarray(motion, float)
    shift = np.median(end - start, axis=0) if len(start) else np.zeros(2)
    return np.column_stack([np.eye(2), shift])


def _by_colour(codes: np.ndarray, carried: Mask, colours: Array) -> Mask:
    """Near the carried mask, each pixel goes to whichever side its colour and place favour."""
    near = grown(carried, _SLACK)
    around = _histogram(codes, grown(carried, 4 * _SLACK) & ~near)
    by_colour = np.log((colours + 2e-4) / (around + 2e-4)).astype(np.float32)[codes]
    by_place = cv2.blur(carried.astype(np.float32), (2 * _SLACK + 1,) * 2) - 0.55
    return largest_part(near & (cv2.blur(by_colour, (3, 3)) + 3 * by_place > 0))
