"""Any number of tiny labelled inputs. Each function returns the flags that build them."""

import numpy as np

from tests.dsi.footage import write_video
from tests.seg.fakes import photo, save, stripes, write


def clips(folder, count):
    moves = ("forward", "backward", "left", "right", "up", "down", "none")
    draw, rows = np.random.default_rng(0), ["video,camera_move,camera_turn,zoom"]
    for number in range(count):
        frames = [photo((number, frame), (16, 128)) for frame in range(2)]
        write_video(folder / f"clips/{number}.mp4", frames, options={"preset": "ultrafast"})
        rows.append(f"{number}.mp4,{draw.choice(moves)},none,{draw.choice(('in', 'out', ''))}")
    write(folder / "labels.csv", "\n".join(rows))
    return "--source folder=clips --labels labels.csv"


def places(folder, count):
    """In CVUSA's layout, with one building boxed in both views."""
    draw = np.random.default_rng(0)
    rows = ["image,kind,roof,facade_color,satellite_box,street_box"]
    for number in range(1, count + 1):
        save(folder / f"cvusa/bingmap/{number:07}.jpg", photo((number, 0), (97, 97)))
        save(folder / f"cvusa/streetview/{number:07}.jpg", photo((number, 1), (352, 64)))
        bearing = draw.uniform(-150, 150)
        x, y = 48 + 30 * np.sin(np.radians(bearing)), 48 - 30 * np.cos(np.radians(bearing))
        column = 176 + bearing / 360 * 352
        boxes = ([x - 8, y - 8, x + 8, y + 8], [column - 16, 12, column + 16, 40])
        words = (draw.choice(("flat", "pitched")), draw.choice(("light", "dark", "red")))
        cells = (" ".join(f"{edge:.0f}" for edge in box) for box in boxes)
        rows.append(",".join([f"{number:07}.jpg", "building", *words, *cells]))
    write(folder / "labels.csv", "\n".join(rows))
    return "--source cvusa=cvusa --labels labels.csv --crops 0 --metres-per-pixel 0.7"


def scenes(folder, count):
    draw = np.random.default_rng(0)
    write(folder / "own/classes.txt", "\n".join(f"class {number}" for number in range(13)))
    for number in range(count):
        save(folder / f"own/test/images/{number}.png", photo((number, 0)))
        save(folder / f"own/test/ir/{number}.png", photo((number, 1))[..., 0])
        save(folder / f"own/test/masks/{number}.png", stripes(draw.integers(0, 13, 4)))
    return "--source folder=own"
