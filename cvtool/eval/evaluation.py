"""`cvtool eval`: get the replies, from a model or from files, then score and report them."""

import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cvtool.errors import CvtoolError, UsageError
from cvtool.eval import run_folder
from cvtool.eval.benchmark import DIGEST_LENGTH, Benchmark
from cvtool.eval.importing import read_predictions
from cvtool.eval.notes import Notes
from cvtool.eval.opening import is_seg, open_benchmark
from cvtool.eval.outcomes import StoredOutcome, judge
from cvtool.eval.prediction import Prediction
from cvtool.eval.protocols import DEFAULT, OFFICIAL, Protocol, protocol_for
from cvtool.eval.run_folder import RunFolder, default_folder, read_marker
from cvtool.eval.scoring import score
from cvtool.eval.seg.settings import SegSettings
from cvtool.eval.selection import Selection
from cvtool.eval.settings import Settings
from cvtool.files.atomic import write_lines
from cvtool.schemas.records import Item
from cvtool.seeding import digest
from cvtool.version import __version__

PathLike = str | os.PathLike[str]

# What DSI-Bench's inference script fixes.
_OFFICIAL_FLAGS = {
    *("--mode", "--control", "--fps", "--frames", "--max-frames", "--frame-size"),
    *("--temperature", "--max-tokens"),
}


def evaluate(
    dataset: PathLike,
    *,
    model: str | None = None,
    predictions: PathLike | Sequence[PathLike] | None = None,
    out: PathLike | None = None,
    protocol: str = DEFAULT,
    outputs_model: str | None = None,
    name: str | None = None,
    split: str | Sequence[str] = (),
    category: str | Sequence[str] = (),
    limit: int | None = None,
    shard: str | None = None,
    seed: int = 0,
    dry_run: bool = False,
    report: bool = True,
    **settings: Any,
) -> dict[str, Any]:
    """Score a model, or stored predictions, and return what `scores.json` holds.

    Each argument is the flag of `cvtool eval` with the same name. `settings` are the fields of
    `Settings`, such as `model_args`, `fps` and `concurrency`, and for `seg` those of
    `SegSettings`, such as `modality` and `class_map`.
    """
    paths = [Path(path) for path in _several(predictions)]
    masks = SegSettings(
        **{key: settings.pop(key) for key in vars(SegSettings()) if key in settings}
    )
    asking = Settings(**settings)
    if (model is None) == (not paths):
        raise UsageError("Give either --model or --predictions.")
    if paths and (unused := asking.changed() + ["--dry-run"] * dry_run):
        raise UsageError(f"{', '.join(unused)}: only for --model, not for stored predictions.")
    if model is not None and outputs_model:
        raise UsageError("--outputs-model: only for --predictions.")

    selection = Selection(_several(split), _several(category), limit, shard)
    if is_seg(dataset):
        from cvtool.eval.seg.evaluation import SegRun

        unused = [flag for flag in asking.changed() if flag not in ("--model-arg", "--prompt")]
        if unused := unused + ["--outputs-model"] * bool(outputs_model):
            raise UsageError(f"{', '.join(unused)}: not for a seg dataset.")
        if model is not None and masks.class_map is not None:
            raise UsageError("--class-map: only for --predictions.")
        folder = None if out is None else Path(out)
        run = SegRun(dataset, protocol, selection, seed, folder, name, report, masks)
        return run.score_stored(paths) if model is None else run.run_model(model, asking, dry_run)

    notes = Notes()
    benchmark = open_benchmark(dataset, notes)
    if unused := masks.changed():
        raise UsageError(f"{', '.join(unused)}: only for a seg dataset.")
    job = _Job(
        benchmark=benchmark,
        selection=selection,
        items=selection.apply(benchmark.items, seed),
        protocol=protocol_for(benchmark.kind, protocol),
        seed=seed,
        out=None if out is None else Path(out),
        name=name,
        report=report,
        notes=notes,
    )
    if model is None:
        return _score_stored(job, paths, outputs_model)
    return _run_model(job, model, asking, dry_run)


def _several(given: Any) -> tuple[Any, ...]:
    return (given,) if isinstance(given, str | os.PathLike) else tuple(given or ())


@dataclass(frozen=True)
class _Job:
    benchmark: Benchmark
    selection: Selection
    items: list[Item]
    protocol: Protocol
    seed: int
    out: Path | None
    name: str | None
    report: bool
    notes: Notes

    def folder(self, label: str, setup_digest: str) -> RunFolder:
        # Shards may run at the same time, so each gets a folder.
        shard = (self.selection.shard or "").replace("/", "of")
        parts = (label, setup_digest[:8], shard)
        return RunFolder(self.out or default_folder(self.benchmark.root, *parts))

    def record(self, label: str, packages: Iterable[str] = ()) -> dict[str, Any]:
        """What every `run.json` holds."""
        return {
            "name": self.name or label,
            "dataset": self.benchmark.describe(),
            "protocol": self.protocol.name,
            "selection": {**asdict(self.selection), "seed": self.seed},
            "versions": {
                "cvtool": __version__,
                "python": platform.python_version(),
                **{package: version(package) for package in ("av", "numpy", *packages)},
            },
        }


