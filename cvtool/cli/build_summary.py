"""The parts of a build's summary that every benchmark prints alike."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cvtool.cli.output import print_table

if TYPE_CHECKING:
    from cvtool.builders.summary import BuildSummary


def show_tables(summary: "BuildSummary") -> None:
    for name, table in summary.tables.items():
        rows: list[list[object]] = [[row, *cells.values()] for row, cells in table.items()]
        header = [name, *next(iter(table.values()), {})]
        if name == "category" and summary.text_gap:
            header.append("text alone, points above chance")
            gaps = (summary.text_gap.get(row) for row in table)
            for row, gap in zip(rows, gaps, strict=True):
                row.append("-" if gap is None else f"{100 * gap:.1f}")
        if rows:
            print_table("", header, rows)


def show_losses(summary: "BuildSummary") -> None:
    for title, file, losses in (
        ("Left out", "skipped.jsonl", summary.skipped),
        ("Waiting for review", "review.jsonl", summary.review),
    ):
        if losses:
            click.echo(f"{title} (all are in {Path(summary.out, file)}):")
        for kind, loss in losses.items():
            click.echo(f"  {loss.count:,} {kind}, such as {loss.example}")
