"""Opening a stored run for a command."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.cli.output import note

if TYPE_CHECKING:
    from xarray import DataTree


def open_with_notes(run: str, store: str | None, partial: bool = False) -> DataTree:
    from pipeline.store.reading import read_run

    return read_run(run, store, partial=partial, notify=note)
