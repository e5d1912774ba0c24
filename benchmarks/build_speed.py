"""Time and memory of `cvtool build dsi`, on two workers."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import psutil

from cvtool.media.encode import X264_OPTIONS


def measure(*arguments: str | Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds, and the peak resident megabytes of the largest process."""
    before, started = os.times(), time.perf_counter()
    command = [sys.executable, "-m", "cvtool", "build", "dsi", "--jobs", "2", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, *(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            pass
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    after = os.times()
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return time.perf_counter() - started, cpu, peak / 1e6


def encoding_floor(clip: Path) -> float:
    """CPU seconds to encode the clip's frames four times, and do nothing else."""
    with av.open(clip) as container:
        pictures = [frame.to_ndarray() for frame in container.decode(video=0)]
    started = time.process_time()
    for _ in range(4):
        codec = av.CodecContext.create("libx264", "w")
        codec.height, codec.width = pictures[0].shape[0] * 2 // 3, pictures[0].shape[1]
        codec.pix_fmt, codec.time_base = "yuv420p", Fraction(1, 20)
        codec.options, codec.thread_count = dict(X264_OPTIONS), 1
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="yuv420p")
            frame.pts = index
            codec.encode(frame)
        codec.encode(None)
    return time.process_time() - started


def default_build(folder: Path) -> None:
    wall, cpu, peak = measure("--out", folder / "default")
    clips = sorted((folder / "default/media/std").iterdir())
    floor = np.mean([encoding_floor(clip) for clip in clips[::4]]) * len(clips)
    print(f"default build, {len(clips)} clips: {wall:.0f} s, {cpu:.0f} CPU s, {peak:.0f} MB")
    print(f"  against encoding alone ({floor:.0f} CPU s): {cpu / floor:.2f} times")
    again = measure("--out", folder / "default")[0]
    print(f"  rebuild with no change: {again:.1f} s, {wall / again:.0f} times quicker")


def write_pan(path: Path, minutes: int, rate: int = 10) -> None:
    """One unbroken 640x360 shot."""
    blocks = np.random.default_rng(0).integers(60, 200, (9, 16, 3), np.uint8)
    picture = blocks.repeat(40, axis=0).repeat(40, axis=1)
    path.parent.mkdir()
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast"})
        stream.width, stream.height = 640, 360
        for index in range(minutes * 60 * rate):
            frame = av.VideoFrame.from_ndarray(np.roll(picture, index, axis=1), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def memory(folder: Path) -> None:
    (folder / "labels.csv").write_text("video,camera_turn\npan.mp4,left\n")
    for minutes in (1, 10):
        write_pan(folder / f"{minutes}/pan.mp4", minutes)
    for name, labels in (
        ("unlabelled", []),
        ("labelled whole", ["--labels", folder / "labels.csv"]),
    ):
        short, long = (
            measure("--source", f"folder={folder / m}", *labels, "--out", folder / f"{name}{m}")[2]
            for m in ("1", "10")
        )
        print(
            f"{name}: {short:.0f} MB for 1 minute, {long:.0f} MB for 10: {long / short:.2f} times"
        )


if __name__ == "__main__":
    parts = {"default": default_build, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="default, memory, or both")
    for part in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
