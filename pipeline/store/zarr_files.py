"""Datasets to and from the files of a zarr hierarchy, in memory."""

import functools
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import xarray as xr
import zarr
from zarr.buffer.cpu import Buffer
from zarr.storage import MemoryStore

from pipeline.store.arrays import array_files, is_one_chunk, read_one_chunk
from pipeline.store.datasets import ROOT
from pipeline.store.manifest import CellResult, Manifest
from pipeline.store.status import Status, iso_time
from pipeline.store.variables import ExperimentVariables
from pipeline.util.dataset_names import CELL_KEY, IS_PAIRED, PAIR_KEY

_MOST_VALUES_UNPACKED = 1 << 21


def encode(
    outline: Manifest, results: Sequence[Sequence[CellResult]], status: Status, *, state: str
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
    files: dict[str, bytes] = {}
    for experiment, cells in zip(outline.experiments, results, strict=True):
        variables = ExperimentVariables(
            experiment, cells, outline.attributes["confidence"], outline.attributes["interval"]
        )
        files[f"{experiment.name}/{ROOT}"] = json.dumps(
            _group(variables.attributes()), indent=2
        ).encode()
        files |= {f"{experiment.name}/{path}": content for path, content in array_files(variables)}
    root = _group(attributes) | _consolidated(_descriptions(files))
    return files | {ROOT: json.dumps(root).encode()}


def decode(files: Mapping[str, bytes], source: str) -> xr.DataTree:
    """The dataset as xarray opens it, with arrays that are unpacked when they are used."""
    tree = xr.open_datatree(_in_memory(files), engine="zarr", zarr_format=3, cache=False)
    tree.encoding["source"] = source
    return tree


def decode_values(files: Mapping[str, bytes], source: str) -> xr.DataTree:
    """The same values and attributes, far sooner if the dataset is small enough to unpack whole."""
    root = json.loads(files[ROOT])
    described = (root.get("consolidated_metadata") or {}).get("metadata", {})
    arrays = {path: each for path, each in described.items() if each["node_type"] == "array"}
    size = sum(math.prod(each["shape"]) for each in arrays.values())
    if not arrays or size > _MOST_VALUES_UNPACKED or not all(map(is_one_chunk, arrays.values())):
        return decode(files, source)
    variables: dict[str, dict[str, Any]] = defaultdict(dict)
    for path, each in arrays.items():
        group, _, name = path.rpartition("/")
        values = read_one_chunk(files, path, each)
        variables[group][name] = xr.Variable(each.get("dimension_names", ()), values, fastpath=True)
    groups = {
        path: xr.Dataset(variables[path], attrs=each["attributes"])
        for path, each in described.items()
        if path in variables
    }
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=root["attributes"]), **groups})
    tree.encoding["source"] = source
    return tree


def journal_keys(files: Mapping[str, bytes]) -> list[str]:
    """The keys of all the dataset's cells and pairs, without the cost of decoding the rest."""
    root = zarr.open_group(_in_memory(files), mode="r", zarr_format=3)
    arrays: list[Any] = []
    for _, group in root.groups():
        arrays.append(group[CELL_KEY])
        if group.attrs.get(IS_PAIRED) and PAIR_KEY in group:
            arrays.append(group[PAIR_KEY])
    return [key for array in arrays for key in np.ravel(array[...]).tolist()]


def _distinct_trials(outline: Manifest, results: Sequence[Sequence[CellResult]]) -> int:
    """Cells with one key share their trials, which count once."""
    most: dict[str, int] = {}
    for experiment, cells in zip(outline.experiments, results, strict=True):
        for key, cell in zip(experiment.keys, cells, strict=True):
            most[key] = max(most.get(key, 0), cell.trials)
    return sum(most.values())


def _in_memory(files: Mapping[str, bytes]) -> Any:
    buffers: dict[str, Any] = {path: Buffer.from_bytes(content) for path, content in files.items()}
    return MemoryStore(buffers, read_only=True)


def _group(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {"attributes": attributes, "zarr_format": 3, "node_type": "group"}


def _descriptions(files: Mapping[str, bytes]) -> dict[str, Any]:
    """Of every group and array, in zarr's own order: its reader needs siblings to lie together."""
    paths = [path.removesuffix(f"/{ROOT}") for path in files if path.endswith(f"/{ROOT}")]
    paths.sort(key=lambda path: (path.count("/"), normalize("NFKC", path).casefold()))
    parsed = functools.cache(json.loads)
    found = {path: parsed(files[f"{path}/{ROOT}"]) for path in paths}
    return {path: each if "/" in path else each | _consolidated({}) for path, each in found.items()}


def _consolidated(descriptions: dict[str, Any]) -> dict[str, Any]:
    own = {"kind": "inline", "must_understand": False, "metadata": descriptions}
    return {"consolidated_metadata": own}
