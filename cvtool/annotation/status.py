"""`cvtool annotate status`: progress on the server, and the quality of what has been pulled."""

import os
from collections import Counter
from typing import Any

from cvtool.annotation.project import projects_of
from cvtool.annotation.quality import Quality
from cvtool.annotation.server.access import find_access
from cvtool.annotation.studio import connected
from cvtool.annotation.votes import answers_needed
from cvtool.annotation.workspace import Workspace


def status(dataset: str | os.PathLike[str], *, offline: bool = False) -> dict[str, Any]:
    """`offline` counts the tasks that were ever pushed, in place of asking the server."""
    workspace = Workspace(dataset)
    projects = projects_of(workspace)
    live: dict[tuple[str, str], dict[str, Any]] = {}
    if not offline:
        access = find_access(workspace.settings.id, workspace.root)
        with connected(access, workspace.settings.id) as studio:
            for remote in studio.projects():
                live[remote.project, remote.sheet] = {
                    "tasks": remote.state["task_number"],
                    "answers": remote.state["total_annotations_number"],
                    "queue": studio.queue_link(remote),
                }
    quality = Quality(workspace, projects)
    counts: Counter[tuple[str, str, str]] = Counter()
    for task in map(workspace.task, workspace.tasks):
        counts[task.project, task.sheet, "tasks"] += 1
        if task.role != "regular":
            counts[task.project, task.sheet, "checks"] += 1
        elif task.project in projects:
            labels = workspace.in_force(task.video_id)
            needed, given = answers_needed(projects[task.project], task, labels)
            counts[task.project, task.sheet, "done"] += given >= needed
    rows = [
        {
            "project": name,
            "sheet": sheet,
            "title": form.title,
            "tasks": counts[name, sheet, "tasks"] if offline else 0,
            "checks": counts[name, sheet, "checks"],
            "done": counts[name, sheet, "done"],
            "answers": None,
            "pulled": quality.pulled[name, sheet],
            "queue": None,
        }
        | live.get((name, sheet), {})
        for name, project in projects.items()
        for sheet, form in project.sheets.items()
        if (name, sheet) in live or counts[name, sheet, "tasks"]
    ]
    return {
        "tasks": sum(row["tasks"] for row in rows),
        "done": sum(row["done"] for row in rows),
        "projects": rows,
        "agreement": quality.agreement(),
        "annotators": quality.annotators(),
        "opposed": quality.opposed(),
        "prelabels": quality.prelabels(),
    }
