"""Comparisons as tables, one for each experiment."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from pipeline.analysis.comparison import BOUNDED, INDEPENDENT, PAIRED, PAIRING, SHARED
from pipeline.analysis.comparison_pairs import Pairs
from pipeline.analysis.rows import Rows
from pipeline.analysis.sources import label_of
from pipeline.reports.caveats import metric_notes, unknown_estimates
from pipeline.reports.result_tables import by_metric, label_columns
from pipeline.reports.rounding import interval_texts, percent_text
from pipeline.reports.tables import MOST_ROWS, Table, TableColumn, cut_short, number_column
from pipeline.util.text import counted, label_text

_MEANINGS = {
    "higher": "above the baseline by more than chance explains",
    "lower": "below the baseline by more than chance explains",
    "unclear": "any difference is too small for these trials to show",
    "same": "known to be equal, as when both are one simulation under one rule",
}
_PAIRINGS = {
    SHARED: "share trials, and are paired",
    PAIRED: "played the same deals, and the interval uses that pairing",
    BOUNDED: (
        "played the same deals, but no paired interval is known for that metric and those counts. "
        "The one given is wider, and holds under any dependence"
    ),
}


def comparison_tables(pairs: Pairs, rows: Rows, most_rows: int = MOST_ROWS) -> Iterator[Table]:
    for experiment, own in rows.split("experiment"):
        ordered, starts = by_metric(own)
        shown = ordered.take(slice(most_rows))
        yield Table(
            [*label_columns(shown, experiment), *_result_columns(shown)],
            title=label_text(f"{experiment}: {_subject(pairs)}"),
            subtitle=_level(rows),
            footnotes=list(_footnotes(own, len(shown))),
            section_starts=starts,
        )


def comparison_notes(pairs: Pairs, rows: Rows) -> Iterator[str]:
    yield from metric_notes(pairs.tree, pairs.rows)
    yield from unknown_estimates(pairs.tree, pairs.rows)
    yield from pairs.notes
    if pairs.unpaired:
        yield f"left out {counted(pairs.unpaired, 'row')} that only one of the runs has."


def pairing_notes(rows: Rows) -> Iterator[str]:
    """How the comparisons whose sides are not independent were made."""
    pairing = rows.field(PAIRING)
    if pairing is None:
        pairing = np.where(rows["shared_trials"] > 0, SHARED, INDEPENDENT)
    for kind, meaning in _PAIRINGS.items():
        if count := int(np.sum(pairing == kind)):
            yield f"In {counted(count, 'comparison')} the sides {meaning}."


def _subject(pairs: Pairs) -> str:
    if pairs.across:
        return f"each {pairs.across} less its baseline"
    return f"{label_of(pairs.tree)} less the baseline {label_of(pairs.baseline_tree)}"


def _level(rows: Rows) -> str:
    joint = f" that hold for all {rows.family:,} comparisons at once" if rows.family > 1 else ""
    return f"{percent_text(rows.confidence)} intervals{joint}"


def _result_columns(rows: Rows) -> Iterator[TableColumn]:
    gap, low, high = rows["difference"], rows["low"], rows["high"]
    for name in ("estimate", "baseline_estimate"):
        # Each side is shown to the digits of the difference.
        intervals = zip(rows[name], low, high, strict=True)
        texts = [interval_texts(*interval)[0] for interval in intervals]
        yield number_column(name, texts, optional=True)
    rounded = zip(*map(interval_texts, gap, low, high), strict=True)
    for name, column in zip(("difference", "low", "high"), rounded, strict=True):
        yield number_column(name, column)
    if (pairing := rows.field(PAIRING)) is not None:
        yield TableColumn(PAIRING, pairing.tolist(), optional=True)
    yield TableColumn("verdict", rows["verdict"].tolist())


def _footnotes(rows: Rows, shown: int) -> Iterator[str]:
    verdicts = Counter(rows["verdict"].tolist())
    for verdict, meaning in _MEANINGS.items():
        if verdicts[verdict]:
            yield f"{verdicts[verdict]:,} {verdict}: {meaning}."
    yield from pairing_notes(rows)
    if shown < len(rows):
        yield cut_short(shown, len(rows))
