"""Opens the stored run that a command works on."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xarray import DataTree


def open_with_notes(run: str, store: str | None, partial: bool = False) -> DataTree:
    from pipeline.runs.open import read_run

    return read_run(run, store, partial=partial)
