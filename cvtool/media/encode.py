"""Holds a clip's frames on disk, and encodes its four variants from them."""

import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange

from cvtool.files.atomic import replacing
from cvtool.media.frames import Colour, Pixels, mirrored
from cvtool.schemas.records import Variant, is_mirrored, is_reversed

# Without `cpu-independent`, x264's bytes on AVX-512 depend on what its memory held before.
X264_OPTIONS = {"preset": "veryfast", "crf": "21", "x264-params": "cpu-independent=1"}


class FrameStore:
    """I420 pictures in a nameless temporary file.

    Reversal needs every frame at once; on disk, memory stays flat however long the clip is.
    """

    def __init__(self, width: int, height: int, colour: Colour) -> None:
        self.width = width
        self.height = height
        self.colour = colour
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close)
        self._reading = threading.Lock()

    def append(self, picture: Pixels) -> None:
        self._file.write(np.ascontiguousarray(picture).data)

    def read(self, index: int) -> Pixels:
        picture = np.empty((self.height * 3 // 2, self.width), np.uint8)
        with self._reading:
            self._file.seek(index * picture.size)
            self._file.readinto(picture.data)
        return picture

    def close(self) -> None:
        self._file.close()


def write_variants(
    store: FrameStore,
    order: Sequence[int],
    rate: Fraction,
    paths: Mapping[Variant, Path],
    threads: int = 1,
) -> None:
    def write(variant: Variant) -> None:
        pictures = map(store.read, reversed(order) if is_reversed(variant) else order)
        if is_mirrored(variant):
            pictures = map(mirrored, pictures)
        with replacing(paths[variant]) as scratch:
            _encode(pictures, store, rate, scratch)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(write, paths))


def _encode(pictures: Iterable[Pixels], store: FrameStore, rate: Fraction, path: Path) -> None:
    muxing = {"movflags": "+faststart", "fflags": "+bitexact"}
    with av.open(f"file:{path.absolute()}", "w", "mp4", container_options=muxing) as container:
        stream = container.add_stream("libx264", rate, X264_OPTIONS)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = store.width, store.height, "yuv420p"
        codec.sample_aspect_ratio = Fraction(1)
        codec.color_range = ColorRange.MPEG
        codec.colorspace, codec.color_primaries, codec.color_trc = store.colour
        # x264's bytes depend on its thread count, which must not depend on the machine.
        codec.thread_count = 1
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_numpy_buffer(picture, format="yuv420p")
            frame.pts, frame.time_base = index, 1 / rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
