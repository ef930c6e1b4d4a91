"""Loading a config for a command."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.config.model import Config


def read_config(path: Path, overrides: list[str] | None) -> Config:
    from pipeline.config.loading import load_config

    with plugins_kept_off_stdout():
        return load_config(path, overrides=overrides or ())


def plugins_kept_off_stdout() -> contextlib.AbstractContextManager[object]:
    """Whatever a plug-in prints goes to stderr, and not among the results."""
    return contextlib.redirect_stdout(sys.stderr)
