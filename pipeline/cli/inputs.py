"""What commands work on: a config, or a stored run."""

from __future__ import annotations

import contextlib
import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.cli.output import note
from pipeline.kernels.notices import on_compile

if TYPE_CHECKING:
    from xarray import DataTree

    from pipeline.config.model import Config


def read_config(path: Path, overrides: list[str] | None) -> Config:
    from pipeline.config.loader import load_config

    with (
        plugins_kept_off_stdout(),
        on_compile(functools.partial(note, "Compiling a game. Later runs reuse it.")),
    ):
        config = load_config(path, overrides=overrides or ())
    for text in config.notes:
        note(f"note: {text}")
    return config


def plugins_kept_off_stdout() -> contextlib.AbstractContextManager[object]:
    """Whatever a plug-in prints goes to stderr, and not among the results."""
    return contextlib.redirect_stdout(sys.stderr)


def open_with_notes(run: str, store: str | None, partial: bool = False) -> DataTree:
    from pipeline.runs.open import read_run

    return read_run(run, store, partial=partial)
