"""`cvtool analyze`. Each analysis is a command in a file of its own."""

import click

from cvtool.cli.output import LazyGroup

_HOMES = {
    "tracker": "analyze_tracker:analyze_tracker",
    **{name: f"analyze_seg:{name}" for name in ("gradcam", "umap", "mmd", "balance")},
}


@click.group(cls=LazyGroup, homes=_HOMES)
def analyze() -> None:
    """Measure cvtool's tools, and study datasets and models."""
