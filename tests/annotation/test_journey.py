"""Every project type in the real server and a real browser, from raw clips to a scored test.

The answers are scripted, so they are model-labelled, and are stored as such.
"""

import json
import shutil
from fractions import Fraction

import pytest

from cvtool.annotation.pull import pull
from cvtool.annotation.push import push
from cvtool.annotation.status import status
from tests.annotation.browser import Annotator
from tests.annotation.desk import ANN, BOB, CAMERA, CAT, OBJECT, add_label, build
from tests.annotation.server import DISC, SQUARE, one_server
from tests.dsi.footage import LEFT_TURN, numbered, numbers_in, right_codes, write_video
from tests.support import read_jsonl, run_cvtool, unavailable

pytestmark = one_server

NAME = 'the <b>red</b> "car" & $video'
# Upright on frame 0, then turned from 170 degrees to -170 about a centre that stays put.
TRACK = [
    {"frame": 0, "box": [64, 96, 192, 192]},
    {"frame": 10, "box": [128, 144, 256, 240]},
    {"frame": 20, "box": [256, 192, 384, 288], "angle": 170},
    {"frame": 30, "box": [256, 192, 384, 288], "angle": -170},
]


@pytest.fixture
def root(team, tmp_path):
    """Two clips at a rate that is not the assumed 24, in a folder that the server can see."""
    for shot, name in enumerate(("drive", "tracked")):
        frames = [numbered(index, shot, (120, 160)) for index in range(48)]
        write_video(tmp_path / "videos" / f"{name}.mp4", frames, Fraction(30000, 1001))
    root = team.root / ".cache" / "journey"
    build(root, tmp_path / "videos")
    add_label(root, "tracked.mp4", facts={"steady": True}, proposed_trim=[2, 40])
    add_label(root, "tracked.mp4", object_id="found", track=TRACK)
    yield root
    shutil.rmtree(root)


def pushed(root, project, **options):
    result = push(root, project=[project], **options)
    assert (result["problems"], result["uploaded"]) == ([], 0)
    return {entry["sheet"]: entry for entry in result["projects"]}


def pulled(root):
    assert pull(root)["problems"] == []
    return build(root)


def test_from_raw_clips_to_a_scored_test(root, team, browser):
    ann, bob, cat = (Annotator(browser, team, address) for address in (ANN, BOB, CAT))
    push(root, project=["select"], overlap=2, unaided=0, checks=0, repeats=0)
    pull(root, model_account=[ANN, BOB, CAT])

    select(root, ann, bob)
    label_motion(root, ann, bob)
    review(root, ann)
    take_the_test(root, cat)

    report = status(root)
    assert report["tasks"] == report["done"] + 9  # three forms of three questions are untaken
    assert report["agreement"]["select/keep"] == {"alpha": 1, "tasks": 2}
    assert [report["annotators"][who]["tasks"] for who in (ANN, BOB, CAT)] == [9, 5, 3]
    assert all(person["seconds_per_task"] > 0 for person in report["annotators"].values())
    assert {label["origin"] for label in read_jsonl(root / "labels.jsonl")} == {"model"}
    assert {item["origin"] for item in read_jsonl(root / "items.jsonl")} == {"model"}
    requested = {url for person in (ann, bob, cat) for url in person.requested}
    assert [
        url for url in requested if not url.startswith((team.url, "data:", "blob:", "about:"))
    ] == []


def select(root, ann, bob):
    project = pushed(root, "select")["clips"]
    for person, shift in ((ann, -4), (bob, 4)):
        seen = []
        for task in person.queue(root, project, 2):
            seen.append(task.video)
            person.assert_fits()
            if task.video == "tracked.mp4":
                check_the_prelabel(person)
                person.press("2")
                continue
            person.press("1")
            person.go_to(6)
            person.wait_for_number(5)
            person.mark_this_frame("t")
            person.take_label("q")
            person.drag((100 + shift, 120), (260 + shift, 320))
            person.go_to(41)
            person.wait_for_number(40)
            person.drag((180, 220), (380, 260))
            person.page.keyboard.press("Escape")
            person.mark_this_frame("y")
            person.name(1, NAME)
        assert person is bob or seen == ["drive.mp4", "tracked.mp4"]  # least confident first

    dataset = pulled(root)
    (clip,) = dataset.assets
    assert numbers_in(dataset, clip) == list(range(5, 41))
    assert numbers_in(dataset, clip, "reverse_hflip") == list(range(40, 4, -1))
    assert [(s.input, s.kind) for s in dataset.skipped] == [("tracked.mp4", "rejected")]
    (label,) = (label for label in dataset.labels if label.voters and label.track)
    assert (label.facts, label.voters) == ({"object": NAME}, [ANN, BOB])
    assert {key.frame: key.box for key in label.track} == {
        5: pytest.approx((100, 120, 260, 320), abs=1),
        40: pytest.approx((300, 160, 460, 360), abs=1),
    }


def check_the_prelabel(person):
    marks = {
        item["value"]["timelinelabels"][0]: item["value"]["ranges"]
        for item in person.result()
        if item["from_name"] == "trim"
    }
    assert marks == {
        "first frame": [{"start": 3, "end": 3}],
        "last frame": [{"start": 41, "end": 41}],
    }
    assert person.ticked() == {"keep": "keep"}
    shape = """frame => Htx.annotationStore.selected.regions
        .find(region => region.type == 'videorectangleregion').getShape(frame)"""
    halfway = {"x": 15, "y": 25, "width": 20, "height": 20, "rotation": 0}
    assert person.page.evaluate(shape, 6) == pytest.approx(halfway)
    assert abs(person.page.evaluate(shape, 26)["rotation"]) == pytest.approx(180)


