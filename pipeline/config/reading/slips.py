"""What people type from other languages and tools, with the spelling that they meant."""

import re
from collections.abc import Iterator

from pipeline.config.reading.nodes import Node, Scalar
from pipeline.config.reading.problems import Place, Problem, refuse_doubtful
from pipeline.util.names import shortened
from pipeline.util.numbers import Number, as_number, parse_number

PYTHON_CALL = re.compile(
    r"(?:list\()?(?:np\.|numpy\.)?(a?range|linspace|logspace|geomspace)\(([^()\n]*)\)\)?"
)

_OTHER_RANGE = re.compile(r"(\d+) ?(?:-|:|to|\N{EN DASH}|\N{HORIZONTAL ELLIPSIS}) ?(\d+)")
_BARE_LIST = re.compile(r"-?[\d.]++(?:(?:[,;] ?| +)-?[\d.]++)+")
_MAYBE_A_LIST = re.compile(r"[1-9]\d{0,2}(?:[, ][1-9]\d\d)+")
_BULLET = re.compile(r"\s*([\N{EN DASH}\N{EM DASH}\N{BULLET}\N{MINUS SIGN}]) ")


def number_advice(text: str) -> str | None:
    """For text that is no number, but a range or a list in another spelling."""
    if span := _OTHER_RANGE.fullmatch(text):
        return f"A range to sweep is written {span[1]}..{span[2]}."
    if _BARE_LIST.fullmatch(text):
        return f"A list is written {_as_list(text)}."
    return (call := PYTHON_CALL.fullmatch(text)) and call_advice(call)


def call_advice(call: re.Match[str]) -> str:
    try:
        meant = _range_of(
            call[1], [parse_number(each.rpartition("=")[2]) for each in call[2].split(",")]
        )
    except (ValueError, ArithmeticError):
        meant = "one like 1..12, 0..1 step 0.1 or 1..1000 factor 10"
    return f"A config is not Python. For {shortened(call[0])}, write {meant}."


def _range_of(function: str, numbers: list[Number]) -> str:
    def short(number: float) -> Number:
        return as_number(float(f"{number:.12g}"))

    if function in ("range", "arange"):
        start, stop, step = [0, *numbers, 1] if len(numbers) == 1 else [*numbers, 1][:3]
        last = start + step * (-(-short((stop - start) / step) // 1) - 1)
        return f"{start}..{short(last)}" + (f" step {step}" if step != 1 else "")
    start, stop, count = numbers
    if function == "linspace":
        return f"{start}..{stop} step {short((stop - start) / (count - 1))}"
    if function == "logspace":
        start, stop = short(10.0**start), short(10.0**stop)
    return f"{start}..{stop} factor {short(abs(stop / start) ** (1 / (count - 1)))}"


def refuse_number_or_list(node: Node) -> None:
    """Where a list could stand, `50,100` may be two values. `100,000` cannot be."""
    if isinstance(node, Scalar) and _MAYBE_A_LIST.fullmatch(node.text):
        one = re.sub("[, ]", "_", node.text)
        refuse_doubtful(
            node.place,
            f"{shortened(node.text)} could mean two things. Write {shortened(one)} for one number, "
            f"or {_as_list(node.text)} for several.",
        )


def bullets_in(text: str, source: str) -> Iterator[Problem]:
    """What a word processor makes of a list's hyphens. YAML takes those for text."""
    for number, line in enumerate(text.splitlines(), 1):
        if bullet := _BULLET.match(line):
            yield Problem(Place(source, number), f"a list's items begin with -, not {bullet[1]}.")


def _as_list(text: str) -> str:
    return f"[{shortened(', '.join(re.split('[,; ]+', text)))}]"
