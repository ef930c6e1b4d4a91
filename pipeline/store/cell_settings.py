"""Stores what each cell simulated on an experiment's grid, and reads it back.

A field that is the same in all cells is an item of an attribute, and any other is a variable.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pipeline.store.format import FORMAT
from pipeline.util.dataset_names import (
    FIXED_SETTINGS,
    JSON_SETTINGS,
    PLUGIN_SIGNATURES,
    RULE_SET,
    SETTING_PREFIX,
)

if TYPE_CHECKING:
    import xarray as xr

MAIN_FIELDS = ("game", "shuffle", "deck_size", "deck", "seed")

Settings = Mapping[str, Sequence[Any]]
"""By field, its value in each cell; or just one value, if all cells have that."""

_ABSENT = {bool: False, int: -1, float: np.nan, str: ""}
"""By the type of a field's values, what stands where the grid has no cell."""


def read_settings(tree: xr.DataTree, experiment: str) -> dict[str, NDArray[np.object_]]:
    """Return each field, and `setting_key`, for the places of the experiment's grid in C order.

    The tree may be a selection from a run. A value is None where the grid has no cell.
    """
    dataset = tree[experiment].dataset
    is_cell = np.ravel(dataset[RULE_SET].values) >= 0
    found: dict[str, Any] = dict.fromkeys(MAIN_FIELDS)
    if tree.attrs["format_version"] == FORMAT:
        found |= dataset.attrs[FIXED_SETTINGS]
        for name in map(str, dataset.data_vars):
            if (field := name.removeprefix(SETTING_PREFIX)) != name:
                values = np.ravel(dataset[name].values)[is_cell].tolist()
                is_json = field in dataset.attrs[JSON_SETTINGS]
                found[field] = json.loads(f"[{','.join(values)}]") if is_json else values
    else:
        from pipeline.store.migrations.datasets import settings_from_config

        found |= settings_from_config(tree, experiment, is_cell)
    columns = {field: np.full(len(is_cell), None) for field in found}
    for field, values in found.items():
        columns[field][is_cell] = values
    return columns


def gathered(settings: Sequence[Mapping[str, Any]], indices: Sequence[int]) -> Settings:
    """Return the fields of cells, of which the i-th has those of `settings[indices[i]]`."""
    columns = {}
    for field in {field: 0 for each in settings for field in each}:
        values = collapsed([each.get(field) for each in settings])
        columns[field] = values if len(values) == 1 else [values[index] for index in indices]
    return columns


def collapsed(values: list[Any]) -> list[Any]:
    """Return just the first value if all are the same, and otherwise all of them."""
    is_fixed = values.count(values[0]) == len(values) and len(set(map(type, values))) == 1
    return values[:1] if is_fixed else values


def code_digest(provenance: Mapping[str, Any], game: str, shuffles: Iterable[str]) -> str:
    """Return a digest of the revisions and plug-in files that play a game and these shuffles."""
    revisions, signatures = provenance["revisions"], provenance[PLUGIN_SIGNATURES]
    own = {game: revisions["games"].get(game)}
    own |= {name: revisions["shuffles"].get(name, 1) for name in shuffles}
    raised = {name: revision for name, revision in own.items() if revision != 1}
    has_plugins = game in signatures["game"] or own.keys() & signatures["shuffle"].keys()
    sources = sorted(
        json.dumps([each["digest"], each.get("libraries", {})], sort_keys=True)
        for each in provenance["plugins"]
        if has_plugins
    )
    text = json.dumps([revisions["streams"], raised, sources], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def setting_attributes(settings: Settings) -> dict[str, Any]:
    return {
        FIXED_SETTINGS: {field: own[0] for field, own in settings.items() if len(own) == 1},
        JSON_SETTINGS: [
            field for field, own in settings.items() if len(own) > 1 and not _array_type(own)
        ],
    }


def setting_arrays(settings: Settings) -> Iterator[tuple[str, Sequence[Any], Any, Any]]:
    """Yield each variable's name, its cells' values, the value of other places, and its dtype."""
    for field, values in settings.items():
        if len(values) > 1:
            kind = _array_type(values)
            stored = values if kind else list(map(json.dumps, values))
            dtype = object if kind in (None, str) else kind
            yield SETTING_PREFIX + field, stored, _ABSENT[kind or str], dtype


def _array_type(values: Sequence[Any]) -> type | None:
    """Return the one type of these values, or None unless an array can hold them as they are."""
    kind, *others = set(map(type, values))
    is_too_large = not others and kind is int and max(map(abs, values)) >= 2**63
    return None if others or is_too_large else kind
