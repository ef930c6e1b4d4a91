"""Records as CSV or JSON, streamed, at full precision."""

import csv
import functools
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from pipeline.util.text import printable

Record = Mapping[str, Any]

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_PLAIN_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def write_csv(records: Iterable[Record], columns: Sequence[str], stream: TextIO) -> None:
    """Write a header and a line per record. Missing and non-finite values are empty.

    Open a file with `newline=""`.
    """
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_spreadsheet_text, columns))
    writer.writerows([_csv_value(record.get(name)) for name in columns] for record in records)


def write_json(records: Iterable[Record], stream: TextIO) -> None:
    """Write a list with a record on each line. Non-finite values are null."""
    separator = "[\n"
    for record in records:
        stream.write(separator + _json_line(record))
        separator = ",\n"
    stream.write("[]\n" if separator == "[\n" else "\n]\n")


def _json_line(record: Record) -> str:
    try:
        return _encode(record)
    except (TypeError, ValueError):
        return _encode(_plain(record))


def _plain(value: Any) -> Any:
    """Return `value` without the NumPy scalars and non-finite numbers that JSON cannot hold."""
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    return _plain(value.item()) if hasattr(value, "item") else str(value)


def _csv_value(value: Any) -> Any:
    if value is None or type(value) is int:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str):
        return _spreadsheet_text(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple):
        return _spreadsheet_text(", ".join(map(str, value)))
    return _csv_value(_plain(value) if hasattr(value, "item") else str(value))


@functools.lru_cache(maxsize=4096)
def _spreadsheet_text(text: str) -> str:
    """Return printable text, with a leading apostrophe if a spreadsheet would run it."""
    is_formula = _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text)
    return ("'" if is_formula else "") + printable(text)
