"""Tells a folder's layout from its files, and opens it."""

import os
from collections import Counter
from pathlib import Path

from cvtool.errors import CvtoolError
from cvtool.eval.benchmark import Benchmark
from cvtool.eval.notes import Notes, some
from cvtool.eval.released import RELEASES
from cvtool.files.atomic import file_sha256
from cvtool.schemas import dataset, seg


def is_seg(path: str | os.PathLike[str]) -> bool:
    """Masks are scored by `cvtool.eval.seg`, and choices by the rest of this package."""
    info = dataset.read_info(Path(path))
    return info is not None and info.benchmark == seg.BENCHMARK


def open_benchmark(path: str | os.PathLike[str], notes: Notes) -> Benchmark:
    root = Path(path)
    if not root.is_dir():
        raise CvtoolError(f"{root}: is not a folder. Give a dataset's folder.")
    if (root / dataset.INFO).exists():
        return _open_built(root, notes)
    for release in RELEASES.values():
        if release.recognises(root):
            return release.read(root, notes)
    layouts = "; ".join(release.layout for release in RELEASES.values())
    raise CvtoolError(
        f"{root}: has no {dataset.INFO}, and is not a published release ({layouts}). "
        "Give the folder that `cvtool build --out` wrote, or the one that you downloaded."
    )


def _open_built(root: Path, notes: Notes) -> Benchmark:
    built = dataset.load(root)
    items, path = built.items, root / dataset.ITEMS
    if not items:
        raise CvtoolError(f"{path}: holds no items. Label the clips, and build again.")
    if repeated := [name for name, n in Counter(item.id for item in items).items() if n > 1]:
        raise CvtoolError(f"{path}: repeats the id(s) {some(repeated)}. Build it again.")
    if unscored := sorted({item.answer_type for item in items} - {"choice"}):
        raise CvtoolError(
            f"{path}: has answers of type {some(unscored)}, and this cvtool scores only choices. "
            "Upgrade cvtool."
        )
    checksum = file_sha256(path)
    if built.info.checksums.get(dataset.ITEMS, checksum) != checksum:
        notes.warn(f"{path} was edited after it was built. It is scored as it now stands.")
    media = {file.path: file.sha256 for asset in built.assets for file in asset.media.values()}
    return Benchmark(root, built.info.benchmark, items, checksum, media_checksums=media)
