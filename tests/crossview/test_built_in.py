"""The built-in towns, checked against their own pictures."""

import json
import math
import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
from PIL import Image

import cvtool
from cvtool.builders.crossview.world.built_in import RenderedTown, world_of
from cvtool.builders.crossview.world.town import Town
from cvtool.schemas.crossview.records import StreetView
from tests.crossview.places import scenes
from tests.support import read_jsonl, run_cvtool

CATEGORIES = {
    *("roof_form", "distance_to_camera", "building_footprint_area", "building_connection"),
    *("visibility", "vegetation", "location", "height", "facade", "roof", "symmetry"),
    *("facade_color", "ground_material", "vegetation_sector", "relative_position"),
    *("occlusion_binary", "height_comparison"),
}


@pytest.fixture(scope="module")
def items(towns):
    return read_jsonl(towns / "items.jsonl")


def meaning(item):
    return item["option_values"]["ABCD".index(item["answer"])]


def test_every_task_and_category_is_asked(items):
    assert {item["category"] for item in items if item["task"] in ("g2s", "s2g")} == CATEGORIES
    assert {(i["category"], i["tags"]["level"]) for i in items if i["task"] == "grounding"} == {
        (way, level) for way in ("ground_to_satellite", "satellite_to_ground") for level in "34"
    }
    assert {"view_arrow", "view_image", "view_pose"} <= {item["task"] for item in items}
    assert {item["origin"] for item in items} == {"pose"}


def test_each_option_is_right_as_often_as_chance_gives(items):
    surplus = Counter()
    for item in (item for item in items if item["task"] in ("g2s", "s2g")):
        for code in item["option_values"]:
            surplus[item["category"], code] += (code == meaning(item)) - 1 / len(item["options"])
    assert max(map(abs, surplus.values())) < 1e-9


def test_the_mirrored_variant(towns, items):
    groups = defaultdict(dict)
    for item in items:
        groups[item["group"]][item["variant"]] = item
    swapped = 0
    for group in groups.values():
        plain, mirrored = group["std"], group["hflip"]
        if plain["task"] in ("g2s", "s2g"):
            other = {"left": "right", "right": "left"}.get(meaning(plain), meaning(plain))
            assert meaning(mirrored) == other
            swapped += other != meaning(plain)
        elif plain["task"] == "grounding":
            (left, top, right, bottom), width = plain["answer"], plain["facts"]["size"][0]
            assert mirrored["answer"] == pytest.approx([width - right, top, width - left, bottom])
        if plain["category"] == "vegetation":
            assert ("to the west" in plain["question"]) == ("to the east" in mirrored["question"])
        if plain["task"] == "view_pose":
            for paths in zip(plain["media"], mirrored["media"], strict=True):
                one, other = (np.array(Image.open(towns / path), float) for path in paths)
                assert np.abs(one - other[:, ::-1]).mean() < 2
    assert swapped


def extent(mask):
    rows, columns = np.nonzero(mask)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_rendered_masks_confirm_the_boxes_and_the_occlusions(towns, items):
    pairs = {pair["id"]: pair for pair in read_jsonl(towns / "assets.jsonl")}
    worlds = {RenderedTown(0, n).name: world_of(RenderedTown(0, n).town()) for n in range(6)}
    labels, checked = scenes(towns), Counter()
    for item in (item for item in items if item["variant"] == "std"):
        is_box = item["task"] == "grounding"
        if not is_box and item["facts"]["asks"] != "occlusion":
            continue
        pair, world = pairs[item["asset"]], worlds[item["input"]]
        index = [thing.id for thing in world.things].index(item["facts"]["things"][0]["id"])
        camera = labels[pair["id"]]["camera"]
        eye = (camera["x"] * world.scale, -camera["y"] * world.scale)
        if item["category"] == "ground_to_satellite":
            owners = world.from_above().owners
        else:
            owners = world.from_street(eye, camera["heading"], StreetView(**pair["street"])).owners
        if is_box:
            assert item["answer"] == pytest.approx(extent(owners == index), abs=2)
        else:
            # Along the horizon, between the bearings of its corners.
            corners = np.array(item["facts"]["things"][0]["footprint"]) - (camera["x"], camera["y"])
            facing = np.exp(-1j * math.radians(camera["heading"]))
            turns = np.unwrap(np.angle((1j * corners[:, 0] - corners[:, 1]) * facing))
            if pair["street"]["projection"] == "perspective":
                columns = 256 + np.tan(turns) * 256 / math.tan(math.radians(40))
            else:
                columns = 616 + turns * 1232 / math.tau
            span = np.arange(round(columns.min()), round(columns.max())) % owners.shape[1]
            seen = [world.things[n] for n in owners[len(owners) // 2, span] if n not in (index, -1)]
            hidden = sum(thing.kind in ("building", "link") for thing in seen) / len(span)
            assert (hidden >= 0.5) == (meaning(item) == "occluded")
        checked[item["category"]] += 1
    assert len(checked) == 4


def test_every_plant_has_a_valid_outline():
    towns = (Town(np.random.default_rng(seed)) for seed in range(12))
    plants = [plant for town in towns for kind in town.plants.values() for plant in kind]
    assert len(plants) > 100 and all(plant.is_valid for plant in plants)


def test_wrong_viewpoints_are_really_different(items):
    asked = [item for item in items if item["task"] in ("view_arrow", "view_image")]
    assert asked
    for item in asked:
        views, camera = item["facts"]["viewpoints"], item["facts"]["camera"]
        for letter, view in zip("ABCD", views, strict=False):
            step = math.hypot(view["x"] - camera["x"], view["y"] - camera["y"])
            turn = abs(math.remainder(view["heading"] - camera["heading"], 360))
            assert (step, turn) == (0, 0) if letter == item["answer"] else step > 120 or turn >= 45


def test_a_rebuild_stores_nothing_and_restores_what_is_lost(towns, tmp_path):
    out = shutil.copytree(towns, tmp_path / "moved")
    summary = json.loads(run_cvtool("build", "crossview", "--out", out, "--json").stdout)
    assert summary["counts"]["stored"] == 0
    next((out / "media").glob("*/street-*.jpg")).unlink()
    assert cvtool.build("crossview", out=out, jobs=1).counts["stored"] == 1
    for name in ("items.jsonl", "assets.jsonl", "labels.jsonl"):
        assert (out / name).read_bytes() == (towns / name).read_bytes()


def test_a_template_of_ones_own(towns, tmp_path):
    out = shutil.copytree(towns, tmp_path / "set")
    (tmp_path / "own.yaml").write_text(
        "- id: sym\n  asks: symmetry\n  questions: Ist es symmetrisch?\n"
        "  options: {symmetric: Ja, asymmetric: Nein}\n"
    )
    cvtool.build("crossview", out=out, templates=[tmp_path / "own.yaml"], jobs=1)
    own = [item for item in read_jsonl(out / "items.jsonl") if item["category"] == "sym"]
    assert {(meaning(i), i["options"]["AB".index(i["answer"])]) for i in own} == {
        ("symmetric", "Ja"),
        ("asymmetric", "Nein"),
    }