def _score_stored(job: _Job, paths: list[Path], outputs_model: str | None) -> dict[str, Any]:
    model, predictions = read_predictions(paths, job.benchmark, outputs_model, job.notes)
    if not any(item.id in predictions for item in job.items):
        raise CvtoolError(f"{paths[0]}: answers none of the selected items. Check the filters.")
    folders = [path.parent if path.name == run_folder.PREDICTIONS else path for path in paths]
    makers = [run for folder in folders if (run := read_marker(folder / run_folder.RUN))]
    sources = [str(path.resolve()) for path in paths]
    label = model or (makers[0].get("name") if makers else None) or folders[0].resolve().stem
    key = digest(sources, model)[:DIGEST_LENGTH]
    folder = job.folder(label, digest(key, job.protocol.name))
    record = job.record(label)
    record |= {"predictions": sources, "setup": None, "setup_digest": key}
    if makers and {p.setup_digest for p in predictions.values()} == {makers[0].get("setup_digest")}:
        # The replies are one model's, so the record of how they were made stays with them.
        kept = ("setup", "setup_digest", "versions", "adjustments")
        record |= {field: makers[0][field] for field in kept if field in makers[0]}
        job.notes.extend(record.get("adjustments", []))
    with folder.writing(record):
        folder.put_in_force(predictions.values())
        return _finish(job, folder, record, predictions)


def _run_model(job: _Job, model: str, settings: Settings, dry_run: bool) -> dict[str, Any]:
    # These bring in FFmpeg and OpenCV, which stored predictions do without.
    from cvtool.eval.plan import Plan
    from cvtool.eval.runner import Runner

    plan = Plan(job.benchmark, job.items, model, job.protocol, settings, job.seed)
    if job.protocol.name == OFFICIAL and (flags := _OFFICIAL_FLAGS & set(settings.changed())):
        job.notes.warn(
            f"This run departs from the official inference in {', '.join(sorted(flags))}."
        )
    variations = [settings.mode] * (settings.mode != "direct") + list(_several(settings.control))
    label = f"{model} ({', '.join(variations)})" if variations else model
    folder = job.folder(label, plan.setup_digest)
    standing, _ = plan.sort_stored(folder.stored())
    waiting = [item for item in job.items if item.id not in standing]
    plan.prepare(waiting)
    if dry_run:
        return {
            "dry_run": True,
            "items": len(job.items),
            "stored": len(job.items) - len(waiting),
            "requests": len(waiting),
            "most_requests": len(waiting) * plan.attempts,
            "frames": plan.count_frames(waiting),
            "first_prompt": plan.request(waiting[0]).prompt if waiting else None,
            "out": str(folder.path),
        }
    if waiting:
        plan.model.load()

    before = read_marker(folder.path / run_folder.RUN) or {}
    resumed = before.get("setup_digest") == plan.setup_digest
    record = job.record(label, plan.model.packages)
    record |= {
        "setup": plan.setup,
        "setup_digest": plan.setup_digest,
        "adjustments": before.get("adjustments", []) if resumed else [],
    }
    with folder.writing(record):
        # Read again under the lock, in case another command has written since.
        standing, spent = plan.sort_stored(folder.stored())
        folder.put_in_force(standing.values())
        waiting = [item for item in waiting if item.id not in standing]
        try:
            replies = Runner(plan, folder, spent, resumed=bool(standing)).run(waiting)
        finally:
            record["adjustments"] = sorted({*record["adjustments"], *plan.model.adjustments()})
            folder.write_record(record)
        standing |= {reply.id: reply for reply in replies}
        if all(standing[item.id].error for item in job.items):
            raise CvtoolError(
                f"Every request failed, so there is no score. The last: {replies[-1].error}"
            )
        for adjustment in record["adjustments"]:
            job.notes.warn(adjustment)
        return _finish(job, folder, record, standing)


def _finish(
    job: _Job, folder: RunFolder, record: Mapping[str, Any], predictions: Mapping[str, Prediction]
) -> dict[str, Any]:
    outcomes = judge(job.items, predictions, job.protocol)
    scores = {
        "run_format": run_folder.RUN_FORMAT,
        **{field: record[field] for field in ("name", "dataset", "protocol")},
        **score(job.benchmark, outcomes, predictions, job.protocol, job.notes),
        "warnings": list(job.notes),
        "out": str(folder.path),
    }
    lines = (StoredOutcome.of(outcome, job.benchmark).to_line() for outcome in outcomes)
    write_lines(folder.path / run_folder.OUTCOMES, lines)
    run_folder.write_json(folder.path / run_folder.SCORES, scores)
    if job.report:
        from cvtool.eval.report.page import write_report

        write_report(folder.path, scores, record, job.benchmark, outcomes)
    return scores
