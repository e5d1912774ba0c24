"""Past a limit, a file is refused by name, within a cap on memory and on processor time."""

import io
import json
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image

import cvtool
from cvtool.errors import InputError
from cvtool.files.text import parse_json, read_yaml
from tests.support import read_jsonl

MIB = 2**20


def text(content):
    return lambda path: path.write_text(content())


def sparse(size, opening=b""):
    def write(path):
        path.write_bytes(opening)
        os.truncate(path, size)

    return write


def picture(kind, side):
    """A picture of 8 by 8, whose header claims this side."""

    def write(path):
        Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), kind)
        data = bytearray(buffer.getvalue())
        if kind == "PNG":
            struct.pack_into(">II", data, 16, side, side)
            struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
        elif kind == "JPEG":
            struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
        else:
            struct.pack_into("<ii", data, 18, side, side)
        path.write_bytes(data)

    return write


def tiff(side, bands=1, block=256):
    def write(path):
        shape = {"width": side, "height": side, "count": bands, "dtype": "uint8"}
        layout = {"tiled": True, "blockxsize": block, "blockysize": block, "sparse_ok": True}
        place = {"transform": rasterio.Affine.scale(2, -2), "compress": "deflate"}
        rasterio.open(path, "w", "GTiff", **shape, **layout, **place).close()

    return write


def array(path):
    np.lib.format.open_memmap(path, "w+", np.uint8, (13_000, 13_000))


def doubling(first, levels):
    steps = (f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))
    return f"a0: &a0 {first}\n{''.join(steps)}"


def run_lengths():
    mask = {"size": [60_000, 60_000], "counts": [0, 60_000**2]}
    return json.dumps([{"file_name": "a.png", "category_id": 1, "segmentation": mask}])


