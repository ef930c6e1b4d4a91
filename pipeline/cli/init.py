"""`pipeline init`"""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import note
from pipeline.util.errors import InputError


def init(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[PATH]", help="The config to write, or a folder for it."),
    ] = None,
    game: Annotated[
        bool, typer.Option("--game", help="Write a plug-in game, and a config that plays it.")
    ] = False,
    example: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Copy an example config; `catalog` lists them."),
    ] = None,
) -> None:
    """Write a commented config to start from. No file is ever replaced.

    Examples:

        pipeline init

        pipeline init --example high-low

        pipeline init --game snap
    """
    from pipeline.config.starter_files import example_files, game_files, starter_files, write_new

    if example is None:
        files = game_files(path) if game else starter_files(path)
    elif game:
        raise InputError("give --game or --example, not both.")
    else:
        files = example_files(example, path)
    write_new(files)
    note(f"Wrote {', '.join(map(str, files))}. Run it with:")
    note(f"  pipeline run {_quoted(next(iter(files)))}")


def _quoted(path: Path) -> str:
    text = f"./{path}" if str(path).startswith("-") else str(path)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)
