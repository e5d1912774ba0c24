"""The example plug-in, really installed, and used through the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from cvtool.errors import CvtoolError
from cvtool.registry import Registry
from tests.support import read_jsonl, run_cvtool

REPOSITORY = Path(__file__).parents[2]


def test_the_example_adds_a_source_a_template_a_model_and_a_format(tmp_path):
    site = tmp_path / "site"
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", site]
    offline = ["--no-deps", "--no-build-isolation", "--offline", "--no-cache", "--no-config"]
    subprocess.run([*install, *offline, REPOSITORY / "examples/plugin"], check=True)
    env = {"PYTHONPATH": f"{site}{os.pathsep}{REPOSITORY}", "CVTOOL_DATA": str(tmp_path / "data")}

    def run(words):
        return json.loads(run_cvtool(*words.split(), "--json", cwd=tmp_path, env=env).stdout)

    draw = [sys.executable, "-m", "cvtool_slider.sample", "takes"]
    subprocess.run(draw, cwd=tmp_path, env=os.environ | env, check=True)
    (tmp_path / "takes/unlogged.mp4").touch()
    run("fetch slider --from takes")
    run("build dsi --source slider --jobs 2")
    assert [entry["input"] for entry in read_jsonl(tmp_path / "out/skipped.jsonl")] == [
        "unlogged.mp4"
    ]
    items = [
        item for item in read_jsonl(tmp_path / "out/items.jsonl") if item["category"] == "slider"
    ]
    said = {(i["input"], i["variant"]): i["options"]["AB".index(i["answer"])] for i in items}
    sides = {"std": "right", "hflip": "left", "reverse": "left", "reverse_hflip": "right"}
    for variant, side in sides.items():
        assert said["outward.mp4", variant] == f"To its {side}" != said["return.mp4", variant]

    # It reads the pixels, and the answers came from the logs.
    accuracy = run("eval out --model drift --category slider --no-report")["metrics"]["accuracy"]
    assert (accuracy["value"], accuracy["n"]) == (1, 8)

    assert run("export out --format chat --out chat")["sources"]["slider"]["licence"] == "CC0 1.0"
    lines = {line["id"]: line for line in read_jsonl(tmp_path / "chat/chat.jsonl")}
    for item in items:
        assert lines[item["id"]]["messages"][1]["content"] == item["answer"]
        assert (tmp_path / "chat" / lines[item["id"]]["media"][0]).is_file()


def test_a_plug_in_that_is_broken_or_shadowed_is_named(tmp_path, monkeypatch, caplog):
    (tmp_path / "faulty-1.dist-info").mkdir()
    (tmp_path / "faulty-1.dist-info/METADATA").write_text("Name: faulty\nVersion: 1\n")
    entries = "[cvtool.things]\nbroken = no_such_module:thing\nown = math:e\n"
    (tmp_path / "faulty-1.dist-info/entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    things = Registry("thing", "cvtool.things", {"own": "math:inf"})
    assert things.get("own") == float("inf") and "math:e is not used" in caplog.text
    with pytest.raises(CvtoolError, match=r"'broken' .no_such_module:thing. cannot be loaded"):
        things.get("broken")
