"""What the functions share."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias, TypeVar

from pipeline.util.option_names import spelling_options

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

_log = logging.getLogger(__name__)

Store: TypeAlias = "str | os.PathLike[str] | None"
Run: TypeAlias = "str | os.PathLike[str] | DataTree"

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def public(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make the function's messages name keywords and not flags, unless a command calls it."""

    @functools.wraps(function)
    def speaking(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with spelling_options(in_python=True):
            return function(*arguments, **keywords)

    return speaking


def frame_of(
    columns: Mapping[str, Any], notes: Iterable[str] = (), warnings: Iterable[str] = ()
) -> DataFrame:
    """Notes and warnings are logged, and kept in `attrs["notes"]`."""
    import pandas as pd

    # Whole numbers with gaps stay whole, since a float would round a large seed.
    frame = pd.DataFrame(
        {
            name: pd.array(column.tolist()) if _is_gappy_numbers(column) else column
            for name, column in columns.items()
        }
    ).infer_objects()
    frame.attrs["notes"] = []
    for say, texts in ((_log.info, notes), (_log.warning, warnings)):
        for text in texts:
            say(text)
            frame.attrs["notes"].append(text)
    return frame


def _is_gappy_numbers(column: Any) -> bool:
    kinds = set(map(type, column)) if column.dtype == object else set()
    return type(None) in kinds and kinds - {type(None)} in ({int}, {bool}, {float}, {int, float})