def label_motion(root, ann, bob):
    projects = pushed(root, "motion", overlap=2)
    for person, distance in ((ann, "closer"), (bob, "farther")):
        for _ in person.queue(root, projects["camera"], 1):
            person.assert_fits()
            person.press("34wazj")
            turning = {"camera_move": "forward-left", "camera_turn": "left"}
            assert person.ticked() == CAMERA | turning
        for _ in person.queue(root, projects["object"], 1):
            person.assert_fits()
            assert person.page.get_by_text(f"Describe {NAME}").is_visible()
            person.tick(**OBJECT | {"distance": distance})
    waiting = {review.template: review.kind for review in pulled(root).review}
    assert waiting == {"camera_motion": "needs_reversed_label", "distance": "disputed"}

    projects = pushed(root, "motion")
    assert (projects["camera"]["created"], projects["object"]["created"]) == (1, 0)
    for person in (ann, bob):
        for _ in person.queue(root, projects["camera"], 1):
            person.wait_for_number(40)
            assert person.ticked()["camera_turn"] == "right"
            person.tick(camera_move="backward-left")
    codes = right_codes(pulled(root).items)
    assert codes["drive.mp4", "camera_motion"] == LEFT_TURN
    assert codes["drive.mp4", "object_motion"]["reverse"] == "move:backward"
    assert ("drive.mp4", "distance") not in codes


def review(root, person):
    for task in person.queue(root, pushed(root, "review", review="all")["questions"], 4):
        assert person.page.locator(".cv-clips video").count() == 4
        asks = task.details["task"]
        if asks == "object_motion":
            assert NAME in person.page.inner_text(".cv-form")
            person.press("c35i")
            # It now turns, so the form insists on the reversed clip.
            person.page.click("button[name=submit]")
            person.page.get_by_text("Answer: In the reversed clip").wait_for()
            person.page.get_by_role("button", name="OK").click()
            person.page.get_by_text("Answer: In the reversed clip").wait_for(state="hidden")
            person.tick(reversed_object_move="backward-right")
        else:
            person.press({"camera_motion": "a", "orientation": "r", "distance": "c2"}[asks])
        person.assert_fits()

    dataset = pulled(root)
    codes = {task: answers for (_, task), answers in right_codes(dataset.items).items()}
    assert codes == {
        "camera_motion": LEFT_TURN,
        "object_motion": {
            "std": "move:forward-right+turn:right",
            "hflip": "move:forward-left+turn:left",
            "reverse": "move:backward-right+turn:left",
            "reverse_hflip": "move:backward-left+turn:right",
        },
        "distance": {
            "std": "distance:closer",
            "hflip": "distance:closer",
            "reverse": "distance:farther",
            "reverse_hflip": "distance:farther",
        },
    }
    assert dataset.review == []
    assert pushed(root, "review")["questions"]["created"] == 0


def take_the_test(root, person):
    items = {item["id"]: item for item in read_jsonl(root / "items.jsonl")}
    for task in person.queue(root, pushed(root, "test")["form-1"], 3):
        person.assert_fits()
        item = items[task.details["id"]]
        sent = person.page.evaluate("Htx.task.data")
        assert json.loads(sent).keys() == {"clips", "question", "options", "cvtool"}
        assert item["variant"] not in sent
        right = "ABCD".index(item["answer"]) + 1
        person.press("0" if item["task"] == "distance" else str(right))
    assert pull(root)["problems"] == []
    assert not (root / "human-baseline").exists()
    run = root / "model-baseline"
    printed = run_cvtool("eval", run, "--predictions", run, "--out", root / "run", "--json").stdout
    accuracy = json.loads(printed)["metrics"]["accuracy"]
    assert (accuracy["value"], accuracy["n"]) == (pytest.approx(2 / 3), 3)


def test_real_sam_proposes_a_box_and_turns_a_click_into_another(server, browser, monkeypatch):
    if not server.has_sam:
        unavailable("SAM's weights or PyTorch are missing: run `make test-models`")
    monkeypatch.setenv("CVTOOL_STATE_DIR", str(server.state))
    person = Annotator(browser, server, ANN)
    for _ in person.queue(server.root, pushed(server.root, "select", unaided=0)["sam"], 1):
        person.tick(keep="keep")
        person.page.get_by_text("Auto-Annotation").click()
        person.page.click(".lsf-tool_smart")
        person.take_label("s")
        still = person.page.locator(".cv-still .konvajs-content")
        scale = still.bounding_box()["height"] / 480
        still.click(position={"x": 530 * scale, "y": 110 * scale}, delay=100)
        person.page.click("[data-testid=bottombar-accept-suggestions-button]")
        person.name(1, "the red disc")
        person.name(2, "the blue square")
        person.assert_fits()
    assert pull(server.root, model_account=[ANN])["problems"] == []
    labels = [label for label in read_jsonl(server.root / "labels.jsonl") if "track" in label]
    assert {label["facts"]["object"]: label["track"][0]["box"] for label in labels} == {
        "the red disc": pytest.approx(DISC, abs=4),
        "the blue square": pytest.approx(SQUARE, abs=4),
    }
