"""Puts the commands together, and turns errors into exit statuses."""

import importlib.util
import sys

import typer

from pipeline.errors import InputError, PipelineError

COMMANDS = (
    "run",
    "plan",
    "submit",
    "status",
    "cancel",
    "ls",
    "query",
    "compare",
    "export",
    "plot",
    "report",
    "verify",
    "rerun",
    "rm",
    "gc",
    "show",
    "dice",
    "catalog",
    "init",
    "schema",
)

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for name in COMMANDS:
    if importlib.util.find_spec(f"pipeline.cli.{name}"):
        app.command(name)(getattr(importlib.import_module(f"pipeline.cli.{name}"), name))


@app.callback()
def _options() -> None:
    """Monte Carlo sweeps of card and dice games."""


def main() -> None:
    try:
        app(prog_name="pipeline")
    except PipelineError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
