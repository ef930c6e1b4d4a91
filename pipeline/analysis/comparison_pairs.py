"""Which rows are compared with which: those of two runs, or of one run along a dimension."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice, product

import numpy as np
import xarray as xr

from pipeline.analysis.filters import Filter
from pipeline.analysis.parameters import cell_parameters
from pipeline.analysis.rows import Rows
from pipeline.analysis.selection import (
    Selection,
    labelled_rows,
    passing,
    tests_result,
    with_simulated,
)
from pipeline.util.dataset_names import TRIALS
from pipeline.util.errors import InputError
from pipeline.util.names import find_name, known_name, plain_name
from pipeline.util.option_names import option
from pipeline.util.text import label_text

MOST_PAIRS = 200_000
"""The limit applies only where there would be more comparisons than rows."""


@dataclass(frozen=True)
class Pairs:
    """Row i of `rows` is compared with row i of `baseline_rows`."""

    tree: xr.DataTree
    rows: Rows
    baseline_tree: xr.DataTree
    baseline_rows: Rows
    across: str | None = None
    unpaired: int = 0
    """How many of the chosen rows have no counterpart in the other run."""
    notes: Sequence[str] = ()
    """How dimensions that only one of the runs has were dealt with."""


def pairs_across(
    tree: xr.DataTree, selection: Selection, dimension: str, baseline: str | None
) -> Pairs:
    """Rows that differ in `dimension` alone: each against `baseline`, or against all before it."""
    every = with_simulated(tree, _played_rows(tree, selection), selection.names)
    name = known_name("dimension", dimension, every.dimension_names)
    every = every.of_experiments([each for each, own in every.dimensions.items() if name in own])
    others = [label for label in every.label_names if label != name]
    rows = _chosen(every, selection.filters)
    if baseline is None:
        baselines = rows
        places = (combinations(group.tolist(), 2) for group in rows.groups(others).values())
        advice = f"Choose one {option('baseline')}, or fewer cells with {option('where')}."
        pairs = _gathered(chain.from_iterable(places), max(MOST_PAIRS, len(rows)), 0, advice)
    else:
        # A filter on the dimension chooses what to compare with the baseline, and so spares it.
        spared = [test for test in selection.filters if plain_name(test.name) != plain_name(name)]
        baselines = _baseline_rows(_chosen(every, spared), name, baseline)
        rows = passing(rows, [Filter(name, "!=", baseline)])
        pairs = list(_joined(_keys(baselines, others), _keys(rows, others)))
    if not pairs:
        raise InputError(
            f"there is nothing to compare: no two of the chosen cells differ in {name} alone."
        )
    earlier, later = np.array(pairs).T
    return Pairs(tree, rows.take(later), tree, baselines.take(earlier), across=name)


def pairs_between(baseline_tree: xr.DataTree, tree: xr.DataTree, selection: Selection) -> Pairs:
    """Rows that agree in experiment, metric, shared dimensions, and parameters that both sweep."""
    sides = [_played_rows(each, selection) for each in (baseline_tree, tree)]
    # A dimension that one run lacks chooses among the other's cells alone.
    names = [n for n in selection.names if not any(find_name(n, each.columns) for each in sides)]
    sides = [
        with_simulated(*each, names) for each in zip((baseline_tree, tree), sides, strict=True)
    ]
    known = list(dict.fromkeys(name for side in sides for name in (*side.columns, *side.hidden)))
    filters = [
        replace(test, name=known_name("dimension", test.name, known)) for test in selection.filters
    ]
    baselines, rows = (
        _chosen(side, [test for test in filters if test.name in side.columns]) for side in sides
    )
    advice = f"The runs sweep different dimensions: choose fewer cells with {option('where')}."
    pairs: list[tuple[int, int]] = []
    notes: list[str] = []
    for (old, new), shared in _matching_experiments(baselines, rows):
        paths, swept = _swept_by_both((baseline_tree, old), (tree, new), shared)
        keys = [
            _keys(side, ["metric", *shared], experiment, values)
            for side, experiment, values in zip((baselines, rows), (old, new), swept, strict=True)
        ]
        most = max(MOST_PAIRS, len(baselines), len(rows))
        own = _gathered(_joined(*keys), most, len(pairs), advice)
        notes += _pairing_notes(new, paths, own, baselines.dimensions[old], rows.dimensions[new])
        pairs += own
    if not pairs:
        raise InputError(
            "there is nothing to compare: no chosen cell has the same experiment, labels and "
            f"metric in both runs. {_outline(baseline_tree, baselines)} {_outline(tree, rows)}"
        )
    earlier, later = np.array(pairs).T
    unpaired = len(baselines) - len(set(earlier)) + len(rows) - len(set(later))
    return Pairs(
        tree,
        rows.take(later),
        baseline_tree,
        baselines.take(earlier),
        unpaired=unpaired,
        notes=notes,
    )


def _played_rows(tree: xr.DataTree, selection: Selection) -> Rows:
    rows = labelled_rows(tree, replace(selection, filters=()))
    if not rows["trials"].any():
        raise InputError(
            f"{tree.attrs['name']} has no trials to compare. A query shows exact values."
        )
    return rows.take(rows["trials"] > 0)


def _chosen(rows: Rows, filters: Sequence[Filter]) -> Rows:
    for test in filters:
        if tests_result(rows, test):
            raise InputError(
                f"in the filter {str(test)!r}: compare chooses cells by their dimensions only, "
                "since choosing them by their results would bias the differences."
            )
    return passing(rows, filters)


def _baseline_rows(rows: Rows, name: str, baseline: str) -> Rows:
    one_value = f"{option('baseline')} must be one value of {name}"
    try:
        found = passing(rows, [Filter(name, "=", baseline)])
    except InputError as error:
        raise InputError(f"{one_value}; {error}") from None
    if len(set(map(_label_key, found[name].tolist()))) > 1:
        raise InputError(f"{one_value}, and {baseline!r} is several.")
    return found


def _matching_experiments(baselines: Rows, rows: Rows) -> list[tuple[tuple[str, str], list[str]]]:
    """Experiments of one name, or each run's only one, with the dimensions that both have."""
    names = [(name, name) for name in rows.dimensions if name in baselines.dimensions]
    if len(baselines.dimensions) == len(rows.dimensions) == 1:
        names = list(zip(baselines.dimensions, rows.dimensions, strict=True))
    return [
        ((old, new), [name for name in rows.dimensions[new] if name in baselines.dimensions[old]])
        for old, new in names
    ]


