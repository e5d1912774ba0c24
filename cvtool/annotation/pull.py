"""`cvtool annotate pull`: appends annotators' answers, and their consensus, to labels.jsonl."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cvtool.annotation.exports import Annotation, read_export
from cvtool.annotation.project import projects_of
from cvtool.annotation.results import Result
from cvtool.annotation.server.access import URL_VARIABLE, find_access, own_access
from cvtool.annotation.studio import RemoteProject, Studio, connected, task_link
from cvtool.annotation.task import KEY_FIELD, Task
from cvtool.annotation.votes import VOTES, settle_video
from cvtool.annotation.workspace import Workspace
from cvtool.errors import CvtoolError, InputError, UsageError, choices_hint
from cvtool.files.lock import locked
from cvtool.progress import progress
from cvtool.schemas.records import Label, Origin, explain
from cvtool.schemas.revisions import revised


def pull(
    dataset: str | os.PathLike[str],
    *,
    exports: Sequence[Path] = (),
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    model_account: Sequence[str] = (),
) -> dict[str, Any]:
    """From the export files, or with none from the server. The rest are the flags' values."""
    workspace = Workspace(dataset)
    with locked(workspace.root):
        reader = _Reader(workspace)
        if exports:
            access = own_access(workspace.settings.id)
            links = os.environ.get(URL_VARIABLE) or (access.links if access else "")
            _update_roster(workspace, exclude, include, model_account)
            for path in exports:
                reader.store_file(path, links.rstrip("/"))
        else:
            access = find_access(workspace.settings.id, workspace.root)
            with connected(access, workspace.settings.id) as studio:
                workspace.remember(accounts=studio.accounts())
                _update_roster(workspace, exclude, include, model_account)
                for remote in studio.projects():
                    reader.store_project(studio, remote)
        revision = reader.revision + 1
        workspace.labels.append(_with_right_origins(workspace, revision))
        settled = workspace.labels.append(
            label
            for video_id in list(workspace.labels)
            for label in settle_video(workspace, reader.projects, video_id, revision)
        )
        notes = [note for project in reader.projects.values() for note in project.after_pull()]
    counts = {name: reader.counts[name] for name in ("new", "edited", "unchanged", "skipped")}
    return {**counts, "labels": settled, "problems": reader.problems, "notes": notes}


def _update_roster(
    workspace: Workspace, exclude: Sequence[str], include: Sequence[str], models: Sequence[str]
) -> None:
    settings = workspace.settings
    known = {*settings.accounts.values(), *settings.excluded}
    exclude, include, models = ([a.strip().lower() for a in x] for x in (exclude, include, models))
    if unknown := {*exclude, *include, *models} - known:
        known |= {x.annotator or "" for v in workspace.labels for x in workspace.labels.get(v)}
        for address in unknown - known:
            hint = choices_hint(address, sorted(known - {""}))
            raise UsageError(f"There is no annotator {address!r}. {hint}")
    workspace.remember(
        excluded=sorted({*settings.excluded, *exclude} - set(include)),
        model_accounts=sorted({*settings.model_accounts, *models}),
    )


def _origin(workspace: Workspace, annotator: str | None) -> Origin:
    return "model" if annotator in workspace.settings.model_accounts else "human"


def _with_right_origins(workspace: Workspace, revision: int) -> Iterator[Label]:
    """Votes that were pulled before their account was declared a model's."""
    for video_id in list(workspace.labels) if workspace.settings.model_accounts else ():
        for label in workspace.in_force(video_id):
            if label.vote and label.origin != (origin := _origin(workspace, label.annotator)):
                entry = label.model_dump(exclude={"id", "revision"}) | {"origin": origin}
                yield from revised([label], [entry], revision)


