"""Comparisons as tables, one for each experiment."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from pipeline.report.comparison_pairs import Pairs
from pipeline.report.result_tables import by_metric, label_columns
from pipeline.report.rounding import interval_texts, percent_text
from pipeline.report.rows import Rows
from pipeline.report.tables import (
    MOST_ROWS,
    Table,
    TableColumn,
    cut_short,
    number_column,
)
from pipeline.text import counted, label_text

_MEANINGS = {
    "higher": "above the baseline by more than chance explains",
    "lower": "below the baseline by more than chance explains",
    "unclear": "any difference is too small for these trials to show",
    "same": "known to be equal, as when both are one simulation under one rule",
}


def comparison_tables(pairs: Pairs, rows: Rows) -> Iterator[Table]:
    for experiment, own in rows.split("experiment"):
        ordered, starts = by_metric(own)
        shown = ordered.take(slice(MOST_ROWS))
        yield Table(
            [*label_columns(shown, experiment), *_result_columns(shown)],
            title=label_text(f"{experiment}: {_subject(pairs)}"),
            subtitle=_level(rows),
            footnotes=list(_footnotes(own, len(shown))),
            section_starts=starts,
        )


def _subject(pairs: Pairs) -> str:
    if pairs.across:
        return f"each {pairs.across} less its baseline"
    run, baseline = (
        f"{tree.attrs['name']}@{tree.attrs['id']}" for tree in (pairs.tree, pairs.baseline_tree)
    )
    return f"{run} less the baseline {baseline}"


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
    yield TableColumn("verdict", rows["verdict"].tolist())


def _footnotes(rows: Rows, shown: int) -> Iterator[str]:
    verdicts = Counter(rows["verdict"].tolist())
    for verdict, meaning in _MEANINGS.items():
        if verdicts[verdict]:
            yield f"{verdicts[verdict]:,} {verdict}: {meaning}."
    if shared := np.count_nonzero(rows["shared_trials"]):
        yield f"In {counted(int(shared), 'comparison')} the sides share trials, and are paired."
    if shown < len(rows):
        yield cut_short(shown, len(rows), "Narrow them with --where, or use --format csv for all.")
