"""The objects that questions are about. Each is symmetric, with a front that is plain to see."""

from collections.abc import Callable

from cvtool.builders.rendering.solids import Box, Colour, Patch

PAINTS: dict[str, Colour] = {
    "red": (225, 45, 40),
    "blue": (45, 100, 235),
    "yellow": (250, 210, 40),
    "purple": (160, 70, 215),
    "pink": (250, 130, 185),
}

_BLACK = (25, 25, 30)
_WHITE = (250, 250, 250)
_GREY = (150, 155, 165)
_GLASS = (170, 225, 250)
_ORANGE = (250, 130, 20)
_SIDES = "left right"

_EYES = (
    Patch("front", (0.1, 0.42), (0.14, 0.48), _WHITE),
    Patch("front", (0.58, 0.9), (0.14, 0.48), _WHITE),
    Patch("front", (0.2, 0.36), (0.24, 0.44), _BLACK),
    Patch("front", (0.64, 0.8), (0.24, 0.44), _BLACK),
)
_SIDE_EYES = (
    Patch(_SIDES, (0.6, 0.92), (0.16, 0.48), _WHITE),
    Patch(_SIDES, (0.74, 0.9), (0.24, 0.44), _BLACK),
)


def _darker(colour: Colour) -> Colour:
    red, green, blue = (int(0.6 * channel) for channel in colour)
    return red, green, blue


def _dog(paint: Colour) -> list[Box]:
    dark = _darker(paint)
    nose = Patch("front", (0.25, 0.75), (0.0, 0.5), _BLACK)
    return [
        Box((-0.48, 0.48), (0.6, 1.35), (-1.1, 0.9), paint),
        *Box((0.16, 0.46), (0.0, 0.6), (0.5, 0.85), dark).with_twin(),
        *Box((0.16, 0.46), (0.0, 0.6), (-1.05, -0.7), dark).with_twin(),
        Box((-0.44, 0.44), (1.35, 2.15), (0.4, 1.2), paint, _EYES),
        Box((-0.24, 0.24), (1.35, 1.72), (1.2, 1.7), _WHITE, [nose]),
        *Box((0.2, 0.44), (2.15, 2.45), (0.45, 0.7), dark).with_twin(),
        Box((-0.08, 0.08), (1.35, 1.9), (-1.2, -1.02), dark),
    ]


def _duck(paint: Colour) -> list[Box]:
    dark = _darker(paint)
    return [
        Box((-0.65, 0.65), (0.4, 1.3), (-0.95, 0.85), paint),
        *Box((0.65, 0.78), (0.65, 1.15), (-0.8, 0.35), dark).with_twin(),
        *Box((0.2, 0.36), (0.1, 0.4), (-0.1, 0.06), _ORANGE).with_twin(),
        *Box((0.08, 0.48), (0.0, 0.1), (-0.1, 0.65), _ORANGE).with_twin(),
        Box((-0.25, 0.25), (1.3, 1.55), (0.3, 0.8), paint),
        Box((-0.42, 0.42), (1.55, 2.35), (0.15, 1.0), paint, _SIDE_EYES),
        Box((-0.32, 0.32), (1.65, 1.88), (1.0, 1.65), _ORANGE),
        Box((-0.3, 0.3), (1.05, 1.3), (-1.4, -0.95), dark),
    ]


def _robot(paint: Colour) -> list[Box]:
    mouth = Patch("front", (0.25, 0.75), (0.76, 0.88), _BLACK)
    panel = Patch("front", (0.25, 0.75), (0.2, 0.6), _GLASS)
    return [
        *Box((0.1, 0.5), (0.0, 0.2), (-0.25, 0.7), _BLACK).with_twin(),
        *Box((0.14, 0.46), (0.2, 0.85), (-0.2, 0.2), _GREY).with_twin(),
        Box((-0.6, 0.6), (0.85, 1.85), (-0.4, 0.4), paint, [panel]),
        *Box((0.6, 0.86), (1.45, 1.72), (-0.15, 1.2), _GREY).with_twin(),
        Box((-0.45, 0.45), (1.85, 2.65), (-0.4, 0.42), paint, (*_EYES, mouth)),
        Box((-0.08, 0.08), (2.08, 2.25), (0.42, 0.75), _ORANGE),
    ]


def _truck(paint: Colour) -> list[Box]:
    windows = (
        Patch("front", (0.08, 0.92), (0.1, 0.52), _GLASS),
        Patch(_SIDES, (0.2, 0.9), (0.1, 0.52), _GLASS),
    )
    face = (
        Patch("front", (0.03, 0.23), (0.2, 0.65), (255, 255, 200)),
        Patch("front", (0.77, 0.97), (0.2, 0.65), (255, 255, 200)),
        Patch("front", (0.3, 0.7), (0.2, 0.85), _BLACK),
    )
    doors = (
        Patch("back", (0.485, 0.515), (0.05, 0.95), _BLACK),
        Patch("back", (0.04, 0.2), (0.82, 0.94), (220, 20, 20)),
        Patch("back", (0.8, 0.96), (0.82, 0.94), (220, 20, 20)),
        Patch(_SIDES, (0.0, 1.0), (0.4, 0.6), _WHITE),
    )
    hub = [Patch(_SIDES, (0.3, 0.7), (0.25, 0.7), _GREY)]
    return [
        *Box((0.45, 0.78), (0.0, 0.45), (0.75, 1.3), _BLACK, hub).with_twin(),
        *Box((0.45, 0.78), (0.0, 0.45), (-1.3, -0.75), _BLACK, hub).with_twin(),
        Box((-0.78, 0.78), (0.45, 2.0), (-1.6, 0.2), paint, doors),
        Box((-0.72, 0.72), (0.45, 1.7), (0.2, 1.0), paint, windows),
        Box((-0.72, 0.72), (0.45, 1.02), (1.0, 1.65), paint, face),
    ]


def _helicopter(paint: Colour) -> list[Box]:
    cockpit = (
        Patch("front", (0.08, 0.92), (0.08, 0.55), _GLASS),
        Patch(_SIDES, (0.55, 0.95), (0.1, 0.55), _GLASS),
    )
    return [
        *Box((0.42, 0.54), (0.0, 0.1), (-0.5, 1.3), _BLACK).with_twin(),
        *Box((0.42, 0.52), (0.1, 0.35), (0.3, 0.45), _BLACK).with_twin(),
        Box((-0.55, 0.55), (0.35, 1.45), (-0.45, 1.1), paint, cockpit),
        Box((-0.45, 0.45), (0.35, 0.82), (1.1, 1.5), paint),
        Box((-0.13, 0.13), (0.95, 1.25), (-1.65, -0.45), paint),
        Box((-0.07, 0.07), (0.85, 1.68), (-1.95, -1.65), _WHITE),
        Box((-0.07, 0.07), (1.45, 1.7), (0.23, 0.37), _BLACK),
        Box((-1.3, 1.3), (1.7, 1.75), (0.2, 0.4), _BLACK),
        Box((-0.1, 0.1), (1.75, 1.8), (-1.0, 1.6), _BLACK),
    ]


SUBJECTS: dict[str, Callable[[Colour], list[Box]]] = {
    "dog": _dog,
    "duck": _duck,
    "robot": _robot,
    "truck": _truck,
    "helicopter": _helicopter,
}
FLIER = "helicopter"
