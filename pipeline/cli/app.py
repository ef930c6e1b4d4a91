"""Puts the commands together, and turns errors and signals into exit statuses."""

import atexit
import functools
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from pipeline.cli.output import note
from pipeline.errors import InputError, PipelineError
from pipeline.memory import share_one_heap
from pipeline.version import __version__

COMMANDS = {
    "Start": ("init", "catalog", "schema", "dice", "show"),
    "Simulate": ("plan", "run", "submit", "status", "cancel"),
    "Read results": ("ls", "query", "compare", "plot", "report", "export"),
    "Look after a store": ("verify", "rerun", "rm", "gc"),
}
"""By heading in the help. Each is the function of that name in the module of that name."""

_CLOSED_PIPE_STATUS = 141
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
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
    @functools.wraps(command)
    def guarded(**arguments: object) -> None:
        try:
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
    """Output that could not be written would fail again, noisily, when Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


for heading, names in COMMANDS.items():
    for name in names:
        function = getattr(importlib.import_module(f"pipeline.cli.{name}"), name)
        app.command(name, rich_help_panel=heading)(_with_exit_status(function))


def main() -> None:
    # Searching the libraries' objects for cycles, as they load and at exit, costs half a second.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    share_one_heap()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Data in a file or a pipe is UTF-8 whatever the locale; a terminal shows what it can.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    app(prog_name="pipeline")
