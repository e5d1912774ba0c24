"""`cvtool build`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from cvtool.cli.output import LazyGroup, Output, print_table

if TYPE_CHECKING:
    from cvtool.builders.summary import BuildSummary

F = TypeVar("F", bound=Callable[..., Any])

out_option = click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="The dataset folder. [out]"
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Worker processes. [every core]"
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers share these files."
)


def common_options(command: F) -> F:
    """Those of every benchmark's build."""
    return out_option(jobs_option(scheduler_option(command)))


@click.group(
    cls=LazyGroup,
    homes={name: f"build_{name}:build_{name}" for name in ("dsi", "crossview", "seg")},
)
def build() -> None:
    """Build a benchmark, or regenerate one."""


def summary_output(summary: "BuildSummary") -> Output:
    return Output(summary.model_dump(), lambda: _show(summary))


def _show(summary: "BuildSummary") -> None:
    for name, table in summary.tables.items():
        rows: list[list[object]] = [[row, *cells.values()] for row, cells in table.items()]
        header = [name, *next(iter(table.values()), {})]
        if name == "category" and summary.text_gap:
            header.append("text alone, points above chance")
            rows = [[*row, f"{100 * summary.text_gap[str(row[0])]:.1f}"] for row in rows]
        if rows:
            print_table("", header, rows)
    for title, file, losses in (
        ("Left out", "skipped.jsonl", summary.skipped),
        ("Waiting for review", "review.jsonl", summary.review),
    ):
        if losses:
            click.echo(f"{title} (all are in {Path(summary.out, file)}):")
        for kind, loss in losses.items():
            click.echo(f"  {loss.count} {kind}, such as {loss.example}")
    counts = summary.counts
    click.echo(
        f"{summary.out}: {counts['assets']} clips ({counts['encoded']} newly encoded), "
        f"{counts['groups']} questions, {counts['items']} items; "
        f"{counts['skipped']} left out, {counts['review']} to review."
    )
    if "rewritten" in counts:
        path = Path(summary.out, "rewritten.csv")
        click.echo(f"{counts['rewritten']} of {counts['rows']} rows are rewritten, in {path}.")
    by_model = summary.tables.get("origin", {}).get("model")
    if counts.get("unlabelled"):
        click.echo(
            f"{counts['unlabelled']} clips await labels: give them with --labels FILE or "
            "`cvtool annotate`"
            + ("." if by_model else ", or take the tracker's confident ones with --auto-label.")
        )
    if by_model:
        click.echo(
            f"{by_model['questions']} questions are model-labelled: nobody has checked them."
        )
    if counts.get("contradicted"):
        path = Path(summary.out, "contradictions.jsonl")
        click.echo(f"The tracker contradicts {counts['contradicted']} labels, listed in {path}.")
    if max(summary.text_gap.values(), default=0) > 0.03:
        click.echo("The options' text gives some answers away. --balance closes that gap.")
