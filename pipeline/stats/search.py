"""Where a metric crosses a threshold along one dimension: which cells to visit, and the answer.

Positions count that dimension's values from the smallest. Nothing here knows of cells or counts.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

_ROUNDING = 1e-9
"""Exact values that differ by less than this share of themselves count as equal."""

Side = Literal["above", "below"]
SIDES: tuple[Side, Side] = ("above", "below")

Verdicts = Mapping[int, bool | None]
"""By position, whether the metric is on the side that is looked for; None if undecided."""


@dataclass(frozen=True)
class Search:
    """A search for the smallest or largest label of `dimension` at which `metric` is on `side`.

    `looks` is the most intervals that one answer can rest on. They share its error rate.
    """

    dimension: str
    largest: bool
    metric: str
    side: Side
    looks: int = 1

    def verdict(self, stop_reason: str) -> bool | None:
        return stop_reason == self.side if stop_reason in SIDES else None


@dataclass(frozen=True)
class Crossing:
    """A search's answer.

    `passing` is the best position that surely passes, and `failing` the nearest better one that
    surely does not. Either may be unknown. `is_settled` if nothing lies between them.
    """

    passing: int | None
    failing: int | None
    is_settled: bool


def looks_at(search: Search | None, metric: str) -> int:
    """Return how many of that metric's intervals share one error rate."""
    return search.looks if search and search.metric == metric else 1


def most_visits(size: int) -> int:
    """Return the most cells that a search visits: by doubling, two bisections and two checks."""
    return min(size, 3 * (size - 1).bit_length() + 3)


def next_visit(size: int, verdicts: Verdicts, *, largest: bool) -> int | None:
    """Return the first position on the search's path that has no verdict, or None."""
    early, late = -1, size  # The nearest positions that are surely before and past the crossing.
    undecided: list[int] = []
    for visits in range(most_visits(size)):
        inside = [each for each in undecided if early < each < late]
        position = _next_step(early, late, inside, size)
        if position is None:
            checks = _checks(early, late, size, largest=largest)[: most_visits(size) - visits]
            return next((each for each in checks if each not in verdicts), None)
        if position not in verdicts:
            return position
        if (passes := verdicts[position]) is None:
            undecided.append(position)
        elif passes == largest:
            early = position
        else:
            late = position
    return None


def _next_step(early: int, late: int, undecided: list[int], size: int) -> int | None:
    furthest = max([early, *undecided])
    if late == size and furthest < size - 1:
        return min(max(2 * furthest + 1, 0), size - 1)
    for low, high in ((early, min([late, *undecided])), (furthest, late)):
        if high - low > 1:
            return (low + high) // 2
    return None


def _checks(early: int, late: int, size: int, *, largest: bool) -> list[int]:
    """Return positions to test for a second or reversed crossing, which bisection cannot see."""
    if early < 0:
        return [size - 1] if largest else []
    neighbours = (early - 1, late + 1) if late - early == 1 and late < size else ()
    return [each for each in neighbours if 0 <= each < size]


def crossing(size: int, verdicts: Verdicts, *, largest: bool) -> Crossing:
    in_order = sorted(verdicts, reverse=largest)
    passing = next((each for each in in_order if verdicts[each]), None)
    better = list(itertools.takewhile(lambda each: each != passing, in_order))
    failing = next((each for each in reversed(better) if verdicts[each] is False), None)
    if passing is None:
        return Crossing(None, failing, None not in verdicts.values())
    outside = size if largest else -1
    return Crossing(passing, failing, abs(passing - (outside if failing is None else failing)) == 1)


def changes_of_side(verdicts: Verdicts) -> list[tuple[int, int]]:
    """Return each two successive decided positions that lie on different sides."""
    decided = sorted(each for each, passes in verdicts.items() if passes is not None)
    return [(a, b) for a, b in itertools.pairwise(decided) if verdicts[a] != verdicts[b]]


def peak(bounds: Mapping[int, tuple[float, float]]) -> int | None:
    """Return the highest position, if its interval lies clear above an earlier and a later one."""
    known = {at: (low, high) for at, (low, high) in bounds.items() if low <= high}
    if not known:
        return None
    top = max(known, key=lambda at: known[at][0])
    least = known[top][0] - _ROUNDING * abs(known[top][0])
    lower = [at for at, (_, high) in known.items() if high < least]
    return top if lower and min(lower) < top < max(lower) else None
