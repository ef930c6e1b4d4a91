"""A run in the file formats of other tools."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from pipeline.errors import InputError
from pipeline.report.rows import Column, Rows
from pipeline.report.writers import write_csv
from pipeline.store.datasets import publish
from pipeline.store.format import DamagedError
from pipeline.store.reading import fetch_finished
from pipeline.store.store import open_files
from pipeline.text import label_text


def write_csv_file(rows: Rows, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(rows.records(), list(rows.columns), stream)


def write_parquet(rows: Rows, path: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    columns = {
        name: pyarrow.array(_of_one_type(column), from_pandas=True)
        for name, column in rows.columns.items()
    }
    with path.open("wb") as stream:
        pyarrow.parquet.write_table(pyarrow.table(columns), stream, compression="zstd")


def write_netcdf(tree: xr.DataTree, path: Path) -> None:
    groups = {group.path: _for_netcdf(group.to_dataset()) for group in tree.subtree}
    try:
        content = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    except ValueError as error:
        raise InputError(f"netCDF cannot hold this run ({error}). Use .zarr instead.") from None
    # HDF5 does not recover from a failed write, so it never sees the disk.
    path.write_bytes(content)


def write_zarr(tree: xr.DataTree, path: Path) -> None:
    """A copy of the very files, so that its checksums hold and every command still reads it."""
    fetched = fetch_finished(tree.encoding["source"], None, lambda _: None)
    if fetched.damaged:
        raise DamagedError(fetched.damage())
    publish(open_files(str(path.parent)), path.name, fetched.contents)


def _of_one_type(column: Column) -> Column | list[Any]:
    """Two experiments may label one dimension with numbers and with words. Then all are text."""
    if column.dtype != object:
        return column
    labels: list[Any] = column.tolist()
    types = {type(label) for label in labels if label is not None}
    if len(types) <= 1 or types == {int, float}:
        return labels
    return [label if label is None or type(label) is str else label_text(label) for label in labels]


def _for_netcdf(stored: xr.Dataset) -> xr.Dataset:
    dataset = stored.drop_encoding().drop_attrs()
    for variable in dataset.variables.values():
        if variable.dtype.kind in "OT":
            variable.encoding["dtype"] = str
        elif variable.ndim:
            variable.encoding["zlib"] = True
    return dataset.assign_attrs(_flat_attributes(stored.attrs))


def _flat_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """netCDF has no nested values, so those become JSON. Checksums are of the zarr files only."""
    return {
        name: value if type(value) in (str, int, float) else json.dumps(value)
        for name, value in attributes.items()
        if name != "checksums"
    }
