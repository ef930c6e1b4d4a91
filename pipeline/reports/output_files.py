"""Saving a file where the user asks, so that it appears whole or not at all."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.store.datasets import ROOT
from pipeline.util.atomic_writes import draft_of
from pipeline.util.errors import InputError, PipelineError
from pipeline.util.option_names import option


def real_path(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 - Path may raise


@contextlib.contextmanager
def saving(file: str | Path, *, force: bool = True, dataset: bool = False) -> Iterator[Path]:
    """Give a path to write to, which takes the name `file` once it is complete."""
    path = real_path(file)
    try:
        _check_replaceable(path, force=force, dataset=dataset)
        with draft_of(path, durable=True) as draft:
            yield draft
            _check_replaceable(path, force=force, dataset=dataset)
    except OSError as error:
        raise PipelineError(f"cannot write {file}: {error.strerror or error}.") from error


def _check_replaceable(path: Path, *, force: bool, dataset: bool) -> None:
    """Refuse to replace a path without `force`, or with something of another kind."""
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}. Create it first.")
    if path.exists() and not (path / ROOT if dataset else path).is_file():
        kind = "a zarr dataset" if dataset else "a file"
        raise InputError(f"{path} exists and is not {kind}, so it will not be replaced.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Add {option('force', True)} to replace it.")
