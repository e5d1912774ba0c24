import cv2
import numpy as np
import pytest

import cvtool
from tests.tracker.scenes import FRAMES, board_box, film


def box_overlap(one, other):
    low, high = np.maximum(one[:2], other[:2]), np.minimum(one[2:], other[2:])
    shared = np.prod(np.clip(high - low, 0, None))
    return shared / (sum(np.prod(np.subtract(b[2:], b[:2])) for b in (one, other)) - shared)


def approach(share):
    return {"board": (0.8, 8 - 3 * share)}


@pytest.mark.parametrize(
    "prompt",
    [{"box": board_box(0.8, 8)}, {"points": [(272, 165)]}, {"name": "the red board"}],
    ids=["box", "click", "colour"],
)
def test_an_object_is_followed_and_its_distance_measured(tmp_path, prompt):
    label = cvtool.track(film(tmp_path / "a.mp4", approach), **prompt)
    assert (label["camera_move"], label["distance"]) == ("none", "closer")
    assert label["distance_ratio"] == pytest.approx(5 / 8, rel=0.12)
    first, *_, last = label["track"]
    assert (first["frame"], last["frame"]) == (0, FRAMES - 1)
    assert box_overlap(last["box"], board_box(0.8, 5)) > 0.8
    assert label["object_move"] is None
    assert "faces" in label["reasons"]["object_move"]


def test_what_moves_against_a_turning_scene_is_found(tmp_path):
    video = film(tmp_path / "a.mp4", lambda s: {"yaw": 14 * s, "board": (3 * s - 0.5, 7)})
    label = cvtool.track(video, find_object=True)
    assert box_overlap(label["track"][0]["box"], board_box(-0.5, 7)) > 0.5
    assert label["confidence"]["distance"] <= 0.6


def test_nothing_is_found_where_nothing_moves(tmp_path):
    video = film(tmp_path / "a.mp4", lambda s: {"eye": (2 * s, 0, 0), "board": (1, 7)})
    label = cvtool.track(video, find_object=True)
    assert (label["track"], label["distance"]) == ([], None)


def test_a_zoom_brings_nothing_closer(tmp_path):
    video = film(tmp_path / "a.mp4", lambda s: {"zoom": 1.5**s, "board": (0, 8)})
    label = cvtool.track(video, box=board_box(0, 8))
    assert (label["zoom"], label["distance"], label["object_move"]) == ("in", "same", "none")


@pytest.mark.parametrize(
    ("facing", "expected"), [("right", "forward"), ("toward", "left"), ("left", "backward")]
)
def test_motion_is_in_the_objects_own_frame(tmp_path, facing, expected):
    """It goes to the picture's right. What faces the camera has that side on its left."""
    video = film(tmp_path / "a.mp4", lambda s: {"board": (2.6 * s, 7)})
    label = cvtool.track(video, box=board_box(0, 7), facing_start=facing)
    assert (label["object_move"], label["facing_start"]) == (expected, facing)


@pytest.mark.parametrize(("pace", "expected"), [(0, "none"), (2.4, "forward")])
def test_the_cameras_travel_is_taken_out(tmp_path, pace, expected):
    """An object at rest slides across the picture, and one that keeps pace stays put in it."""
    video = film(tmp_path / "a.mp4", lambda s: {"eye": (2.4 * s, 0, 0), "board": (pace * s, 7)})
    label = cvtool.track(video, box=board_box(0, 7), facing_start="right")
    assert (label["camera_move"], label["object_move"]) == ("right", expected)


def test_two_facings_give_the_turn(tmp_path):
    video = film(tmp_path / "a.mp4", lambda s: {"board": (0, 7)}, frames=8)
    label = cvtool.track(video, box=board_box(0, 7), facing_start=0, facing_end=90)
    # It faced the camera, and now shows its right side: it has turned to its left.
    assert (label["object_turn"], label["object_yaw"]) == ("left", pytest.approx(-90, abs=2))


def test_a_boxed_object_is_kept_out_of_the_cameras_estimate(tmp_path):
    def only_the_sides_show(share):
        return {"board": (0.5 * share - 0.25, 2.2), "size": (2.0, 3.0)}

    video = film(tmp_path / "a.mp4", only_the_sides_show)
    label = cvtool.track(video, box=(50, 0, 354, 270))
    assert (label["camera_move"], label["camera_turn"]) == ("none", "none")


def test_an_object_that_leaves_has_no_distance(tmp_path):
    video = film(tmp_path / "a.mp4", lambda s: {"board": (9 * s, 7)})
    label = cvtool.track(video, box=board_box(0, 7))
    assert (label["distance"], label["track"][-1]["continues"]) == (None, False)
    assert "lost" in label["reasons"]["distance"]


def test_masks_are_written_for_every_frame(tmp_path):
    cvtool.track(film(tmp_path / "a.mp4", approach), name="red", masks=tmp_path / "masks")
    files = sorted((tmp_path / "masks").iterdir())
    assert [file.name for file in files] == [f"{n:05d}.png" for n in range(FRAMES)]
    x, y, width, height = cv2.boundingRect(cv2.imread(str(files[0]), 0))
    assert box_overlap((x, y, x + width, y + height), board_box(0.8, 8)) > 0.85
