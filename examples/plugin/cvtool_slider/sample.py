"""Draws two takes of a wall, with their logs: python -m cvtool_slider.sample FOLDER"""

import json
import sys
from pathlib import Path

import av
import cv2
import numpy as np

WIDTH, HEIGHT, FRAMES = 192, 64, 12


def draw_take(path: Path, start_mm: int, end_mm: int) -> None:
    """The wall is 1 mm to a pixel, so the camera's place on the rail is its window's left edge."""
    blotches = np.random.default_rng(start_mm).integers(0, 256, (16, 80, 3), np.uint8)
    wall = cv2.resize(blotches, (320, HEIGHT), interpolation=cv2.INTER_NEAREST)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 4, width=WIDTH, height=HEIGHT)
        for left in np.linspace(start_mm, end_mm, FRAMES, dtype=int):
            frame = av.VideoFrame.from_ndarray(wall[:, left : left + WIDTH].copy(), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    path.with_suffix(".json").write_text(json.dumps({"start_mm": start_mm, "end_mm": end_mm}))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    draw_take(folder / "outward.mp4", 0, 66)
    draw_take(folder / "return.mp4", 100, 34)
