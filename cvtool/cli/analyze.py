"""`cvtool analyze`. Each analysis is a command in a file of its own."""

import click


@click.group()
def analyze() -> None:
    """Measure cvtool's tools, and study datasets and models."""
