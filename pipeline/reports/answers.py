"""The answers of searches, in words."""

from collections.abc import Sequence

import pandas as pd

from pipeline.analysis.answers import Answer, search_answers
from pipeline.analysis.frames import source_of
from pipeline.reports.rounding import exact_text, percent_text
from pipeline.stats.search import changes_of_side
from pipeline.util.text import label_text, labels_text

NO_PROOF = "by a lower bound, which does not prove the deck mixed"
_SWEEP = "Sweep every value with `search: null`"


def answer_lines(rows: pd.DataFrame) -> list[str]:
    """Return a heading, and a line for each search among the rows of one experiment."""
    if not (answers := search_answers(rows)):
        return []
    basis = f"each answer is right with {percent_text(source_of(rows).confidence)} confidence"
    if not rows["trials"].any():
        basis = "by exact values"
    heading = label_text(f"{answers[0].search.metric} ({basis}):")
    return [heading, *(_labelled(answer, _answer_text(answer)) for answer in answers)]


def passing_text(answer: Answer) -> str:
    return f"{answer.search.side} {exact_text(answer.threshold, 15)}"


def _answer_text(answer: Answer) -> str:
    found, passing, size = answer.crossing, passing_text(answer), len(answer.values)
    largest = answer.search.largest
    best = f"{'last' if largest else 'first'} {passing}"
    if answer.crosses_again:
        changes = _between_each(answer, changes_of_side(answer.verdicts))
        return f"no answer, since it changes side {changes}. {_SWEEP}"
    if not answer.is_finished:
        so_far = "nowhere" if found.passing is None else f"at {_at(answer, found.passing)}"
        return f"unfinished; so far {passing} {so_far}"
    if found.passing is None and answer.turning_point is not None and len(answer.verdicts) < size:
        near = _at(answer, answer.turning_point)
        return f"no answer, since it turns back near {near}, where it may be {passing}. {_SWEEP}"
    if found.passing is None and found.is_settled:
        return f"never {passing} in {_span(answer, 0, size - 1)}"
    if found.passing is None:
        undecided = [at for at, passes in answer.verdicts.items() if passes is None]
        text = (
            f"nowhere surely {passing} in {_span(answer, 0, size - 1)}; "
            f"undecided at {_span(answer, min(undecided), max(undecided))}"
        )
    elif found.is_settled:
        edge = f", where the range {'ends' if largest else 'starts'}"
        text = f"{best} at {_at(answer, found.passing)}{edge * (found.failing is None)}"
    elif found.failing is None:
        text = f"{best} at {_at(answer, found.passing)} or {'later' if largest else 'sooner'}"
    else:
        bracket = sorted((found.failing, found.passing))
        text = f"{best} {_between_each(answer, [(bracket[0], bracket[1])])}, the nearest decided"
    return f"{text} ({NO_PROOF})" if answer.rests_on_a_lower_bound else text


def _labelled(answer: Answer, text: str) -> str:
    return f"{labels_text(answer.labels)}: {text}" if answer.labels else text


def _at(answer: Answer, position: int) -> str:
    return labels_text({answer.search.dimension: answer.values[position]})


def _span(answer: Answer, first: int, last: int) -> str:
    return _at(answer, first) + (f"..{answer.values[last]}" if last > first else "")


def _between_each(answer: Answer, pairs: Sequence[tuple[int, int]]) -> str:
    return ", and ".join(f"between {_at(answer, a)} and {_at(answer, b)}" for a, b in pairs)
