"""Any videos, at any depth. A video's class is the name of its folder."""

from collections.abc import Iterator

from cvtool.builders.dsi.sources.root import SourceRoot
from cvtool.builders.dsi.video import SourceVideo


def find_videos(root: SourceRoot) -> Iterator[SourceVideo]:
    for path in root.video_files():
        yield root.video(path, class_name=root.folder_of(path))
