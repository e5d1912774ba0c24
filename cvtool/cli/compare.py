"""`cvtool compare`."""

from pathlib import Path

import click

from cvtool.cli.evaluate import show_tables
from cvtool.cli.output import Command, Output


@click.command("compare", cls=Command)
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--published", metavar="NAME", help="Add a paper's own table: dsi-bench.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A folder for the tables as CSV, Markdown and LaTeX.",
)
def compare_command(runs: tuple[Path, ...], published: str | None, out: Path | None) -> Output:
    """Rank runs, and test whether their differences are real.

    Each RUN is a folder that `cvtool eval` wrote.
    """
    from cvtool.eval.comparison import compare
    from cvtool.eval.report.comparison_tables import comparison_tables

    result = compare(runs, published=published, out=out)
    return Output(result, lambda: show_tables(comparison_tables(result)))
