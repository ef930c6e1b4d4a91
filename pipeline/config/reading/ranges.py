"""Inclusive ranges: `1..12`, `0..500 step 50`, `0.1..0.5 step 0.1`, `1..1024 factor 2`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from pipeline.config.reading.numbers import Number, as_number, parse_count, parse_exact
from pipeline.util.names import shortened

_LOOKS_LIKE_ONE = re.compile(r"\s*[-+\u2212]?\.?\d[^/\\]{0,100}?\.\.")
_STEP = re.compile(r"\sstep\s", re.IGNORECASE)
_FACTOR = re.compile(r"\sfactor\s", re.IGNORECASE)
_FORM = "Write it as 1..12, 0..500 step 50, 0.1..0.5 step 0.1 or 1..1024 factor 2."
_MOST_POWERS = 1000


@dataclass(frozen=True)
class Range:
    """`size` numbers from `start`, held exactly, so that no step adds a rounding error."""

    start: Fraction
    step: Fraction
    size: int
    is_geometric: bool = False
    """Whether the step is a factor."""

    def numbers(self) -> tuple[Number, ...]:
        """All of them: ints if all are whole, else floats. Check `size` first."""
        if self.is_geometric:
            exact = [self.start * self.step**power for power in range(self.size)]
            return tuple(map(int if all(each % 1 == 0 for each in exact) else float, exact))
        step = self.step if self.size > 1 else Fraction(1)
        scale = math.lcm(self.start.denominator, step.denominator)
        first, stride = int(self.start * scale), int(step * scale)
        scaled = range(first, first + stride * self.size, stride)
        return tuple(scaled) if scale == 1 else tuple(number / scale for number in scaled)


def is_range(text: str) -> bool:
    """Whether `text` is meant as a range, rightly written or not."""
    return ".." in text and _LOOKS_LIKE_ONE.match(text) is not None


def range_parts(text: str) -> tuple[str, ...] | None:
    """The start, the stop and any step, as written; None if `text` has not the form of a range."""
    span, *steps = _STEP.split(text)
    bounds = span.split("..")
    if len(bounds) != 2 or len(steps) > 1 or "..." in span:
        return None
    return tuple(part.strip() for part in (*bounds, *steps))


def parse_range(text: str) -> Range:
    """Raises ValueError with the cause and the fix."""
    stepped, factors = _FACTOR.subn(" step ", text)
    if (parts := range_parts(stepped)) is None:
        raise ValueError(f"{shortened(text)!r} is not a range. {_FORM}")
    first, last, *steps = parts
    try:
        start, stop, step = _values([first, last, *(steps or ["1"])])
    except ValueError as error:
        raise ValueError(f"in the range {shortened(text)!r}, {error}") from None
    if factors:
        return _geometric(text, start, stop, step)
    if not steps and (start.denominator, stop.denominator) != (1, 1):
        raise ValueError(f"the range {text} needs a step, as in {text} step 0.1.")
    if step == 0:
        raise ValueError(f"the range {text} has a step of 0. {_FORM}")
    if (stop - start) * step < 0:
        fix = f"{first}..{last} step {as_number(-step)}"
        raise ValueError(f"the range {text} is empty. Swap its ends, or write {fix}.")
    return Range(start, step, (stop - start) // step + 1)


def _geometric(text: str, start: Fraction, stop: Fraction, factor: Fraction) -> Range:
    if min(start, stop, factor) <= 0 or factor == 1:
        raise ValueError(
            f"the range {text} needs ends above 0, and a factor above 0 that is not 1."
        )
    if (stop - start) * (factor - 1) < 0:
        raise ValueError(f"the range {text} is empty. Swap its ends, or write factor {1 / factor}.")
    size, value = 0, start
    while (stop - value) * (factor - 1) >= 0:
        size, value = size + 1, value * factor
        if size > _MOST_POWERS:
            raise ValueError(f"the range {text} is past the limit of {_MOST_POWERS:,} values.")
    return Range(start, factor, size, is_geometric=True)


def range_text(numbers: Sequence[Number]) -> str | None:
    """The range that gives just these numbers, if there are several and one does."""
    if len(numbers) < 3:
        return None
    first, second = (Fraction(repr(number)) for number in numbers[:2])
    step = as_number(second - first)
    text = f"{numbers[0]}..{numbers[-1]}" + (
        "" if step == 1 and first % 1 == 0 else f" step {step}"
    )
    try:
        span = parse_range(text)
    except ValueError:
        return None
    return text if span.size == len(numbers) and span.numbers() == tuple(numbers) else None


def _values(texts: list[str]) -> list[Fraction]:
    values = [parse_exact(text) for text in texts]
    if all(value.denominator == 1 for value in values):
        for text in texts:
            if "%" not in text:
                parse_count(text)  # refuses 1.000, which may mean a thousand
    return values
