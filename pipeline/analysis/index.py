"""Runs in a form that is quick to load by the thousand, kept in the cache folder.

A finished run never changes and its id is its own, so an entry cannot go stale.
"""

import contextlib
import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pipeline import stats
from pipeline.analysis.rows import MET, Rows, run_rows
from pipeline.analysis.simulated import MAIN_FIELDS, simulated_fields, uses_plugins
from pipeline.analysis.stored_sweeps import Coded, coded
from pipeline.stats.estimates import IntervalMethod
from pipeline.store.samples import (
    cells_with_targets,
    deal_keys,
    flat,
    observable_samples,
    rule_sets,
    search_of,
)
from pipeline.util.cache import cache_folder, read_cached, write_cached
from pipeline.util.dataset_names import CELL_KEY, METRIC_FIELDS, RULE_SET, STOP_REASON, TRIALS
from pipeline.version import __version__

NUMBERS = (*METRIC_FIELDS, "z")

_REVISION = 1
"""Raised whenever an entry would hold something else."""
_ARRAY = 1


class IndexedExperiment(NamedTuple):
    """From `places` to `is_stopped` there is an item for each cell; after that, for each row."""

    name: str
    observables: list[str]
    notes: Mapping[str, list[str]]
    """For each metric, the caveats of its rules."""
    searched_metric: str | None
    code: str
    """Equal for experiments that were played by the same revisions and plug-ins."""
    places: NDArray[np.intp]
    labels: Mapping[str, Coded]
    simulated: Mapping[str, Coded]
    keys: NDArray[np.bytes_]
    trials: NDArray[np.int64]
    stop_reason: Coded
    is_stopped: NDArray[np.bool_]
    cell_of: NDArray[np.int32]
    metric: Coded
    numbers: NDArray[np.float64]
    """A line for each of `NUMBERS`."""
    p_values: NDArray[np.float64]
    gaps: NDArray[np.bool_]
    met: NDArray[np.int64] | None
    """-1 where the metric has no condition."""


class IndexedCounts(NamedTuple):
    """The values that occurred in an experiment. `cell_of` counts cells as its index entry does."""

    observable: Coded
    cell_of: NDArray[np.int32]
    value: NDArray[np.int64]
    number: NDArray[np.int64]


@dataclass
class IndexedRun:
    """`open` gives the dataset, which is read only if `entry` is missing or counts are needed."""

    label: str
    open: Callable[[], xr.DataTree]
    entry: Path | None = None
    confidence: float = field(init=False)
    method: IntervalMethod = field(init=False)
    experiments: list[IndexedExperiment] = field(init=False)

    def __post_init__(self) -> None:
        self.confidence, self.method, stored = self._part("rows", _rows_entry)
        self.experiments = [_restored(each) for each in stored]

    def counts(self) -> list[IndexedCounts]:
        stored = self._part("counts", _counts_entry)
        return [IndexedCounts(Coded(*observable), *rest) for observable, *rest in stored]

    def _part(self, suffix: str, make: Callable[[xr.DataTree], object]) -> Any:
        path = self.entry and Path(f"{self.entry}.{suffix}")
        if (content := path and read_cached(path)) is None:
            content = msgpack.packb(make(self.open()), default=_packed)
            if path:
                write_cached(path, content)
        return msgpack.unpackb(content, ext_hook=_unpacked)


class Index:
    """The entries of one store's runs."""

    def __init__(self, store_url: str) -> None:
        self._folder = cache_folder() / "index" / _hashed(store_url)

    def entry(self, label: str) -> Path:
        return self._folder / _hashed([label, __version__, _REVISION, stats.REVISION])

    def table(self, name: str, labels: Collection[str]) -> Path:
        """The start of the name of a file that holds a table of just these runs."""
        return self._folder / f"{name}-{self.entry(' '.join(sorted(labels))).name}"

    def has(self, label: str) -> bool:
        return Path(f"{self.entry(label)}.rows").exists()

    def keep_only(self, labels: Collection[str]) -> None:
        kept = {self.entry(label).name for label in labels}
        with contextlib.suppress(OSError):
            for path in self._folder.iterdir():
                if path.suffix in (".rows", ".counts") and path.stem not in kept:
                    path.unlink()


def _rows_entry(tree: xr.DataTree) -> object:
    experiments = [_experiment(tree, *each) for each in run_rows(tree).split("experiment")]
    return tree.attrs["confidence"], tree.attrs["interval"], experiments


