"""Verifies a benchmark in the layout that its authors published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cvtool.errors import CvtoolError, InputError
from cvtool.eval.benchmark import Benchmark
from cvtool.eval.notes import Notes
from cvtool.eval.opening import open_benchmark
from cvtool.eval.released import RELEASES, dsibench
from cvtool.execution import Executor, in_order
from cvtool.files.tables import read_table
from cvtool.media.decode import VIDEO_SUFFIXES
from cvtool.progress import progress
from cvtool.schemas.records import VARIANTS, Item, Variant
from cvtool.verification.files import Depth, Files
from cvtool.verification.findings import Findings
from cvtool.verification.groups import check_groups, check_options, check_written_answers
from cvtool.verification.pixels import Slack, check_variants, look_of_picture, look_of_video

# Variants that other tools made may gain or lose a frame or two.
_SLACK = Slack(frames=2)


@dataclass(frozen=True)
class _Job:
    """A picture, or a clip's variants."""

    names: Mapping[Variant, str]
    paths: Mapping[str, Path]
    # By item, the answers that are boxes in this picture.
    boxes: Mapping[str, Sequence[float]]


def check_released(
    root: Path, depth: Depth, executor: Executor, findings: Findings
) -> Benchmark | None:
    try:
        benchmark = open_benchmark(root, Notes())
    except CvtoolError as error:
        if not (root.is_dir() and any(release.recognises(root) for release in RELEASES.values())):
            raise
        _list_faulty_rows(root, error, findings)
        findings.leave("groups, media and answers, until the questions can be read.")
        return None
    items = benchmark.items
    findings.checked["schema"] += len(items)
    findings.leave("checksums, since the release lists none.")
    if benchmark.release == dsibench.NAME:
        check_groups(items, VARIANTS, findings)
        check_written_answers(items, findings)
    else:
        findings.leave("variants and answers, since the release has no variants and no labels.")
        findings.checked["groups"] += len({item.group for item in items})
        for item in items:
            check_options(item, findings)
    jobs = _jobs(benchmark) if depth != "skip" else []
    with progress("Verifying", len(jobs)) as tally:
        for job, result in in_order(executor, partial(_check_media, depth), jobs):
            if isinstance(result, InputError):
                findings.fault("media", next(iter(job.paths)), str(result))
            else:
                findings.add(result)
            tally.advance()
    return benchmark


def _list_faulty_rows(root: Path, first: CvtoolError, findings: Findings) -> None:
    """A reader stops at its first fault."""
    faults = [first]
    for variant in VARIANTS if dsibench.DSI_BENCH.recognises(root) else ():
        path = root / dsibench.METADATA / f"{variant}.csv"
        try:
            rows = list(read_table(path, dsibench.COLUMNS)) if path.is_file() else []
        except CvtoolError as error:
            faults.append(error)
            continue
        findings.checked["schema"] += len(rows)
        for index, row in enumerate(rows):
            try:
                dsibench._item(row, index, variant, "", {})
            except CvtoolError as error:
                faults.append(error)
    for fault in faults:
        where, _, message = str(fault).partition(": ")
        findings.fault("schema", where, message)


def _jobs(benchmark: Benchmark) -> list[_Job]:
    """Each file once, though many questions share it."""
    clips: dict[str, dict[Variant, str]] = {}
    boxes: dict[str, dict[str, Sequence[float]]] = {}
    for item in benchmark.items:
        for name in item.media:
            is_clip = benchmark.release == dsibench.NAME
            clips.setdefault(item.asset if is_clip else name, {})[item.variant] = name
        if item.media and isinstance(item.answer, list):
            boxes.setdefault(_target(item), {})[item.id] = item.answer
    return [
        _Job(names, {n: benchmark.locate(n).absolute() for n in names.values()}, boxes.get(key, {}))
        for key, names in clips.items()
    ]


def _target(item: Item) -> str:
    """The picture that a box is an answer in."""
    return item.media[-1]


def _check_media(depth: Depth, job: _Job) -> Findings:
    findings = Findings()
    files = Files(depth, job.paths.__getitem__, findings)
    looks = {}
    for variant, name in job.names.items():
        is_video = job.paths[name].suffix.lower() in VIDEO_SUFFIXES
        look = files.read(name, None, look_of_video if is_video else look_of_picture)
        looks[variant] = name, look
        for item, box in job.boxes.items() if look else ():
            findings.checked["answers"] += 1
            if look and not _lies_in(box, *look.size):
                message = "its box {} is not inside {}, which is {}x{}. Correct it."
                findings.fault("answers", item, message.format(list(box), name, *look.size))
    check_variants(looks, findings, _SLACK)
    return findings


def _lies_in(box: Sequence[float], width: int, height: int) -> bool:
    """To within a pixel, as boxes drawn by hand do."""
    return (
        len(box) == 4 and -1 <= box[0] < box[2] <= width + 1 and -1 <= box[1] < box[3] <= height + 1
    )
