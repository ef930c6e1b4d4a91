"""What a reader must be told about rows before trusting them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import xarray as xr

from pipeline.analysis.answers import LOWER_BOUND
from pipeline.analysis.rows import RUN, Rows
from pipeline.reports.rounding import exact_text, interval_texts, percent_text, z_text
from pipeline.stats.metrics import LargestDistance
from pipeline.stats.rules import OPEN_RANGE_NOTE
from pipeline.store.samples import flat, metric_samples, rule_sets, search_of
from pipeline.util.dataset_names import RULE_SET, SEARCH, STOP_REASON
from pipeline.util.text import counted, label_text, labels_text

Note = tuple[str, str]
"""A metric's name, and a caveat about it."""

_MOST_GAPS_LISTED = 5
_DISTANCE_NOTES = (
    "with no exact value it is only a lower bound. It cannot prove a deck mixed, or rank shuffles.",
    "near 0 the estimate is biased upward, so go by its interval.",
)


def warnings(tree: xr.DataTree, rows: Rows) -> list[str]:
    """Whatever is amiss with the run or with these rows of it."""
    swept = {name for name in rows.dimensions if SEARCH not in tree[name].attrs}
    found = [
        _partial_warning(tree),
        max_warning(rows.take(rows["stop_reason"] == "max").where("experiment", swept)),
        gap_warning(rows),
        *unknown_estimates(tree, rows),
    ]
    return [warning for warning in found if warning]


def metric_notes(tree: xr.DataTree, rows: Rows) -> list[str]:
    """The caveats of the metrics among `rows`."""
    groups = rows.groups(["experiment", "metric"]) if "metric" in rows.columns else {}
    every = {name: rule_sets(tree[name].dataset) for name in {name for name, _ in groups}}
    notes: list[Note] = []
    for (experiment, name), places in groups.items():
        stored = [note for rules in every[experiment] for note in rules.notes_on(name)]
        notes += applicable_notes(tree[experiment].attrs["game"], stored, rows.take(places))
    return joined_notes(notes)


def applicable_notes(game: str, stored: Sequence[str], rows: Rows) -> list[Note]:
    """Of the notes in one metric's rules, what its rows need."""
    name = rows["metric"][0]
    if (game, name) == LOWER_BOUND:
        applies = np.isnan(rows["exact"]).any(), (rows["low"] == 0).any()
        stored = list(compress(_DISTANCE_NOTES, applies))
    has_intervals = any(rows["trials"].tolist())
    return [(name, note) for note in stored if has_intervals or note != OPEN_RANGE_NOTE]


def joined_notes(notes: Iterable[Note]) -> list[str]:
    """Each note once, after the names of all the metrics that it is about."""
    metrics: dict[str, list[str]] = defaultdict(list)
    for name, note in dict.fromkeys(notes):
        metrics[note].append(name)
    return [label_text(f"{', '.join(names)}: {note}") for note, names in metrics.items()]


def estimate_sources(tree: xr.DataTree, rows: Rows) -> list[str]:
    """For each row whose metric chooses among observables, the one that gave its estimate."""
    sources = np.full(len(rows), "", object)
    groups = rows.groups(["experiment", "metric"]) if "metric" in rows.columns else {}
    for (experiment, name), places in groups.items():
        dataset, found = tree[experiment].dataset, dict[int, str]()
        own = (rules.metrics.get(name) for rules in rule_sets(dataset))
        if any(isinstance(metric, LargestDistance) for metric in own):
            for sample in metric_samples(dataset, name, rows.cells[places]):
                if isinstance(sample.metric, LargestDistance):
                    found |= dict(
                        zip(sample.cells, sample.metric.sources(sample.counts), strict=True)
                    )
            sources[places] = [found.get(cell, "") for cell in rows.cells[places]]
    return list(np.where(np.isnan(rows["estimate"]), "", sources))


def unknown_estimates(tree: xr.DataTree, rows: Rows) -> Iterator[str]:
    """Why rows that have trials have no estimate."""
    if "metric" not in rows.columns:
        return
    blank = rows.take(np.isnan(rows["estimate"]) & rows["trials"].astype(bool))
    for (experiment, name), places in blank.groups(["experiment", "metric"]).items():
        dataset = tree[experiment].dataset
        rules = rule_sets(dataset)[flat(dataset, RULE_SET)[blank.cells[places[0]]]]
        cells = counted(len(set(blank.cells[places])), "cell")
        why = rules.metrics[name].why_unknown()
        yield label_text(f"{name} has no estimate in {cells} of {experiment}: {why}.")


