"""Small videos whose frames say which they are, and poses from hand arithmetic."""

import math
from collections import defaultdict
from fractions import Fraction

import av
import numpy as np

import cvtool

BITS = 10
SHOT_COLOURS = [(200, 40, 40), (30, 160, 220), (40, 50, 20), (240, 230, 120)]


def numbered(index, shot=0, size=(48, 96)):
    """The number in binary along the top, and a white mark in the bottom left corner."""
    height, width = size
    image = np.full((height, width, 3), SHOT_COLOURS[shot % 4], np.uint8)
    for bit in range(BITS):
        columns = slice(bit * width // BITS, (bit + 1) * width // BITS)
        image[: height // 8, columns] = 255 * (index >> bit & 1)
    image[-height // 4 :, : width // 8] = 255
    return image


def number_of(image):
    height, width = image.shape[:2]
    centres = [int((bit + 0.5) * width / BITS) for bit in range(BITS)]
    return sum(int(image[height // 16, x].mean() > 128) << bit for bit, x in enumerate(centres))


def shot_of(image):
    middle = image[image.shape[0] // 2, image.shape[1] // 2].astype(int)
    return int(np.abs(np.array(SHOT_COLOURS) - middle).sum(axis=1).argmin())


def write_video(
    path, frames=30, rate=10, *, times=None, codec="libx264", options=None, muxing=None
):
    """`frames` is a count or a list of images; `times` are their seconds, if not even."""
    images = [numbered(i) for i in range(frames)] if isinstance(frames, int) else frames
    path.parent.mkdir(parents=True, exist_ok=True)
    tick = Fraction(1, 1000) if times else 1 / Fraction(rate)
    with av.open(f"file:{path}", "w", container_options=muxing or {}) as container:
        stream = container.add_stream(codec, rate, options or {"crf": "12"})
        stream.height, stream.width = images[0].shape[:2]
        stream.codec_context.time_base = tick
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = round(times[index] * 1000) if times else index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def tiny_video(path, mark=0):
    """As cheap to standardize as a video can be, for tests that are not about pixels."""
    return write_video(path, [numbered(mark + i, size=(64, 16)) for i in range(4)])


def read_video(path):
    with av.open(f"file:{path}") as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def numbers_in(dataset, asset, variant="std"):
    frames = read_video(dataset.root / asset.media[variant].path)
    return [number_of(frame[:, ::-1] if "hflip" in variant else frame) for frame in frames]


def build(out, **recipe):
    summary = cvtool.build("dsi", out=out, **recipe)
    dataset = cvtool.load(out)
    assert summary.counts["items"] == len(dataset.items)
    return dataset


def right_codes(items):
    """By input, task and variant, the code of the right option."""
    codes = defaultdict(dict)
    for item in items:
        codes[item.input, item.task][item.variant] = item.option_values["ABCD".index(item.answer)]
    return dict(codes)


def yaw_matrix(degrees):
    """A turn to the right, in OpenCV's axes: forward (z) swings towards right (x)."""
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[c, 0, s], [0, 1, 0], [-s, 0, c]])


def left_turn(count, radius=10.0):
    """Camera-to-world matrices of a car that drives a quarter circle to its left."""
    poses = []
    for angle in np.linspace(0, 90, count):
        pose = np.eye(4)
        pose[:3, :3] = yaw_matrix(-angle)
        a = math.radians(angle)
        pose[:3, 3] = radius * (math.cos(a) - 1), 0, radius * math.sin(a)
        poses.append(pose)
    return poses


# The answers for that car, as the design works them out.
LEFT_TURN = {
    "std": "move:forward-left+turn:left",
    "hflip": "move:forward-right+turn:right",
    "reverse": "move:backward-left+turn:right",
    "reverse_hflip": "move:backward-right+turn:left",
}
