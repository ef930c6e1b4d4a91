"""Saving a plot or a page."""

import os
from pathlib import Path

from pipeline.errors import InputError
from pipeline.store.files import LocalFiles


def save(path: Path, content: bytes) -> None:
    """An older file of that name is replaced only once the new one is whole."""
    target = Path(os.path.realpath(path.expanduser()))
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent}. Create it first.")
    if target.exists() and not target.is_file():
        raise InputError(f"{path} exists and is not a file, so it will not be replaced.")
    LocalFiles(target.parent).write(target.name, content)