class _Reader:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.projects = projects_of(workspace)
        self.revision = workspace.next_revision() - 1
        self.counts: Counter[str] = Counter()
        self.problems: list[dict[str, str]] = []

    def store_project(self, studio: Studio, remote: RemoteProject) -> None:
        config, title = remote.state["label_config"], remote.state["title"]
        if "<Video " in config and 'frameRate="$fps"' not in config:
            reason = (
                "the project's form has lost its frame rate, so frame numbers are shifted. Push "
                "to restore it, and redo the tasks that were answered meanwhile."
            )
            self._list(studio.queue_link(remote), "", reason)
            return

        def tasks() -> Iterator[dict[str, Any]]:
            with progress(f"Pulling {title}", remote.state["task_number"] or 0) as tally:
                for task in studio.tasks(remote, ("id", "data", "annotations")):
                    tally.advance()
                    yield task | {"project": remote.id}

        self._store(tasks(), studio.access.links)

    def store_file(self, path: Path, links: str) -> None:
        before = self.counts.copy()
        listed = len(self.problems)
        self._store(read_export(path), links)
        read = self.counts - before
        if read["foreign"] and not read["own"]:
            del self.problems[listed:]
            raise CvtoolError(
                f"{path}: none of its tasks was pushed from {self._workspace.root}. Give the "
                "dataset that the project was made from."
            )

    def _store(self, tasks: Iterable[dict[str, Any]], links: str) -> None:
        self.revision += 1
        self._workspace.labels.append(vote for raw in tasks for vote in self._votes(raw, links))

    def _votes(self, raw: dict[str, Any], links: str) -> Iterator[Label]:
        link = task_link(links, raw.get("project"), raw.get("id"))
        key, annotations = str(raw["data"].get(KEY_FIELD)), raw.get("annotations") or []
        is_own = key in self._workspace.tasks
        self.counts["own" if is_own else "foreign"] += 1
        if not annotations:
            return
        if not is_own or not isinstance(annotations, list):
            self._list(link, "", "it is not a task as this dataset pushed it, and is left out.")
            return
        task = self._workspace.task(key)
        stored = {label.collection: label for label in self._workspace.in_force(task.video_id)}
        for entry in annotations:
            annotator = ""
            try:
                annotation = Annotation.model_validate(entry)
                annotator = self._annotator(annotation)
                if annotation.was_cancelled:
                    self.counts["skipped"] += 1
                elif raw["data"].get("fps", task.fps) != task.fps:
                    raise InputError("its frame rate was changed. Delete the task, and push again.")
                else:
                    yield from self._vote(task, annotation, annotator, stored)
            except ValidationError as error:
                self._list(link, annotator, f"it is malformed ({explain(error)}). Redo it.")
            except InputError as error:
                self._list(link, annotator, str(error))

    def _vote(
        self, task: Task, annotation: Annotation, annotator: str, stored: dict[str, Label]
    ) -> list[Label]:
        collection = f"{VOTES}/{annotation.unique_id or f'{task.key}-{annotation.id}'}"
        earlier = stored.get(collection)
        # An old export file must not undo an edit that was pulled since.
        if earlier and (earlier.time or "") >= annotation.time:
            is_named_now = (earlier.annotator or "").startswith("user-") and "@" in annotator
            if not is_named_now or earlier.time != annotation.time:
                self.counts["unchanged"] += 1
                return []
        project = self.projects[task.project]
        answers = project.read(task, Result(annotation.result, project.sheets[task.sheet], task))
        vote = {"project": task.project, "task": task.key, "answers": answers}
        entry = {
            "asset": task.asset,
            "origin": _origin(self._workspace, annotator),
            "annotator": annotator,
            "time": annotation.time,
            "facts": {},
            "vote": vote | {"seconds": annotation.lead_time},
        }
        self.counts["edited" if earlier else "new"] += 1
        shared = {"video": task.video, "video_id": task.video_id, "collection": collection}
        return revised([], [entry], self.revision, **shared)

    def _annotator(self, annotation: Annotation) -> str:
        user = annotation.completed_by
        if isinstance(user, dict):
            return str(user.get("email") or f"user-{user.get('id')}").lower()
        return self._workspace.settings.accounts.get(str(user), f"user-{user}")

    def _list(self, link: str, annotator: str, reason: str) -> None:
        self.problems.append({"task": link, "annotator": annotator, "reason": reason})
