"""Draws one frame through a pinhole camera, from back to front."""

from dataclasses import dataclass

import cv2
import numpy as np

from cvtool.builders.dsi.rendered.scenery import GROUND_METRES, GROUND_PIXELS, SKY, Scenery
from cvtool.builders.dsi.rendered.solids import Colour, Solid
from cvtool.builders.dsi.rendered.staging import HEIGHT, WIDTH, Stage, focal_lengths
from cvtool.media.frames import Pixels
from cvtool.schemas.geometry import Array

# Corners are placed to a sixteenth of a pixel, so that slow motion is smooth.
_SUBPIXEL_BITS = 4
# Nothing stands near the camera, so what reaches this close to its plane is out of view.
_NEAR = 0.15
_TO_SUN = np.array([0.42, -0.84, 0.34])
_SHADOW_OPACITY = 0.4
_CENTRE = np.array([WIDTH - 1, HEIGHT - 1]) / 2


@dataclass(frozen=True)
class _View:
    eye: Array
    rotation: Array
    focal_length: float

    def project(self, directions: Array) -> tuple[np.ndarray, np.ndarray]:
        """Polygons' corners in fixed-point pixels, and which polygons can be in view."""
        seen = directions @ self.rotation
        pixels = self.focal_length * seen[..., :2] / np.maximum(seen[..., 2:], _NEAR) + _CENTRE
        overlaps = (pixels.max(axis=-2) > 0) & (pixels.min(axis=-2) < [WIDTH, HEIGHT])
        is_visible = (seen[..., 2] > _NEAR).all(axis=-1) & overlaps.all(axis=-1)
        return np.rint(pixels * 2**_SUBPIXEL_BITS).astype(np.int32), is_visible


def paint(stage: Stage, scenery: Scenery, index: int) -> Pixels:
    """The frame, in RGB."""
    camera = stage.camera
    view = _View(camera.positions[index], camera.rotations[index], focal_lengths(camera)[index])
    image = _ground(view, scenery)
    _sky(image, view, scenery)
    subject = (stage.solid, stage.subject.positions[index], stage.subject.rotations[index])
    _shadow(image, view, *subject)
    things = [subject, *((mark.solid, mark.position, mark.rotation) for mark in scenery.landmarks)]
    things.sort(key=lambda thing: -float(np.linalg.norm((thing[1] - view.eye)[[0, 2]])))
    for solid, position, rotation in things:
        if (position - view.eye) @ view.rotation[:, 2] > 0:
            _solid(image, view, solid, position, rotation)
    return image


def _fill(image: Pixels, corners: np.ndarray, colour: Colour | list[float]) -> None:
    cv2.fillConvexPoly(image, corners, colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def _ground(view: _View, scenery: Scenery) -> Pixels:
    scale, edge = GROUND_METRES / GROUND_PIXELS, -GROUND_METRES / 2
    from_eye = np.column_stack([[scale, 0, 0], [0, 0, scale], [edge, 0, edge] - view.eye])
    focal = view.focal_length
    lens = np.array([[focal, 0, _CENTRE[0]], [0, focal, _CENTRE[1]], [0, 0, 1]])
    homography = lens @ view.rotation.T @ from_eye
    image = cv2.warpPerspective(
        scenery.ground, homography, (WIDTH, HEIGHT), borderValue=scenery.soil
    )
    return np.asarray(image, np.uint8)


def _sky(image: Pixels, view: _View, scenery: Scenery) -> None:
    # The horizon is where a pixel's ray is level.
    down = view.rotation[1]
    xs = np.array([-2.0, WIDTH + 1.0])
    ys = _CENTRE[1] - (down[0] * (xs - _CENTRE[0]) + down[2] * view.focal_length) / down[1]
    top = min(ys.min(), 0) - 2
    corners = np.array([[xs[0], top], [xs[1], top], [xs[1], ys[1]], [xs[0], ys[0]]])
    _fill(image, np.rint(corners * 2**_SUBPIXEL_BITS).astype(np.int32), SKY)
    for directions, colour in scenery.backdrop:
        if directions[0] @ view.rotation[:, 2] > _NEAR:
            outline, is_visible = view.project(directions)
            if is_visible:
                _fill(image, outline, colour)


def _shadow(image: Pixels, view: _View, solid: Solid, position: Array, rotation: Array) -> None:
    """Straight under the object, so that rising is not mistaken for going away."""
    flattened = (solid.corners[solid.normals[:, 1] > 0] @ rotation.T + position) * [1, 0, 1]
    shaded = image.copy()
    for corners in view.project(flattened - view.eye)[0]:
        _fill(shaded, corners, (0, 0, 0))
    cv2.addWeighted(shaded, _SHADOW_OPACITY, image, 1 - _SHADOW_OPACITY, 0, dst=image)


def _solid(image: Pixels, view: _View, solid: Solid, position: Array, rotation: Array) -> None:
    order = solid.painting_order(rotation.T @ (view.eye - position))
    corners, is_visible = view.project(solid.corners[order] @ rotation.T + position - view.eye)
    light = 0.8 + 0.24 * solid.normals[order] @ rotation.T @ _TO_SUN
    colours = (solid.colours[order] * light[:, None])[is_visible].tolist()
    for quad, colour in zip(corners[is_visible], colours, strict=True):
        _fill(image, quad, colour)
