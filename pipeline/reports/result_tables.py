"""A run's rows as tables, one for each experiment."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from pipeline.analysis.distributions import trials_counted
from pipeline.analysis.rows import MET, Column, Rows
from pipeline.reports.answers import answer_lines
from pipeline.reports.caveats import (
    estimate_sources,
    metric_notes,
    partial_mark,
    sample_description,
    trial_counts,
)
from pipeline.reports.rounding import exact_text, interval_texts, supported_decimals, z_text
from pipeline.reports.tables import (
    MOST_ROWS,
    Table,
    TableColumn,
    cut_short,
    is_number,
    number_column,
)
from pipeline.store.samples import search_of
from pipeline.util.text import counted, label_text

_EXACT_DIGITS_ALONE = 10
_RARELY_EXPECTED = 0.5
_FLAG_MEANINGS = {
    "gap": "chance cannot explain the distance from the exact value.",
    "max": "the cell reached its most trials before its precision target.",
    "unfinished": "the cell has more trials to come.",
}
_SEARCH_FLAG_MEANINGS = {
    "max": "undecided. Unless it lies right on the threshold, more trials would decide it."
}


def result_tables(
    tree: xr.DataTree, rows: Rows, *, most_rows: int = MOST_ROWS, keep_order: bool = False
) -> Iterator[Table]:
    """Unless `keep_order`, each metric's rows are brought together, since that is how they read."""
    for experiment, own in rows.split("experiment"):
        yield _experiment_table(tree, experiment, own, most_rows=most_rows, keep_order=keep_order)


def _experiment_table(
    tree: xr.DataTree, experiment: str, rows: Rows, *, most_rows: int, keep_order: bool
) -> Table:
    search, answers = search_of(tree[experiment].dataset), answer_lines(tree, rows)
    metrics = len(tree[experiment].attrs["metrics"])
    if search and answers and len(set(rows["metric"])) == metrics > 1:
        rows = rows.where("metric", {search.metric})
        left_out = ["Left out: the other metrics. Ask for them with query --metric."]
    else:
        rows, left_out = _without_blanks(rows)
    if len(answers) > most_rows + 1:
        answers[most_rows + 1 :] = [f"and {len(answers) - most_rows - 1:,} more"]
    shown = rows.take(slice(most_rows))
    sections: frozenset[int] = frozenset()
    if "metric" in rows.columns and rows.dimensions[experiment] and not keep_order:
        shown, sections = by_metric(shown)
    flags = _flags(shown)
    footnotes = metric_notes(tree, shown)
    used = {flag for row_flags in flags for flag in row_flags}
    meanings = _FLAG_MEANINGS | (_SEARCH_FLAG_MEANINGS if search else {})
    footnotes += [f"{flag}: {meaning}" for flag, meaning in meanings.items() if flag in used]
    if _trials_met(shown) is not None and trial_counts(shown) != {0}:
        footnotes.append(f"{MET}: how many trials met the row's condition.")
    footnotes += left_out
    if None in shown["trials"].tolist():
        footnotes.append("never: no value in the sweep passes the filters.")
    if len(shown) < len(rows):
        advice = "Narrow them with query --where, or use --format csv for all."
        footnotes.append(cut_short(len(shown), len(rows), advice))
    columns = [*label_columns(shown, experiment), *_result_columns(shown)]
    if any(sources := estimate_sources(tree, shown)):
        columns.append(TableColumn("from", sources, optional=True))
        footnotes.append("from: the statistic that gave the largest distance.")
    if used:
        columns.append(TableColumn("flag", [" ".join(row_flags) for row_flags in flags]))
    return Table(
        columns,
        title=label_text(experiment) + partial_mark(tree),
        subtitle=sample_description(tree, shown),
        footnotes=footnotes,
        answers=answers,
        flagged=frozenset(place for place, row_flags in enumerate(flags) if row_flags),
        section_starts=sections,
    )


def _without_blanks(rows: Rows) -> tuple[Rows, list[str]]:
    """Leave out the rows that would say nothing, unless there are no others, and say so."""
    if trial_counts(rows) == {0}:
        blank, kind = np.isnan(rows["exact"]), "with no known exact value"
    elif "count" in rows.columns:
        expected = rows["exact"] * trials_counted(rows).astype(float) >= _RARELY_EXPECTED
        blank, kind = (rows["count"] == 0) & ~expected, "for values that never occurred"
    else:
        return rows, []
    if blank.all() or not blank.any():
        return rows, []
    return rows.take(~blank), [f"Left out: {counted(int(blank.sum()), 'row')} {kind}."]


def by_metric(rows: Rows) -> tuple[Rows, frozenset[int]]:
    """The rows with each metric's together, and where each metric starts."""
    groups = list(rows.groups(["metric"]).values())
    starts = np.cumsum([len(group) for group in groups])[:-1].tolist()
    return rows.take(np.concatenate(groups)), frozenset(starts if len(rows) > len(groups) else ())


def _flags(rows: Rows) -> list[list[str]]:
    return [
        [flag for flag in ("gap" if gap else None, reason) if flag in _FLAG_MEANINGS]
        for gap, reason in zip(rows.gaps, rows["stop_reason"], strict=True)
    ]


def label_columns(rows: Rows, experiment: str) -> Iterator[TableColumn]:
    for name in rows.label_names[1:]:
        labels = rows[name].tolist()
        if name not in rows.dimensions[experiment] and set(labels) == {None}:
            continue
        # A threshold that a group never reaches is the one label that can be missing.
        texts = ["never" if label is None else label_text(label) for label in labels]
        if any(map(is_number, labels)):
            yield number_column(name, texts)
        else:
            yield TableColumn(label_text(name), texts)


def _result_columns(rows: Rows) -> Iterator[TableColumn]:
    trials = trial_counts(rows)
    if trials == {0}:
        texts = [exact_text(value, _EXACT_DIGITS_ALONE) or "unknown" for value in rows["exact"]]
        yield number_column("exact", texts)
        return
    intervals = list(zip(rows["estimate"], rows["low"], rows["high"], strict=True))
    rounded = zip(*(interval_texts(*interval) for interval in intervals), strict=True)
    for header, column in zip(("estimate", "low", "high"), rounded, strict=True):
        yield number_column(header, column)
    if not np.isnan(rows["exact"]).all():
        texts = [
            exact_text(value, decimals=supported_decimals(*interval))
            for value, interval in zip(rows["exact"], intervals, strict=True)
        ]
        yield number_column("exact", texts, optional=True)
        yield number_column("z", [z_text(z) for z in rows["z"]], optional=True)
    if "count" in rows.columns:
        yield _count_column("count", rows["count"])
    if (met := _trials_met(rows)) is not None:
        yield _count_column(MET, met)
    if len(trials) > 1:
        yield _count_column("trials", rows["trials"])


def _trials_met(rows: Rows) -> Column | None:
    met = rows.field(MET)
    return None if met is None or set(met.tolist()) == {None} else met


def _count_column(header: str, counts: Column) -> TableColumn:
    texts = ["" if count is None else f"{count:,}" for count in counts.tolist()]
    return number_column(header, texts, optional=True)