PIXELS, DEEP, LINE = "160 megapixels", "64 levels", "64 MiB"
TEMPLATE = "dsi template", "t.yaml"
# By name: the reader, the file's name, what writes it, and the cause that must be given.
CASES = {
    "png": ("picture", "a.png", picture("PNG", 13_000), PIXELS),
    "vast png": ("mask", "a.png", picture("PNG", 500_000), PIXELS),
    "jpeg": ("raster", "a.jpg", picture("JPEG", 60_000), PIXELS),
    "bmp": ("mask", "a.bmp", picture("BMP", 13_000), PIXELS),
    "street photo": ("geotag", "a.png", picture("PNG", 13_000), PIXELS),
    "npy": ("mask", "a.npy", array, PIXELS),
    "tiff read whole": ("mask", "a.tif", tiff(20_000), PIXELS),
    "tiff's side": ("raster", "a.tif", tiff(200_001, block=2048), "200,000 px"),
    "tiff's bands": ("raster", "a.tif", tiff(1024, bands=5000, block=16), "1.28 GB"),
    "tiff's tile": ("raster", "a.tif", tiff(40_000, block=40_000), "1.28 GB"),
    "run lengths": ("run lengths", "a.json", text(run_lengths), "60000x60000"),
    "text's size": ("dsi labels", "a.csv", sparse(513 * MIB), "512 MiB"),
    "table's line": ("dsi labels", "a.csv", text(lambda: "video\n" + "a," * 33 * MIB), LINE),
    "table's cell": ("predictions", "a.csv", text(lambda: "id\n" + "a" * 17 * MIB), "16,777,216"),
    "table's columns": (
        *("dsi labels", "a.csv"),
        text(lambda: ",".join(["video", *(f"c{n}" for n in range(100_000))])),
        "1,000 columns",
    ),
    "long number": (
        *("dsi labels", "a.csv"),
        text(lambda: "video,camera_yaw\na," + "1" * MIB + "x"),
        "not a number",
    ),
    "list's line": ("cvusa split", "a.csv", text(lambda: "a" * MIB), "4 KiB"),
    "dataset's line": ("items", "items.jsonl", sparse(4096 * MIB, b'{"id": "'), LINE),
    "dataset's nesting": ("items", "items.jsonl", text(lambda: '{"a":' * MIB), "recursion limit"),
    "json's nesting": ("json", "a.json", text(lambda: "[" * MIB), DEEP),
    "json's values": ("json", "a.json", text(lambda: "[" + "[]," * 12 * MIB + "0]"), "10,000,000"),
    "reply's nesting": (
        "predictions",
        "a.jsonl",
        text(lambda: '{"id":' * 500 + "0" + "}" * 500),
        DEEP,
    ),
    "export's nesting": ("export", "a.json", text(lambda: "[" * MIB), DEEP),
    "export's text": ("export", "a.json", text(lambda: '["' + "a" * 66 * MIB), LINE),
    "detectron2's nesting": ("run lengths", "a.json", text(lambda: "[" * MIB), DEEP),
    "yaml's size": (*TEMPLATE, sparse(MIB + 1), "1 MiB"),
    "yaml's nesting": (*TEMPLATE, text(lambda: "[" * 500_000), DEEP),
    "yaml's aliases": (*TEMPLATE, text(lambda: doubling("[x]", 60)), "100,000 values"),
    "yaml's aliased text": (*TEMPLATE, text(lambda: doubling("x" * 200_000, 14)), "characters"),
    "yaml's alias of itself": (*TEMPLATE, text(lambda: "id: &a [*a]"), DEEP),
    "yaml's base 60": (*TEMPLATE, text(lambda: "id: 1" + ":1" * 200_000), "number is too long"),
    "template's text": (
        *TEMPLATE,
        text(lambda: "id: a\nextends: zoom\nquestions: " + "a" * 5001),
        "5,000 characters",
    ),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    folder, cases = tmp_path_factory.mktemp("limits"), {}
    for number, (name, (reader, file, write, _)) in enumerate(CASES.items()):
        (folder / str(number)).mkdir()
        write(path := folder / str(number) / file)
        cases[name] = (reader, str(path))
    (folder / "cases.json").write_text(json.dumps(cases))
    command = [sys.executable, "-m", "tests.robustness.capped", folder]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    for _, path in cases.values():
        Path(path).unlink()
    return json.loads(printed)


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_with_its_cause(outcomes, name, record_property):
    reader, file, _, cause = CASES[name]
    said = outcomes[name]["said"]
    record_property("cpu_seconds", outcomes[name]["seconds"])
    assert said.startswith("refused") and cause in said
    assert file in said or reader == "export"  # Its caller names the file.


def test_nesting_is_allowed_up_to_its_limit(tmp_path):
    def as_yaml(content):
        (tmp_path / "a.yaml").write_text(content)
        return read_yaml(tmp_path / "a.yaml")

    for read in (as_yaml, lambda content: parse_json(content, "a.json")):
        assert json.dumps(read("[" * 64 + "]" * 64)) == "[" * 64 + "]" * 64
        with pytest.raises(InputError, match=DEEP):
            read("[" * 65 + "]" * 65)
    with pytest.raises(InputError, match=DEEP):
        as_yaml(f"- &a {'[' * 40}{']' * 40}\n- {'[' * 40}*a{']' * 40}")
    assert as_yaml("a: &a {x: 1}\nb: {<<: *a, y: 2}")["b"] == {"x": 1, "y": 2}


def test_an_overlong_reply_fails_its_item_and_the_run_goes_on(built, tmp_path):
    (tmp_path / "talker.py").write_text(
        "sizes = iter([10_000_001, 9, 9, 9])\n"
        "def answer(prompt):\n"
        "    return 'A'.rjust(next(sizes))\n"
    )
    scores = cvtool.evaluate(built("dsi"), model="python:talker.py:answer", out="run")
    assert (scores["counts"]["failed"], scores["counts"]["answered"]) == (1, 3)
    errors = [line.get("error") for line in read_jsonl(tmp_path / "run/predictions.jsonl")]
    assert "the reply is over the limit of 10,000,000 characters" in errors
