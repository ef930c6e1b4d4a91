"""Python's functions for compiled games, where Numba lacks them or gives other results.

Like `checked`, they raise where only Python can tell the result.
"""

import sys
from typing import Any

import numpy as np
from numba import types

from pipeline.kernels.checked import Floats, add, multiply, require_within, subtract
from pipeline.kernels.generators import Implementation, by_types, inlined
from pipeline.kernels.lanes import intrinsic

EXACT_IN_A_FLOAT = 2**53 - 1
_SUM_IS_COMPENSATED = sys.version_info >= (3, 12)
_SUMMED_IN_ORDER = 7
"""NumPy adds more floats than this in an order of its own."""


@inlined
def any_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@inlined
def all_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


@inlined
def no_integers() -> list[int]:
    return [0 for _ in range(0)]


@inlined
def require(condition: bool) -> bool:
    if not condition:
        raise RuntimeError("only Python can tell")
    return True


@inlined
def within(value: Any, low: int, high: int) -> Any:
    require_within(value, low, high, Floats.WITHIN.value)
    return value


def _unchanged(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    context.nrt.incref(builder, signature.return_type, arguments[0])
    return arguments[0]


@intrinsic
def without_literal(_: Any, value: Any) -> Any:
    """The value, with a type that says nothing of what it was first written as."""
    kind = types.List(value.dtype) if isinstance(value, types.List) else types.unliteral(value)
    return kind(kind), _unchanged


# These three only mark a value, for `simulation.compiler.operations` to judge by its type.
@intrinsic
def as_written(_: Any, value: Any) -> Any:
    """It may be a constant that has become a tuple or an array, where that would show."""
    return value(value), _unchanged


@intrinsic
def in_order(_: Any, value: Any) -> Any:
    """It may be a set, where the order of its items would show."""
    return value(value), _unchanged


@intrinsic
def kept_result(_: Any, value: Any) -> Any:
    """Python keeps it for later calls."""
    return value(value), _unchanged


@by_types
def inverted(value: Any) -> Implementation:
    """`~value`, which for Python's True is -2."""
    is_flag = isinstance(value, types.Boolean)
    return (lambda value: ~int(value)) if is_flag else lambda value: ~value


@inlined
def sum_of_integers(iterable: Any, start: Any = 0) -> Any:
    total = add(start, 0)
    for item in iterable:
        total = add(total, item)
    return total


@inlined
def sum_of_floats(iterable: Any, start: Any = 0) -> Any:
    """From 3.12 Python makes up for the rounding, by Neumaier's method, but not for an int's."""
    total, lost = float(start), 0.0
    require(abs(total) < EXACT_IN_A_FLOAT)
    for item in iterable:
        more = total + item
        require(abs(item) < EXACT_IN_A_FLOAT and abs(more) < EXACT_IN_A_FLOAT)
        if _SUM_IS_COMPENSATED:
            error = (total - more) + item if abs(total) >= abs(item) else (item - more) + total
            # A whole float may be an int in Python, so it must not matter which it is.
            require(error == 0 or (item % 1 != 0 and total % 1 != 0))
            lost += error
        total = more
    return total + lost


@inlined
def sum_in_order(iterable: Any, start: Any = 0) -> Any:
    """The sum of NumPy's numbers, for whose rounding Python never makes up."""
    total = start
    for item in iterable:
        total = total + item
        require_within(total, -EXACT_IN_A_FLOAT, EXACT_IN_A_FLOAT, Floats.WITHIN.value)
    return total


@by_types
def sum_of_numpy(iterable: Any, start: Any = 0) -> Implementation:
    """`sum` of numbers that may be NumPy's, Python's or both."""

    def of_floats(iterable: Any, start: Any = 0) -> Any:
        items = list(iterable)
        total = sum_in_order(items, start)
        require(total == sum_of_floats(items, start))
        return total

    if isinstance(iterable, types.Array) and isinstance(iterable.dtype, types.Float):
        return lambda iterable, start=0: sum_in_order(iterable, start)
    kinds = iterable.iterator_type.yield_type, start
    if any(isinstance(kind, types.Float) for kind in kinds):
        return of_floats
    return lambda iterable, start=0: sum_of_integers(iterable, start)


@inlined
def require_one_sum(array: Any, axis: Any = None) -> None:
    """Raise if the sum of the array's floats may depend on the order in which they are added."""
    if array.size > _SUMMED_IN_ORDER or array.ndim > 1:
        for item in array.flat:
            require(abs(item) * array.size < 2.0**33 and item * 2.0**20 % 1 == 0)


@inlined
def rounded(number: Any, ndigits: int) -> Any:
    """`round` of a float. Only if scaling it gives a tie do its further digits matter."""
    require(0 <= ndigits <= 15)
    scale = float(10**ndigits)
    scaled = number * scale
    nearest = np.rint(scaled)
    is_exact = number * 2.0**10 % 1 == 0 and abs(scaled) < 2.0**40
    require(abs(scaled) < 2.0**50 and (is_exact or abs(scaled - nearest) != 0.5))
    return nearest / scale


@inlined
def rounded_integer(number: int, ndigits: int) -> Any:
    require(ndigits >= 0)
    return whole(number)


@inlined
def whole(number: int) -> Any:
    """An integer as an int64. For `round` or `floor`, Numba would take it through a float."""
    return add(number, 0)


@inlined
def require_length(start: int, stop: int, step: int = 1) -> None:
    """Raise if the length of this range has over 64 bits."""
    subtract(stop, start)
    subtract(start, stop)


@by_types
def require_room(left: Any, right: Any) -> Implementation:
    """Raise if the length of this repeated list or text has over 64 bits."""
    if isinstance(left, types.Integer | types.Boolean):
        return lambda left, right: multiply(multiply(left, len(right)), 8)
    return lambda left, right: multiply(multiply(right, len(left)), 8)


@by_types
def require_places(array: Any, index: Any, value: Any = None) -> Implementation:
    """Raise unless a mask is as long as the array, or each of an array of places lies in it."""
    if not isinstance(index, types.Array):
        return lambda array, index, value=None: True
    if isinstance(index.dtype, types.Boolean):
        return lambda array, index, value=None: require(len(index) == len(array))
    return lambda array, index, value=None: within(index, -len(array), len(array) - 1)


@inlined
def require_assignable(array: Any, index: Any, values: Any) -> None:
    """For `array[index] = values`, where those are an array too."""
    require_places(array, index)
    require(values.size == 1 or values.size == array[index].size)
    require_apart(array[index], values)


@inlined
def require_apart(first: Any, second: Any) -> None:
    """Raise if two arrays may overlap. NumPy would copy one before it changes the other."""
    (start, stop), (other_start, other_stop) = _extent(first), _extent(second)
    require(stop <= other_start or other_stop <= start)


@inlined
def _extent(array: Any) -> tuple[Any, Any]:
    start = stop = np.int64(array.ctypes.data)
    for axis in range(array.ndim):
        reach = max(array.shape[axis] - 1, 0) * array.strides[axis]
        start, stop = start + min(reach, 0), stop + max(reach, 0)
    return start, stop + array.itemsize


@inlined
def require_divisor(dividend: Any, divisor: Any) -> None:
    """With an array on either side, Numba would divide by zero in silence."""
    require(np.all(np.asarray(divisor) != 0))


@inlined
def unless_all_whole(array: Any) -> Any:
    """Raise if NumPy may have made an array of integers, where Numba has made one of floats."""
    require((array % 1).any())
    return array
