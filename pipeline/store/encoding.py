"""Datasets to and from the files of a zarr hierarchy, in memory."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
import zarr
from zarr.codecs import ZstdCodec
from zarr.core.buffer.cpu import Buffer
from zarr.storage import MemoryStore

from pipeline.store.outline import CellResult, Outline
from pipeline.store.slabs import chunk_shape
from pipeline.store.status import Status, iso_time
from pipeline.store.variables import ExperimentVariables, Variable

# What plain zarr reads where a chunk is lost: never anything that could pass for a count.
_FILL_VALUES = {"i": -1, "f": math.nan, "b": False, "O": ""}


def encode(
    outline: Outline, results: Sequence[Sequence[CellResult]], status: Status, *, state: str
) -> dict[str, bytes]:
    """The dataset's files by path. `results` has a list for each experiment."""
    attributes = {
        **outline.attributes,
        "id": status.id,
        "state": state,
        "trials": _distinct_trials(outline, results),
        "started": iso_time(status.started),
        "finished": iso_time(status.updated),
        "seconds": round(status.updated - status.started, 3),
        "host": status.process.host if status.process else "",
        "workers": status.progress.workers,
    }
    buffers: dict[str, Any] = {}
    store = MemoryStore(buffers)
    root = zarr.create_group(store, zarr_format=3, attributes=attributes)
    for experiment, cells in zip(outline.experiments, results, strict=True):
        variables = ExperimentVariables(
            experiment, cells, outline.attributes["confidence"], outline.attributes["interval"]
        )
        group = root.create_group(experiment.name, attributes=variables.attributes())
        _write(group, variables)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(store)
    return {path: buffers.pop(path).to_bytes() for path in list(buffers)}


def decode(files: Mapping[str, bytes], source: str) -> xr.DataTree:
    """The dataset, whose arrays are unpacked when they are used."""
    tree = xr.open_datatree(_in_memory(files), engine="zarr", zarr_format=3, cache=False)
    tree.encoding["source"] = source
    return tree


def cell_keys(files: Mapping[str, bytes]) -> list[str]:
    """The keys of all the dataset's cells, without the cost of decoding the rest."""
    root = zarr.open_group(_in_memory(files), mode="r", zarr_format=3)
    arrays: list[Any] = [group["cell_key"] for _, group in root.groups()]
    return [key for array in arrays for key in np.ravel(array[...]).tolist()]


def _distinct_trials(outline: Outline, results: Sequence[Sequence[CellResult]]) -> int:
    """Cells with one key share their trials, which count once."""
    most: dict[str, int] = {}
    for experiment, cells in zip(outline.experiments, results, strict=True):
        for key, cell in zip(experiment.keys, cells, strict=True):
            most[key] = max(most.get(key, 0), cell.trials)
    return sum(most.values())


def _in_memory(files: Mapping[str, bytes]) -> Any:
    buffers: dict[str, Any] = {path: Buffer.from_bytes(content) for path, content in files.items()}
    return MemoryStore(buffers, read_only=True)


def _write(group: zarr.Group, variables: Iterable[Variable]) -> None:
    arrays: dict[str, Any] = {}
    for name, dimensions, values, where, whole in variables:
        if name not in arrays:
            arrays[name] = group.create_array(
                name,
                shape=whole or values.shape,
                dtype=str if values.dtype.kind == "O" else values.dtype,
                chunks=chunk_shape(whole or values.shape),
                fill_value=_FILL_VALUES[values.dtype.kind],
                dimension_names=dimensions,
                compressors=ZstdCodec(level=3, checksum=True),
                config={"write_empty_chunks": True},
            )
        arrays[name][(*where, ...)] = values
