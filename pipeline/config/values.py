"""Reads one value of a known kind from located data. `name` is the key that messages cite."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from pipeline.config.nodes import Items, Node, Scalar, Table, is_blank, one_line, shown
from pipeline.config.numbers import Number, parse_count, parse_number
from pipeline.config.problems import LocatedError, Problems, mistake
from pipeline.config.ranges import is_range
from pipeline.config.yaml_reader import repeated_key
from pipeline.names import find_name, plain_name, shortened, unknown_name

T = TypeVar("T", int, Number)

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NEVER_SWEPT = ("description", "confidence", "interval")
_OTHER_RANGE = re.compile(r"(\d+) ?(?:-|:|to|\N{EN DASH}|\N{HORIZONTAL ELLIPSIS}) ?(\d+)")
_BARE_LIST = re.compile(r"[\d.]++(?:, ?[\d.]++)+")


def read_count(node: Node, name: str) -> int:
    return _read_numeric(node, name, parse_count)


def read_count_within(node: Node, name: str, low: int, limit: int) -> int:
    count = read_count(node, name)
    if count < low:
        raise mistake(node.place, f"{name} must be at least {low}, not {shown(node)}.")
    if count > limit:
        raise mistake(node.place, f"{name} is {shown(node)}, past the limit of {limit:,}.")
    return count


def read_number(node: Node, name: str) -> Number:
    return _read_numeric(node, name, parse_number)


def read_flag(node: Node, name: str) -> bool:
    scalar = read_scalar(node, name)
    flag = _FLAGS.get(scalar.text.strip().lower())
    if flag is None:
        raise mistake(node.place, f"{name} must be true or false, not {shown(node)}.")
    scalar.read_as(flag)
    return flag


def read_text(node: Node, name: str) -> str:
    scalar = read_scalar(node, name)
    scalar.read_as(scalar.text)
    return scalar.text


def read_choice(node: Node, name: str, choices: Collection[str]) -> str:
    """The one of `choices` that `node` names, in any case and with `-` or a space for `_`."""
    scalar = read_scalar(node, name)
    choice = find_name(scalar.text, choices)
    if choice is None:
        raise mistake(
            node.place, unknown_name(name, scalar.text, choices) + syntax_hint(scalar.text)
        )
    scalar.read_as(choice)
    return choice


def read_scalar(node: Node, name: str) -> Scalar:
    if is_blank(node):
        raise mistake(node.place, f"{name} has no value. Give it one, or remove it.")
    if not isinstance(node, Scalar):
        raise not_one_value(node, name)
    return node


def read_table(node: Node, name: str, example: str) -> Table:
    """A mapping; an empty value counts as an empty one."""
    if is_blank(node):
        return Table(node.place, ())
    if not isinstance(node, Table):
        raise mistake(
            node.place, f"{name} must be a mapping, such as {example}, not {shown(node)}."
        )
    return node


def read_record(
    table: Table, kind: str, known: Collection[str], problems: Problems
) -> dict[str, Node]:
    """The values under the `known` keys. Unknown and repeated keys go to `problems`."""
    keys: dict[str, Scalar] = {}
    values: dict[str, Node] = {}
    for key, value in table.entries:
        name = find_name(key.text, known)
        if name is None and key.text.isdigit() and is_blank(value):
            problems.add(key.place, f"a comma sets {shown(key)} apart. Write decimals as 0.5.")
        elif name is None:
            problems.add(key.place, unknown_name(kind, key.text, known) + syntax_hint(key.text))
        elif name in keys:
            problems.add(key.place, repeated_key(key, keys[name].place))
        else:
            key.read_as(name)
            keys[name], values[name] = key, value
    return values


def listed(node: Node) -> Iterable[Node]:
    """A list's items, where one item may stand without its brackets."""
    if isinstance(node, Items):
        return node.items
    return () if is_blank(node) else (node,)


def not_one_value(node: Node, name: str) -> LocatedError:
    """For a list or range where one value belongs: an error that shows the sweep meant."""
    message = f"{name} takes one value, not {shown(node)}."
    if isinstance(node, Table) or not name.isidentifier() or name in _NEVER_SWEPT:
        return mistake(node.place, message)
    variable = f"{name}_each" if name in ("trials", "metric") else plain_name(name)
    return mistake(
        node.place,
        f"{message} To try each in an experiment, write ${variable} in its place and add "
        f"`sweep: {{{variable}: {shortened(one_line(node))}}}`.",
    )


def _read_numeric(node: Node, name: str, parse: Callable[[str], T]) -> T:
    scalar = read_scalar(node, name)
    if is_range(scalar.text):
        raise not_one_value(node, name)
    in_other_base = isinstance(scalar.value, int) and scalar.text.startswith(("0x", "0o"))
    try:
        number = parse(str(scalar.value) if in_other_base else scalar.text)
    except ValueError as error:
        raise mistake(node.place, f"{name}: {error}{_number_hint(scalar.text)}") from None
    scalar.read_as(number)
    return number


def _number_hint(text: str) -> str:
    if span := _OTHER_RANGE.fullmatch(text):
        return f" A range to sweep is written {span[1]}..{span[2]}."
    if _BARE_LIST.fullmatch(text):
        return f" A list to sweep is written [{shortened(re.sub(', ?', ', ', text))}]."
    return ""


def syntax_hint(text: str) -> str:
    if re.search(r":\S", text):
        return " A colon needs a space after it."
    return " A list needs brackets around it." if "," in text else ""
