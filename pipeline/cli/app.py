"""Puts the commands together, and turns errors and signals into exit statuses."""

import atexit
import functools
import gc
import io
import os
import signal
import sys
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from pipeline.cli import maintenance
from pipeline.cli.catalog import catalog, schema
from pipeline.cli.compare import compare, diff
from pipeline.cli.dice import dice
from pipeline.cli.files import export, plot, report
from pipeline.cli.init import init
from pipeline.cli.log import logging_to_stderr
from pipeline.cli.ls import ls
from pipeline.cli.output import note
from pipeline.cli.query import query, sql
from pipeline.cli.running import cancel, plan, run, status, submit
from pipeline.cli.show import show
from pipeline.util.errors import InputError, PipelineError
from pipeline.util.option_names import spelling_options
from pipeline.util.process import restart_with_fixed_hashes, share_one_heap
from pipeline.version import __version__

COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start": (init, catalog, schema, dice, show),
    "Simulate": (plan, run, submit, status, cancel),
    "Read results": (ls, query, sql, compare, diff, plot, report, export),
    "Look after a store": (maintenance.verify, maintenance.rerun, maintenance.rm, maintenance.gc),
}
"""The commands under each heading of the help."""

_CLOSED_PIPE_STATUS = 141
OBJECTS_BETWEEN_COLLECTIONS = 50_000


class _PlainHelp:
    def get_params(self, ctx: Any) -> list[Any]:
        """Hide Python's types from the help. `--all <bool>` reads as if the flag took a value."""
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for each in parameters:
            if getattr(each, "is_flag", False) or each.param_type_name == "argument":
                each.display_type_rich = lambda ctx: None
        return parameters


class _Group(_PlainHelp, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"pipeline {__version__}")
        raise typer.Exit


@app.callback()
def _pipeline(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Monte Carlo sweeps of card and dice games, with exact values beside the estimates.

    Examples:

        pipeline init --example high-low
        pipeline run high-low.yaml
        pipeline query high-low --where riffles=7
    """


def _with_exit_status(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that its log goes to stderr, and its errors become exit statuses."""

    @functools.wraps(command)
    def guarded(**arguments: object) -> None:
        try:
            with logging_to_stderr(), spelling_options(in_python=False):
                command(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:
            _discard_output()
            raise typer.Exit(_CLOSED_PIPE_STATUS) from None
        except (PipelineError, OSError) as error:
            if isinstance(error, OSError):
                _discard_output()
            note(f"error: {error}")
            raise typer.Exit(2 if isinstance(error, InputError) else 1) from None

    return guarded


def _discard_output() -> None:
    """Point stdout at nothing. Output that could not be written would fail again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Command(_PlainHelp, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeat of an option that takes one value. typer would keep only the last."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                note(
                    f"error: {option.opts[0]} takes one value, and is given {times} times. "
                    "Keep one, or run the command once for each."
                )
                raise typer.Exit(2)
        return super().parse_args(ctx, args)


for heading, commands in COMMANDS.items():
    for command in commands:
        app.command(cls=_Command, rich_help_panel=heading)(_with_exit_status(command))


def main() -> None:
    if sys.argv[1:2] == ["show"] or "PIPELINE_NO_COMPILE" in os.environ:
        restart_with_fixed_hashes()  # Users' games will play in this very process.
    # Searching the libraries' objects for cycles, as they load and at exit, costs half a second.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    share_one_heap()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Data in a file or a pipe is UTF-8 whatever the locale; a terminal shows what it can.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    app(prog_name="pipeline")
