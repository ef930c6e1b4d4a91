"""The answers of an experiment's searches, as rows that can be drawn like a metric's."""

import numpy as np
import pandas as pd

from pipeline.analysis.answers import Answer
from pipeline.analysis.frames import CELL
from pipeline.reports.answers import NO_PROOF, passing_text
from pipeline.util.text import label_text


def answer_rows(rows: pd.DataFrame, answers: list[Answer]) -> pd.DataFrame:
    """Return a row for each answer, whose estimate is the best label that surely passes.

    Its interval spans the labels that could not be ruled out.
    """
    places = [int(rows[CELL].isin(answer.cells).argmax()) for answer in answers]
    estimate, low, high = np.array(list(map(_bracket, answers)), float).T
    return rows.iloc[places].assign(
        estimate=estimate, low=low, high=high, exact=np.nan, stop_reason=""
    )


def answer_name(answers: list[Answer]) -> str:
    search, sides = answers[0].search, set(map(passing_text, answers))
    passing = sides.pop() if len(sides) == 1 else f"{search.side} its threshold"
    best = "last" if search.largest else "first"
    return label_text(f"{best} {search.dimension} with {search.metric} {passing}")


def answer_notes(answers: list[Answer]) -> list[str]:
    found = [answer.crossing for answer in answers if not answer.crosses_again]
    notes = {
        "a bar or band spans the values that could not be ruled out.": any(
            each.passing is not None and not each.is_settled for each in found
        ),
        "no mark where no value that was visited surely passes.": any(
            e.passing is None for e in found
        ),
        "no mark where the metric crosses its threshold more than once.": len(found) < len(answers),
        f"judged {NO_PROOF}.": any(each.rests_on_a_lower_bound for each in answers),
    }
    return [note for note, applies in notes.items() if applies]


def _bracket(answer: Answer) -> tuple[float, float, float]:
    found, values = answer.crossing, answer.values
    if found.passing is None or answer.crosses_again:
        return np.nan, np.nan, np.nan
    step = -1 if answer.search.largest else 1
    nearest = min(step, 0) if found.failing is None else found.failing + step
    low, high = sorted((values[found.passing], values[nearest]))
    return values[found.passing], low, high
