"""`cvtool view`."""

from pathlib import Path
from typing import Any

import click

from cvtool.cli.output import Command, Output
from cvtool.cli.verify import images_option


@click.command("view", cls=Command)
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option(
    "--run",
    "runs",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Show the replies in this folder of `cvtool eval`. Repeatable. [DATASET's runs in runs/]",
)
@images_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="The port on 127.0.0.1 to serve the page at. [8770, or any that is free]",
)
@click.option("--open/--no-open", "opens", default=True, help="Open the page in a browser. [open]")
@click.pass_context
def view_command(context: click.Context, /, dataset: Path, opens: bool, **options: Any) -> Output:
    """Look through a dataset in a browser, and flag questions for review.

    DATASET is a folder that cvtool built, or DSI-Bench or CVSBench as its authors published it.
    The page is served until Ctrl-C.
    """
    from cvtool.viewer.server import open_viewer

    server = open_viewer(dataset, **options)
    # Once the address is printed.
    context.call_on_close(lambda: server.serve_until_interrupted(opens))
    about = server.describe()
    text = (
        f"{about['items']:,} items of {dataset}, with {len(about['runs'])} run(s), are at "
        f"{about['url']}\nFlags are kept in {about['flags']}. Press Ctrl-C to stop."
    )
    return Output(about, lambda: click.echo(text))
