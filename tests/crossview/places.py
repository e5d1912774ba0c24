"""Places laid out by hand, on a 200 m tile of one metre a pixel, and files that hold them."""

import json

import numpy as np
import rasterio
from PIL import Image
from rasterio.transform import from_origin

from cvtool.schemas.crossview.ground import Ground
from cvtool.schemas.crossview.records import (
    Camera,
    Pair,
    SatelliteView,
    Scene,
    StreetView,
    Thing,
)
from tests.support import read_jsonl

PANORAMA = StreetView(width=1232, height=224, projection="panorama", fov=360)
PHOTO = StreetView(width=400, height=300, projection="perspective", fov=90)


def block(name, west, south, east, north, **more):
    """In metres east and north of the tile's centre."""
    return outline(name, [(west, south), (east, south), (east, north), (west, north)], **more)


def outline(name, corners, **more):
    ring = [(100 + east, 100 - north) for east, north in corners]
    xs, ys = zip(*ring, strict=True)
    box = (min(xs), min(ys), max(xs), max(ys))
    return Thing(id=name, footprint=ring, satellite_box=box, **more)


def ground(*things, street=PANORAMA, heading=0, **errors):
    pair = Pair(
        id="pair",
        source="test",
        input="street.jpg",
        input_sha256="0",
        place="place",
        split="test",
        media={},
        satellite=SatelliteView(width=200, height=200, metres_per_pixel=1),
        street=street,
    )
    camera = Camera(x=100, y=100, heading=heading, **errors)
    return Ground(pair, Scene(camera=camera, things=list(things), complete=True))


def noise(path, size, seed=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = np.random.default_rng(seed).integers(0, 255, (4, 8, 3), np.uint8)
    Image.fromarray(cells).resize(size, Image.Resampling.BILINEAR).save(path, **options)
    return path


# In UTM zone 31 north, on its central meridian, where grid north is true north.
CRS, WEST, NORTH, SIDE = "EPSG:32631", 499_950, 5_000_100, 100
# West, south, east and north, in metres from the raster's south-west corner.
HOUSES = [(10, 70, 30, 85), (60, 72, 70, 82), (70, 72, 85, 82), (15, 15, 27, 27), (65, 12, 90, 30)]


def write_raster(path, crs=CRS, dtype="uint8", bands=3, scale=1, **options):
    """Houses are bright on dark ground, at half a metre a pixel."""
    pixels = np.full((bands, 200, 200), 40, np.float64)
    for west, south, east, north in HOUSES:
        pixels[:, 200 - 2 * north : 200 - 2 * south, 2 * west : 2 * east] = 220
    path.parent.mkdir(parents=True, exist_ok=True)
    profile = {"driver": "GTiff", "width": 200, "height": 200, "count": bands, "dtype": dtype}
    profile |= {"crs": crs, "transform": from_origin(WEST, NORTH, 0.5, 0.5), **options}
    with rasterio.open(path, "w", **profile) as file:
        file.write((pixels * scale).astype(dtype))
    return path


def rings():
    x, y = WEST, NORTH - SIDE
    return [
        [(x + w, y + s), (x + e, y + s), (x + e, y + n), (x + w, y + n), (x + w, y + s)]
        for w, s, e, n in HOUSES
    ]


def write_footprints(path, polygons=None, crs=CRS, properties=()):
    fields = [*properties, *[{}] * 99]
    features = [
        {"type": "Feature", "properties": p, "geometry": {"type": "Polygon", "coordinates": [r]}}
        for r, p in zip(polygons or rings(), fields, strict=False)
    ]
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    path.write_text(json.dumps({"type": "FeatureCollection", **named, "features": features}))
    return path


def reasons(out):
    return "\n".join(f"{s['input']}: {s['reason']}" for s in read_jsonl(out / "skipped.jsonl"))


def scenes(out):
    """By pair, the facts of its last label."""
    return {label["asset"]: label["facts"] for label in read_jsonl(out / "labels.jsonl")}
