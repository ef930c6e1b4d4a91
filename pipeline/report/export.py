"""Writing a run to a file, which appears whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import xarray as xr

from pipeline.errors import InputError, PipelineError
from pipeline.extras import require_extra
from pipeline.names import unknown_name
from pipeline.report.export_formats import write_csv_file, write_netcdf, write_parquet, write_zarr
from pipeline.report.saving import check_replaceable
from pipeline.report.selection import Selection, labelled_rows

_TABLES = {".csv": write_csv_file, ".parquet": write_parquet}
_DATASETS = {".nc": write_netcdf, ".zarr": write_zarr}
_EXTRAS = {".parquet": "parquet", ".nc": "netcdf"}


def export_run(
    tree: xr.DataTree, file: str, *, distribution: str | None = None, force: bool = False
) -> None:
    """Write the rows, or the whole dataset, in the format that the file's extension names."""
    if "://" in file:
        raise InputError("export writes to this machine: give a path, not an address.")
    extension = _extension(Path(file), distribution)
    try:
        path = Path(os.path.realpath(Path(file).expanduser()))
        _spare_the_run(tree, path)
        with _draft_of(path, force=force, folder=extension == ".zarr") as draft:
            if extension in _TABLES:
                _TABLES[extension](labelled_rows(tree, Selection(distribution=distribution)), draft)
            else:
                _DATASETS[extension](tree, draft)
    except OSError as error:
        raise PipelineError(f"cannot write {file}: {error.strerror or error}.") from error


def _extension(path: Path, distribution: str | None) -> str:
    extension = path.suffix.lower()
    if extension not in _TABLES and extension not in _DATASETS:
        raise InputError(unknown_name("file extension", path.suffix, [*_TABLES, *_DATASETS]))
    if distribution is not None and extension in _DATASETS:
        raise InputError(f"a {extension} export holds every distribution: drop --distribution.")
    if extension in _EXTRAS:
        require_extra(_EXTRAS[extension], f"Exporting to {extension}")
    return extension


def _spare_the_run(tree: xr.DataTree, path: Path) -> None:
    source = Path(os.path.realpath(tree.encoding["source"]))
    if path.is_relative_to(source) or source.is_relative_to(path):
        raise InputError(f"{path} overlaps the run that is being exported. Choose another path.")


@contextlib.contextmanager
def _draft_of(path: Path, *, force: bool, folder: bool) -> Iterator[Path]:
    """A place to write, which takes the name `path` once it is complete."""
    _check_free(path, force=force, folder=folder)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=path.parent) as scratch:
        draft = Path(scratch, "draft")
        yield draft
        if not folder:
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
        _check_free(path, force=force, folder=folder)
        _move_over(draft, path, aside=Path(scratch, "old"))


def _check_free(path: Path, *, force: bool, folder: bool) -> None:
    check_replaceable(path, dataset=folder)
    if path.exists() and not force:
        raise InputError(f"{path} exists. Add --force to replace it.")


def _move_over(draft: Path, path: Path, *, aside: Path) -> None:
    """A folder cannot be replaced in one step, so the old one is put back if the second fails."""
    try:
        if path.is_dir():
            path.rename(aside)
        draft.replace(path)
    except BaseException:
        if aside.exists() and not path.exists():
            aside.rename(path)
        raise
