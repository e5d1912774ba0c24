"""What every command shares: `--json`, logging to standard error, and exit statuses."""

import errno
import json
import logging
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NoReturn

import click

from cvtool.errors import CvtoolError, UsageError


@dataclass(frozen=True)
class Output:
    """A command's result: the object for `--json`, and how to show it to a person."""

    data: dict[str, Any]
    show: Callable[[], None]


class LazyGroup(click.Group):
    """Imports a command when it is used. `homes` gives each one's `module:name` in this package."""

    def __init__(self, *args: Any, homes: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._homes = homes

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._homes)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._homes:
            return None
        module, _, name = self._homes[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"cvtool.cli.{module}"), name)
        return command


class Command(click.Command):
    """A command whose function returns an `Output` or raises a `CvtoolError`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        help_text = "Print one JSON object, and nothing else, on standard output."
        self.params.append(click.Option(["--json", "as_json"], is_flag=True, help=help_text))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        as_json = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if as_json:
                click.echo(json.dumps({"error": error.format_message()}))
            raise

    def invoke(self, ctx: click.Context) -> None:
        as_json = ctx.params.pop("as_json")
        _log_to_stderr()
        try:
            # Libraries and users' own code may print; standard output is the result's alone.
            with redirect_stdout(sys.stderr):
                output: Output = super().invoke(ctx)
        except CvtoolError as error:
            _fail(str(error), 2 if isinstance(error, UsageError) else 1, as_json)
        except OSError as error:
            _fail(_explain_system_error(error), 1, as_json)
        except KeyboardInterrupt:
            _fail("Interrupted. Run the same command again to resume.", 130, as_json)
        if as_json:
            click.echo(json.dumps(output.data, indent=2, allow_nan=False))
        else:
            output.show()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column is a name, and the rest are figures. No cell is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(title=title or None, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    width = None if sys.stdout.isatty() else 160
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def _fail(message: str, status: int, as_json: bool) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    if as_json:
        click.echo(json.dumps({"error": message}))
    sys.exit(status)


def _explain_system_error(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    way_out = (
        "Free some space here and in TMPDIR, then run the same command again to resume."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        else "Check the path and its permissions."
    )
    return f"{where}{error.strerror or error}. {way_out}"


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def _log_to_stderr() -> None:
    logger = logging.getLogger("cvtool")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(logging.INFO)
