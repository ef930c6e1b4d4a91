"""The array types of this package. The first axis always runs over cells."""

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Division in which x / 0 is infinite and 0 / 0 is NaN, without a warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return numerator / denominator


def row_dot(left: Floats, right: Floats) -> Floats:
    """Each row's sum of products. Unlike BLAS, it does not depend on the rows around it."""
    total: Floats = (left * right).sum(axis=1)
    return total
