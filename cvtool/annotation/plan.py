"""Which tasks a project calls for, stored in the dataset and put in the queue's order."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice

from cvtool.annotation.project import Project
from cvtool.annotation.task import Task
from cvtool.progress import progress
from cvtool.seeding import fraction

# New tasks are stored this often while SAM works, so that a kill loses little.
_SAM_BATCH = 20


def plan(project: Project, sam_url: str | None = None) -> dict[str, list[str]]:
    """By sheet, its tasks' keys in the queue's order. Tasks are stored before they are sent."""
    workspace = project.workspace
    keys: dict[str, None] = {}

    def new_tasks() -> Iterator[Task]:
        with progress(f"Preparing {project.name}", len(workspace.assets)) as tally:
            for _, of_clip in groupby(project.tasks(), lambda task: task.asset):
                for task in of_clip:
                    if task.key in workspace.tasks:
                        project.restore(workspace.task(task.key))
                    elif task.key not in keys:
                        yield project.with_sam(task, sam_url) if sam_url else task
                    keys[task.key] = None
                tally.advance()

    is_slow = sam_url and project.asks_sam
    pending = new_tasks()
    while workspace.tasks.append(islice(pending, _SAM_BATCH if is_slow else None)):
        pass
    ranked: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    scattered: dict[str, list[str]] = defaultdict(list)
    for task in map(workspace.task, keys):
        if task.role == "regular":
            ranked[task.sheet].append((task.confidence, fraction("queue", task.key), task.key))
        else:
            scattered[task.sheet].append(task.key)
    return {sheet: _in_queue_order(ranked[sheet], scattered[sheet]) for sheet in sorted(ranked)}


def _in_queue_order(ranked: list[tuple[float, float, str]], scattered: list[str]) -> list[str]:
    """Least confident first, with checks and repeats at random places among them."""
    places = {key: (index + 0.5) / len(ranked) for index, (_, _, key) in enumerate(sorted(ranked))}
    places |= {key: fraction("queue", key) for key in scattered}
    return sorted(places, key=places.__getitem__)