def _swept_by_both(
    baseline: tuple[xr.DataTree, str], other: tuple[xr.DataTree, str], shared: Sequence[str]
) -> tuple[list[str], list[list[Hashable] | None]]:
    """The parameters that both experiments vary along dimensions which they do not share.

    With them come, for each experiment, their values in each cell.
    """
    grids = [tree[name][TRIALS].sizes for tree, name in (baseline, other)]
    if any(len(grid) == len(shared) for grid in grids):
        return [], [None, None]
    sides = [cell_parameters(*each) for each in (baseline, other)]
    varied = []
    for grid, cells in zip(grids, sides, strict=True):
        # Each cell is held against the first one that has the same shared labels.
        firsts = np.arange(len(cells)).reshape(tuple(grid.values()))
        along = tuple(slice(None if name in shared else 1) for name in grid)
        firsts = np.broadcast_to(firsts[along], firsts.shape).ravel()
        differences = (
            cell.items() ^ cells[first].items() for cell, first in zip(cells, firsts, strict=True)
        )
        varied.append({path for each in differences for path, _ in each})
    paths = sorted(varied[0] & varied[1])
    return paths, [[tuple(map(cell.get, paths)) for cell in cells] for cells in sides]


def _pairing_notes(
    experiment: str,
    paths: list[str],
    pairs: list[tuple[int, int]],
    old: Collection[str],
    new: Collection[str],
) -> Iterator[str]:
    unshared = ", ".join(name for name in (*old, *new) if (name in old) != (name in new))
    title = label_text(f"in {experiment}, only one of the runs sweeps each of: {unshared}.")
    if paths:
        yield f"{title} Cells are paired by {label_text(', '.join(paths))}."
    if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
        narrow = f"Narrow with {option('where')}."
        yield f"{title} Cells are crossed: each meets all that fit it. {narrow}"


def _keys(
    rows: Rows,
    names: Sequence[str],
    experiment: str | None = None,
    by_cell: list[Hashable] | None = None,
) -> dict[int, Hashable]:
    """By place, what a row is paired on: these columns, and its cell's item of `by_cell`."""
    places = np.arange(len(rows))
    if experiment is not None:
        places = places[rows["experiment"] == experiment]
    columns: list[Iterable[Hashable]] = [
        map(_label_key, rows[name][places].tolist()) for name in names
    ]
    if by_cell:
        columns.append(by_cell[cell] for cell in rows.cells[places])
    return dict(zip(places.tolist(), zip(*columns, strict=True), strict=True))


def _joined(baselines: dict[int, Hashable], rows: dict[int, Hashable]) -> Iterable[tuple[int, int]]:
    """Each two places whose keys are equal."""
    groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, keys in ((1, rows), (0, baselines)):
        for place, key in keys.items():
            groups[key][side].append(place)
    return chain.from_iterable(product(*group) for group in groups.values())


def _label_key(label: object) -> str:
    """One run may hold as 7 the label that another holds as 7.0, or among words as "7"."""
    return label_text(int(label) if isinstance(label, float) and label.is_integer() else label)


def _gathered(
    pairs: Iterable[tuple[int, int]], most: int, already: int, advice: str
) -> list[tuple[int, int]]:
    gathered = list(islice(pairs, most - already + 1))
    if already + len(gathered) > most:
        raise InputError(f"that is more than the limit of {most:,} comparisons. {advice}")
    return gathered


def _outline(tree: xr.DataTree, rows: Rows) -> str:
    experiments = (
        f"{name} ({', '.join([*own, *tree[name].attrs['metrics']])})"
        for name, own in rows.dimensions.items()
    )
    return label_text(f"{tree.attrs['name']} has {'; '.join(experiments)}.")
