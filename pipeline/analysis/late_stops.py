"""Which cells of a stored experiment stopped late, and so have their error rate divided."""

import numpy as np
import xarray as xr

from pipeline.stats.estimates import Floats
from pipeline.stats.late_stops import LATE_STOPS
from pipeline.util.dataset_names import TRIALS


def stored_divisors(dataset: xr.Dataset) -> Floats:
    """For each cell, what `stats.late_stops.error_divisors` gave when the run was published."""
    divisors = np.ones(dataset[TRIALS].size)
    for divisor, cells in dataset.attrs.get(LATE_STOPS, ()):
        divisors[cells] = divisor
    return divisors
