"""Pre-labels from the tracker's labels, and the order of the queue."""

import shutil

import pytest

from tests.annotation.desk import (
    ANN,
    CAMERA,
    OBJECT,
    Desk,
    add_label,
    boxed,
    build,
    item,
    ticks,
    trim,
)

TRACK = [{"frame": 0, "box": [20, 96, 70, 336]}, {"frame": 29, "box": [20, 96, 70, 336]}]
KEEP = ticks(keep="keep")


def track(desk, video="a.mp4", sure=0.9, found="found", revision=1):
    facts = CAMERA | {"camera_move": "forward-left", "camera_azimuth": -40, "steady": True}
    confidence = {"camera_move": sure, "camera_turn": 0.95}
    add_label(
        desk.root,
        video,
        revision=revision,
        facts=facts,
        confidence=confidence,
        proposed_trim=[4, 19],
    )
    its = {"object_id": found, "track": TRACK, "facts": {"distance": "closer"}}
    add_label(desk.root, video, revision=revision, **its)


def shown(desk, task):
    items = desk.project.prefilled(task)
    return {i["from_name"]: i["value"]["choices"] for i in items if i["type"] == "choices"}


@pytest.mark.parametrize("project", ["select", "motion"])
def test_the_least_confident_come_first(desk, project):
    track(desk, "a.mp4", sure=0.9)
    track(desk, "c.mp4", sure=0.4)
    tasks = desk.tasks(project, select=project == "select")
    assert [task.video for task in tasks if task.sheet != "object"] == ["b.mp4", "c.mp4", "a.mp4"]


def test_an_accepted_prelabel_gives_the_trackers_trim_and_box(desk):
    track(desk)
    task = desk.task("select")
    name = item("name_1", "textarea", text=["the car"])
    desk.answer(task, ANN, [*desk.project.prefilled(task), name])
    dataset = desk.rebuild()
    assert (dataset.assets[0].first_frame, dataset.assets[0].last_frame) == (4, 19)
    (label,) = (label for label in dataset.labels if label.voters)
    assert (label.object_id, [list(key.box) for key in label.track]) == (
        "found",
        [key["box"] for key in TRACK],
    )


def test_motion_is_prefilled_for_the_camera_and_for_the_boxed_object(desk):
    desk.answer(desk.task("select"), ANN, KEEP + trim(1, 30) + boxed("the car", x=12))
    desk.rebuild()
    track(desk, found="found-later", revision=9)
    assert shown(desk, desk.task("motion", sheet="camera"))["camera_move"] == ["forward", "left"]
    assert shown(desk, desk.task("motion", sheet="object")) == {"distance": ["closer"]}


def test_an_object_that_select_did_not_keep_is_asked_of_nobody(desk):
    track(desk)
    assert "distance" in {item.task for item in build(desk.root).items}
    desk.answer(desk.task("select"), ANN, KEEP + boxed("the dog", x=70))
    dataset = desk.rebuild()
    assert ({item.task for item in dataset.items}, dataset.review) == ({"camera_motion"}, [])
    assert shown(desk, desk.task("motion", sheet="object")) == {}


def test_without_select_the_trackers_object_is_shown_by_its_box(desk):
    track(desk)
    task = desk.task("motion", sheet="object", select=False)
    assert desk.project.data(task, {})["about"] == "Describe the object in the box"
    desk.answer(task, ANN, ticks(**OBJECT | {"distance": "farther"}))
    assert desk.codes()["a.mp4", "distance"]["std"] == "distance:farther"


def test_an_unaided_task_hides_its_prelabel_but_keeps_it_for_comparison(desk):
    track(desk)
    task = desk.task("select", unaided=1)
    assert (desk.project.prefilled(task), task.proposed["trim"]) == ([], [4, 19])


def test_the_real_trackers_labels_arrive_as_prelabels(tmp_path):
    rendered = build(tmp_path / "rendered", count=1)
    (tmp_path / "videos").mkdir()
    shutil.copy(rendered.root / rendered.assets[0].media["std"].path, tmp_path / "videos/a.mp4")
    build(tmp_path / "set", tmp_path / "videos", track="unlabelled", auto_label=False)
    desk = Desk(tmp_path / "set")
    assert shown(desk, desk.task("select")) == {"keep": ["keep"]}
    task = desk.task("motion", sheet="camera", select=False)
    assert shown(desk, task)["camera_turn"] == rendered.labels[0].facts["camera_turn"].split("-")
    assert 0 < task.confidence < 1
