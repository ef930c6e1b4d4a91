"""Datasets to and from the files of a zarr hierarchy, in memory."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
import zarr
from zarr.codecs import ZstdCodec
from zarr.core.buffer.cpu import Buffer
from zarr.storage import MemoryStore

from pipeline.store.outline import CellResult, Outline
from pipeline.store.status import Status, iso_time
from pipeline.store.variables import ExperimentVariables, Variable

_MOST_VALUES_PER_CHUNK = 1 << 19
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
        for variable in variables:
            _add(group, variable)
            del variable
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(store)
    return {path: buffer.to_bytes() for path, buffer in buffers.items()}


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


def _add(group: zarr.Group, variable: Variable) -> None:
    values = variable.values
    array = group.create_array(
        variable.name,
        shape=values.shape,
        dtype=str if values.dtype.kind == "O" else values.dtype,
        chunks=_chunk_shape(values.shape),
        fill_value=_FILL_VALUES[values.dtype.kind],
        dimension_names=variable.dimensions,
        compressors=ZstdCodec(level=3, checksum=True),
        config={"write_empty_chunks": True},
    )
    # A slab at a time, or zarr copies every chunk at once.
    step = array.chunks[0] if values.ndim else 0
    if not step:
        array[...] = values
        return
    for first in range(0, len(values), step):
        array[first : first + step] = values[first : first + step]


def _chunk_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Whole trailing axes, and as much of the leading ones as fits."""
    chunks: list[int] = []
    for length in reversed(shape):
        room = _MOST_VALUES_PER_CHUNK // math.prod(chunks)
        chunks.insert(0, int(np.clip(room, 1, length)))
    return tuple(chunks)