def _experiment(tree: xr.DataTree, name: str, rows: Rows) -> IndexedExperiment:
    dataset = tree[name].dataset
    places, firsts, cell_of = np.unique(rows.cells, return_index=True, return_inverse=True)
    simulated = simulated_fields(tree, name, places)
    labels = {}
    for dimension in dataset.attrs["dimensions"]:
        own = rows[dimension][firsts]
        means_the_same = dimension in MAIN_FIELDS and all(
            own == simulated[dimension].at(slice(None))
        )
        is_taken = dimension in (*MAIN_FIELDS, "run") and not means_the_same
        labels[f"sweep.{dimension}" if is_taken else dimension] = coded(own)
    every = rule_sets(dataset)
    notes = {
        metric: list(dict.fromkeys(note for rules in every for note in rules.notes_on(metric)))
        for metric in dataset.attrs["metrics"]
    }
    search, met = search_of(dataset), rows.field(MET)
    return IndexedExperiment(
        name,
        dataset.attrs["observables"],
        notes,
        search.metric if search else None,
        _code(tree, name),
        places,
        labels,
        simulated,
        deal_keys(dataset)[places].astype(object).astype("S"),
        flat(dataset, TRIALS)[places],
        coded(flat(dataset, STOP_REASON)[places]),
        cells_with_targets(dataset)[places],
        cell_of.astype(np.int32),
        coded(rows["metric"]),
        np.array([rows[each] for each in NUMBERS]),
        rows.p_values,
        rows.gaps,
        None if met is None else np.array([-1 if each is None else each for each in met]),
    )


def _code(tree: xr.DataTree, experiment: str) -> str:
    revisions, attributes = tree.attrs["revisions"], tree[experiment].attrs
    own = {attributes["game"]: revisions["games"].get(attributes["game"])}
    own |= {name: revisions["shuffles"].get(name, 1) for name in attributes["shuffles"]}
    plugins = tree.attrs["plugins"] if uses_plugins(tree, experiment) else []
    raised = {name: revision for name, revision in own.items() if revision != 1}
    sources = sorted(json.dumps([each["digest"], each.get("libraries", {})]) for each in plugins)
    return _hashed([revisions["streams"], raised, sources])


def _counts_entry(tree: xr.DataTree) -> object:
    entries = []
    for name in tree.attrs["experiments"]:
        parts = list(_counts(tree[name].dataset))
        columns = [np.concatenate(each) for each in zip(*parts, strict=True)]
        observable, *others = columns or [np.zeros(0, np.int64)] * 4
        entries.append((coded(observable), *others))
    return entries


def _counts(dataset: xr.Dataset) -> Iterator[tuple[NDArray[Any], ...]]:
    """Cells with one key share their trials, so only the one that has most is listed."""
    places = np.flatnonzero(flat(dataset, RULE_SET) >= 0)
    by_trials = places[np.argsort(flat(dataset, TRIALS)[places], kind="stable")].tolist()
    longest = np.array(
        list(dict(zip(flat(dataset, CELL_KEY)[by_trials], by_trials, strict=True)).values())
    )
    for name in dataset.attrs["observables"]:
        for sample in observable_samples(dataset, name, longest):
            chosen = np.isin(sample.cells, longest)
            counts = sample.counts[chosen]
            cell, *cards, value = np.nonzero(counts)
            names = [f"{name}[{card + 1}]" for card in range(sample.observable.cards or 0)]
            yield (
                np.array(names or [name], object)[cards[0] if cards else np.zeros_like(cell)],
                places.searchsorted(sample.cells[chosen][cell]).astype(np.int32),
                sample.observable.values[value],
                counts[counts != 0],
            )


def _restored(stored: Sequence[Any]) -> IndexedExperiment:
    fields: dict[str, Any] = dict(zip(IndexedExperiment._fields, stored, strict=True))
    for name in ("labels", "simulated"):
        fields[name] = {column: Coded(*each) for column, each in fields[name].items()}
    for name in ("stop_reason", "metric"):
        fields[name] = Coded(*fields[name])
    return IndexedExperiment(**fields)


def _packed(value: object) -> object:
    if not isinstance(value, np.ndarray):
        return str(value)  # An integer of over 64 bits.
    return msgpack.ExtType(_ARRAY, msgpack.packb([value.dtype.str, value.shape, value.tobytes()]))


def _unpacked(_: int, content: bytes) -> NDArray[Any]:
    dtype, shape, data = msgpack.unpackb(content)
    array: NDArray[Any] = np.frombuffer(data, dtype).reshape(shape)
    return array


def _hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
