"""Which rows are compared with which: those of two runs, or of one run along a dimension."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice, product

import numpy as np
import xarray as xr

from pipeline.errors import InputError
from pipeline.names import known_name, plain_name
from pipeline.report.filters import Filter
from pipeline.report.rows import Rows
from pipeline.report.selection import Selection, labelled_rows, passing, tests_result
from pipeline.text import label_text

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


def pairs_across(
    tree: xr.DataTree, selection: Selection, dimension: str, baseline: str | None
) -> Pairs:
    """Rows that differ in `dimension` alone: each against `baseline`, or against all before it."""
    every = _played_rows(tree, selection)
    name = known_name("dimension", dimension, _dimensions(every))
    every = every.of_experiments([each for each, own in every.dimensions.items() if name in own])
    others = [label for label in every.label_names if label != name]
    rows = _chosen(every, selection.filters)
    if baseline is None:
        baselines = rows
        places = (combinations(group.tolist(), 2) for group in rows.groups(others).values())
        advice = "Choose one --baseline, or fewer cells with --where."
        pairs = _gathered(chain.from_iterable(places), len(rows), advice)
    else:
        # A filter on the dimension chooses what to compare with the baseline, and so spares it.
        spared = [test for test in selection.filters if plain_name(test.name) != plain_name(name)]
        baselines = _baseline_rows(_chosen(every, spared), name, baseline)
        rows = passing(rows, [Filter(name, "!=", baseline)])
        pairs = list(_joined(baselines, rows, others))
    if not pairs:
        raise InputError(
            f"there is nothing to compare: no two of the chosen cells differ in {name} alone."
        )
    earlier, later = np.array(pairs).T
    return Pairs(tree, rows.take(later), tree, baselines.take(earlier), across=name)


def pairs_between(baseline_tree: xr.DataTree, tree: xr.DataTree, selection: Selection) -> Pairs:
    """Rows that agree in their experiment, their metric, and every dimension that both have."""
    sides = [_played_rows(each, selection) for each in (baseline_tree, tree)]
    known = list(dict.fromkeys(name for side in sides for name in side.columns))
    filters = [
        replace(test, name=known_name("dimension", test.name, known)) for test in selection.filters
    ]
    baselines, rows = (
        _chosen(side, [test for test in filters if test.name in side.columns]) for side in sides
    )
    places = (
        _joined(baselines, rows, ["metric", *shared], experiments)
        for experiments, shared in _matching_experiments(baselines, rows)
    )
    advice = "The runs sweep different dimensions: choose fewer cells with --where."
    pairs = _gathered(chain.from_iterable(places), max(len(baselines), len(rows)), advice)
    if not pairs:
        raise InputError(
            "there is nothing to compare: no chosen cell has the same experiment, labels and "
            f"metric in both runs. {_outline(baseline_tree, baselines)} {_outline(tree, rows)}"
        )
    earlier, later = np.array(pairs).T
    unpaired = len(baselines) - len(set(earlier)) + len(rows) - len(set(later))
    return Pairs(tree, rows.take(later), baseline_tree, baselines.take(earlier), unpaired=unpaired)


def _played_rows(tree: xr.DataTree, selection: Selection) -> Rows:
    rows = labelled_rows(tree, replace(selection, filters=()))
    if not rows["trials"].any():
        raise InputError(
            f"{tree.attrs['name']} has no trials to compare. `pipeline query` shows exact values."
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


def _dimensions(rows: Rows) -> list[str]:
    return [name for name in rows.columns if rows.has_dimension(name)]


def _baseline_rows(rows: Rows, name: str, baseline: str) -> Rows:
    try:
        found = passing(rows, [Filter(name, "=", baseline)])
    except InputError as error:
        raise InputError(f"--baseline must be one value of {name}; {error}") from None
    if len(set(map(_label_key, found[name].tolist()))) > 1:
        raise InputError(f"--baseline must be one value of {name}, and {baseline!r} is several.")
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


def _joined(
    baselines: Rows, rows: Rows, names: Sequence[str], experiments: tuple[str, str] | None = None
) -> Iterable[tuple[int, int]]:
    """The places of the rows that agree in these columns, within these experiments if given."""
    groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, own in ((1, rows), (0, baselines)):
        places = np.arange(len(own))
        if experiments:
            places = places[own["experiment"] == experiments[side]]
        keys = zip(*(map(_label_key, own[name][places].tolist()) for name in names), strict=True)
        for place, key in zip(places.tolist(), keys, strict=True):
            groups[key][side].append(place)
    return chain.from_iterable(product(*group) for group in groups.values())


def _label_key(label: object) -> str:
    """One run may hold as 7 the label that another holds as 7.0, or among words as "7"."""
    return label_text(int(label) if isinstance(label, float) and label.is_integer() else label)


def _gathered(pairs: Iterable[tuple[int, int]], rows: int, advice: str) -> list[tuple[int, int]]:
    most = max(MOST_PAIRS, rows)
    gathered = list(islice(pairs, most + 1))
    if len(gathered) > most:
        raise InputError(f"that is more than the limit of {most:,} comparisons. {advice}")
    return gathered


def _outline(tree: xr.DataTree, rows: Rows) -> str:
    experiments = (
        f"{name} ({', '.join([*own, *tree[name].attrs['metrics']])})"
        for name, own in rows.dimensions.items()
    )
    return label_text(f"{tree.attrs['name']} has {'; '.join(experiments)}.")
