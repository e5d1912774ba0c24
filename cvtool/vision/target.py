"""The object to follow, as a user points it out, and its mask on the first frame."""

from dataclasses import dataclass

import numpy as np

from cvtool.errors import UsageError
from cvtool.schemas import directions
from cvtool.vision.masks import Box, GrabCut, Mask, Point, Segmenter
from cvtool.vision.object_label import Facing
from cvtool.vision.odometry import Path
from cvtool.vision.pictures import Footage
from cvtool.vision.points import Tracks
from cvtool.vision.seeking import coloured_mask, moving_box
from cvtool.vision.thresholds import Thresholds

# The most that can be said for an object that nobody pointed out: it may be the wrong one.
_BY_COLOUR, _BY_MOTION = 0.85, 0.6


@dataclass(frozen=True)
class Target:
    """With no box and no point, it is sought by a colour in its name, and then by its motion."""

    box: Box | None = None
    points: tuple[Point, ...] = ()
    name: str | None = None
    facing_start: Facing | None = None
    facing_end: Facing | None = None

    def check(self, footage: Footage) -> None:
        width, height = footage.size
        where = f"{footage.path}, which is {width} by {height} pixels"
        for x, y in self.points:
            if not (0 <= x < width and 0 <= y < height):
                raise UsageError(f"The point {x:g},{y:g} is outside {where}.")
        if self.box is not None:
            x0, y0, x1, y1 = self.box
            if not (min(x1, width) - max(x0, 0) >= 2 and min(y1, height) - max(y0, 0) >= 2):
                raise UsageError(
                    f"The box covers nothing of {where}. Give x_min,y_min,x_max,y_max in pixels."
                )


def parse_facing(given: str | float | None) -> Facing | None:
    """From degrees, or from words such as `toward-left`, which stand for a range."""
    if given is None:
        return None
    try:
        if np.isfinite(angle := float(given)):
            return Facing(directions.wrap(angle), 0.0)
    except ValueError:
        pass
    try:
        words = directions.parse_words(str(given), directions.FACING_AXES, None)
    except ValueError as error:
        raise UsageError(f"A facing: {error}") from None
    toward, right = directions.signs(words, directions.FACING_AXES)
    return Facing(float(np.degrees(np.arctan2(right, toward))), directions.SECTOR / 2)


def first_mask(
    target: Target,
    footage: Footage,
    tracks: Tracks,
    path: Path | None,
    segmenter: Segmenter | None,
    thresholds: Thresholds,
) -> tuple[Mask, float] | None:
    """In working pixels, with the confidence that it is the object that was meant."""
    image = next(footage.colour())[2]
    segmenter = segmenter or GrabCut()
    across, down = np.divide(footage.working_size, footage.size).tolist()
    if target.box or target.points:
        points = [(x * across, y * down) for x, y in target.points]
        x0, y0, x1, y1 = target.box or (0, 0, 0, 0)
        box = target.box and (x0 * across, y0 * down, x1 * across, y1 * down)
        return segmenter.segment(image, points, box=box).mask, 1.0
    if target.name and (mask := coloured_mask(image, target.name)) is not None:
        return mask, _BY_COLOUR
    if path and (box := moving_box(footage.colour(), tracks, path.legs[0].fit.focal, thresholds)):
        return segmenter.segment(image, box=box).mask, _BY_MOTION
    return None
