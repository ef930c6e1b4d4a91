"""The functions and methods that a compiled game may call: those known to agree with Python's.

Numba has many more. One is added here once `origins` knows what it returns, and `operations` has a
rule for wherever Numba's differs.
"""

import builtins
import enum
import heapq
import math
from typing import Any

import numpy as np


def _named(module: object, names: str) -> set[Any]:
    return {getattr(module, name) for name in names.split()}


BUILT_IN = _named(
    builtins,
    "abs all any bool chr dict divmod enumerate filter float int iter len list map max min next "
    "ord pow print range round set slice sorted str sum tuple zip",
)
HEAPS = _named(heapq, "heapify heappop heappush")

MATH_TO_INTEGERS = _named(math, "ceil floor gcd trunc")
MATH_TO_FLAGS = _named(math, "isfinite isinf isnan")
MATH_TO_FLOATS = _named(
    math,
    "acos asin atan cos cosh degrees erf erfc exp expm1 fabs log log10 log1p log2 pow radians sin "
    "sinh sqrt tan tanh",
)

# NumPy's functions and the methods of arrays, by name, and by the type of number that they give.
NUMPY_TO_FLAGS = {
    *("all", "any", "array_equal", "isin", "isnan"),
    *("logical_and", "logical_not", "logical_or"),
}
NUMPY_TO_PLACES = {
    *("argmax", "argmin", "argsort", "bincount", "count_nonzero", "flatnonzero", "nonzero"),
    "searchsorted",
}
NUMPY_TO_FLOATS = {"empty", "mean", "ones", "sqrt", "zeros"}
NUMPY_TO_TOTALS = {"cumsum", "prod", "sum"}
NUMPY_FROM_FIRST = {
    *("amax", "amin", "array", "astype", "copy", "empty_like", "fill", "flatten", "flip"),
    *("full_like", "max", "min", "ones_like", "repeat", "reshape", "roll", "sort"),
    *("transpose", "unique", "zeros_like", "absolute", "diff"),
}
NUMPY_FROM_ALL = {"append", "arange", "clip", "concatenate", "full", "maximum", "minimum", "where"}
_NUMPY_NAMES = (
    NUMPY_TO_FLAGS
    | NUMPY_TO_PLACES
    | NUMPY_TO_FLOATS
    | NUMPY_TO_TOTALS
    | NUMPY_FROM_FIRST
    | NUMPY_FROM_ALL
)
NUMPY = {getattr(np, name): name for name in sorted(_NUMPY_NAMES) if hasattr(np, name)}
NUMBER_TYPES = _named(np, "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float64")

OF_ARRAYS = _NUMPY_NAMES | {"T", "dtype", "ndim", "shape", "size"}
OF_TEXT = {
    *("count", "endswith", "find", "index", "isalpha", "isdigit", "islower", "isupper", "join"),
    *("lower", "lstrip", "partition", "replace", "rfind", "rstrip", "split", "startswith"),
    *("strip", "upper"),
}

_FUNCTIONS = {
    *(*BUILT_IN, *HEAPS, *MATH_TO_INTEGERS, *MATH_TO_FLAGS, *MATH_TO_FLOATS),
    *(*NUMPY, *NUMBER_TYPES),
}


def may_be_called(value: object) -> bool:
    """Whether a compiled game may use this function or class, which is not one of its helpers."""
    if isinstance(value, type) and (issubclass(value, enum.Enum) or is_named_tuple(value)):
        return True
    return any(value is each for each in _FUNCTIONS)


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")
