"""Saving a file where the user asks."""

import os
from pathlib import Path

from pipeline.errors import InputError
from pipeline.store.datasets import ROOT
from pipeline.store.files import LocalFiles


def save(path: Path, content: bytes) -> None:
    """An older file of that name is replaced only once the new one is whole."""
    target = Path(os.path.realpath(path.expanduser()))
    check_replaceable(target)
    LocalFiles(target.parent).write(target.name, content)


def check_replaceable(path: Path, *, dataset: bool = False) -> None:
    """Only a file may replace a file, and only a zarr dataset a zarr dataset."""
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}. Create it first.")
    if path.exists() and not (path / ROOT if dataset else path).is_file():
        kind = "a zarr dataset" if dataset else "a file"
        raise InputError(f"{path} exists and is not {kind}, so it will not be replaced.")