def partial_mark(tree: xr.DataTree) -> str:
    """What follows a title, so that a table or a plot of an unfinished run says so itself."""
    return " (PARTIAL: the run is unfinished)" if tree.attrs["state"] == "partial" else ""


def sample_description(tree: xr.DataTree, rows: Rows, *, intervals: bool = True) -> str:
    """The game, the trials and the level behind the rows of one experiment."""
    game, trials = label_text(tree[rows["experiment"][0]].attrs["game"]), trial_counts(rows)
    if not trials:
        return game
    if trials == {0}:
        is_finished = tree.attrs["state"] == "finished"
        return f"{game}, no trials{': exact values alone' if is_finished else ' so far'}"
    fewest = f"{min(trials):,} to " if len(trials) > 1 else ""
    description = f"{game}, {fewest}{counted(max(trials), 'trial')} a cell"
    if not intervals:
        return description
    joint = family_clause(rows)
    search = search_of(tree[rows["experiment"][0]].dataset)
    if search and search.metric in rows.columns.get("metric", ()):
        joint += f", {label_text(search.metric)}'s widened to hold for a whole search"
    return f"{description}, {percent_text(rows.confidence)} intervals{joint}"


def family_clause(rows: Rows) -> str:
    """What follows the word "intervals", if they are simultaneous."""
    return f" that hold for {rows.family:,} rows at once" if rows.family > 1 else ""


def trial_counts(rows: Rows) -> set[int]:
    return set(rows["trials"].tolist()) - {None}


def _partial_warning(tree: xr.DataTree) -> str | None:
    if not partial_mark(tree):
        return None
    groups = (tree[name].dataset for name in tree.attrs["experiments"])
    reasons = np.concatenate([flat(group, STOP_REASON).astype(object) for group in groups])
    unfinished, cells = (
        np.sum(reasons == "unfinished"),
        np.sum(~np.isin(reasons, ("excluded", "skipped"))),
    )
    return (
        f"these are partial results: the run is unfinished, with trials to come in "
        f"{unfinished:,} of {counted(int(cells), 'cell')}."
    )


def max_warning(rows: Rows) -> str | None:
    short = rows.take(rows["stop_reason"] == "max")
    owners = [short[name] for name in (RUN, "experiment") if name in short.columns]
    cells = set(zip(*owners, short.cells.tolist(), strict=True))
    if not cells:
        return None
    return (
        f"{counted(len(cells), 'cell')} reached max trials before the precision target. "
        "Raise max and run again: only the new trials are simulated."
    )


def gap_warning(rows: Rows) -> str | None:
    if not rows.gaps_found:
        return None
    gaps = rows.take(rows.gaps)
    worst = gaps.take(np.argsort(gaps.p_values, kind="stable")[:_MOST_GAPS_LISTED])
    lines = [
        f"chance cannot explain the gap from the exact value in {counted(rows.gaps_found, 'row')}. "
        "The simulation or the exact value is wrong.",
        *(f"  {_gap_line(record, rows.label_names)}" for record in worst.records()),
    ]
    if len(gaps) > len(worst):
        lines.append(f"  and {len(gaps) - len(worst):,} more")
    if rows.gaps_found > len(gaps):
        lines.append(f"  {rows.gaps_found - len(gaps):,} outside the rows asked for")
    return "\n".join(lines)


def _gap_line(record: Mapping[str, Any], label_names: Sequence[str]) -> str:
    labels = {name: record[name] for name in label_names if record.get(name) is not None}
    estimate, low, high, exact, z = (
        np.nan if record[name] is None else record[name]
        for name in ("estimate", "low", "high", "exact", "z")
    )
    found = interval_texts(estimate, low, high)[0] or "inf"
    distance = f" (z = {z_text(z)})" if np.isfinite(z) else ""
    return f"{labels_text(labels)}: {found} against {exact_text(exact) or 'inf'}{distance}"
