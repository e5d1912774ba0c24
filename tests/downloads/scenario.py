"""A small `cvtool fetch` to kill, in the shape of tests/faults/scenarios.py.

The command must run with `ENV`, which makes `out` the data folder.
"""

from functools import cache

import yaml

from tests.downloads.server import Server, noise, sha256, tarred, zipped

ENV = {"CVTOOL_DATA": "out", "CVTOOL_MANIFEST": "", "no_proxy": "*"}


@cache
def _server():
    """It lasts as long as this process, and is slow enough for a kill to find a download open."""
    server = Server()
    server.seconds_a_piece = 0.005
    return server


def fetch(folder):
    put = _server().put
    images = zipped({f"images/{n}.png": noise(40_000, n) for n in range(4)})
    clips = [
        put(f"{name}.tar.gz", tarred({f"{name}/{n}.mp4": noise(60_000, (name, n)) for n in (0, 1)}))
        for name in ("ski", "row")
    ]
    files = [
        {"url": put("images.zip", images), "sha256": sha256(images)},
        {"url": put("weights.bin", noise(150_000))},
        {"url": put("list.txt", "\n".join(clips)), "is_list": True, "into": "val"},
    ]
    inner = zipped({"tiles.zip": zipped({"1.tif": noise(50_000, "tile")})})
    nested = {"files": put("town.zip", inner), "nested": True}
    sources = {"out": {"files": files}, "town": nested}
    (folder / "data_manifest.yaml").write_text(yaml.safe_dump({"sources": sources}))
    # With `out` among its words, no --out is added to them.
    return "fetch out town"
