"""What the projects of `crossview` share: the real photos, and a task on one."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from cvtool.annotation.prelabels import is_aided
from cvtool.annotation.task import Task
from cvtool.annotation.workspace import Workspace
from cvtool.schemas.crossview.records import SIDES, Pair
from cvtool.schemas.crossview.truth import Truth, resolve
from cvtool.schemas.records import Label
from cvtool.seeding import digest


def each_photo(workspace: Workspace, project: str) -> Iterator[tuple[Truth, Sequence[Label]]]:
    """What is known of it without this project's own answers, and all its labels."""
    for pair in workspace.each_asset():
        # A rendered view is labelled exactly, and a crop takes its panorama's labels.
        if pair.street.rendered or pair.cropped_from:
            continue
        labels = workspace.in_force(pair.id)
        others = [x for x in labels if not x.collection.startswith(f"consensus/{project}/")]
        try:
            yield resolve(pair, others, with_drafts=True), labels
        except ValidationError:
            workspace.notes.append(f"{pair.input}: has a faulty label. See skipped.jsonl.")


def task_on_pair(
    workspace: Workspace, pair: Pair, project: str, sheet: str, identity: object, **fields: Any
) -> Task:
    key = digest(project, pair.id, identity)[:16]
    return Task(
        key=key,
        project=project,
        sheet=sheet,
        asset=pair.id,
        video=pair.input,
        video_id=pair.id,
        width=pair.street.width,
        height=pair.street.height,
        media={side: workspace.stage_file(pair.picture(side)) for side in SIDES},
        details={"satellite": pair.size("satellite"), "wraps": pair.street.wraps},
        aided=is_aided(workspace, key),
        **fields,
    )


def size_in(task: Task, side: str) -> tuple[int, int]:
    width, height = task.details["satellite"] if side == "satellite" else (task.width, task.height)
    return width, height
