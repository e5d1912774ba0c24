"""`cvtool audit`."""

from pathlib import Path

import click

from cvtool.cli.evaluate import show_tables
from cvtool.cli.output import Command, Output


@click.command("audit", cls=Command)
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option("--seed", default=0, show_default=True, help="For the folds of cross-validation.")
def audit_command(dataset: Path, seed: int) -> Output:
    """Show what a dataset gives away without its media, and what it holds twice.

    DATASET is a folder that cvtool built, or DSI-Bench as its authors published it.
    """
    from cvtool.eval.audit.auditing import audit
    from cvtool.eval.report.audit_tables import audit_tables

    result = audit(dataset, seed=seed)
    return Output(result, lambda: show_tables(audit_tables(result)))
