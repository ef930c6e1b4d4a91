"""Expected bounds are from mpmath 1.4.1 at 50 digits: Wilson's from its textbook formula, and
Clopper and Pearson's by Newton's method on the integral of the beta density."""

import math
import subprocess
import sys

import numpy as np
import pytest

from pipeline.stats.metrics import FairOdds, Probability, Profit
from pipeline.stats.observables import Observable
from pipeline.util.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

WIN = Probability("won", at_least=1)
WON = Observable(0, 1)

WILSON = [
    (0, 1, 0.0, 0.7934506856227627),
    (1, 1, 0.2065493143772374, 1.0),
    (0, 10, 0.0, 0.27753279986288926),
    (10, 10, 0.7224672001371107, 1.0),
    (81, 263, 0.2552885198782742, 0.36620957698280004),
    (1, 10**11, 1.7652455493537102e-12, 5.664934265534358e-11),
    (0, 10**12, 0.0, 3.841458820679369e-12),
    (747_734_476_300, 10**12, 0.7477336250615549, 0.7477353275365418),
    (3, 10**15, 1.0202707283643208e-15, 8.821188092329768e-15),
    (25 * 10**13, 10**15, 0.2499999731620888, 0.2500000268379131),
]
CLOPPER_PEARSON = [
    (0, 1, 0.0, 0.975),
    (1, 1, 0.025, 1.0),
    (0, 10, 0.0, 0.30849710781876083),
    (10, 10, 0.6915028921812392, 1.0),
    (81, 263, 0.25273674558527115, 0.36762192260135135),
    # SciPy 1.17's own inverses are wrong at the next four, and at the last.
    (999, 10**9, 9.380040467000111e-07, 1.0629211172533082e-06),
    (1000, 10**9, 9.38973046589561e-07, 1.0639521019952884e-06),
    (1, 10**10, 2.5317807984257824e-12, 5.57164338966532e-10),
    (1, 10**11, 2.531780798428667e-13, 5.5716433908115407e-11),
    (0, 10**12, 0.0, 3.688879454107133e-12),
    (747_734_476_300, 10**12, 0.7477336250612896, 0.7477353275372765),
    (3, 10**15, 6.186721228956017e-16, 8.7672730697423e-15),
    (5 * 10**8, 10**15, 4.999561748310868e-07, 5.0004382806326e-07),
    (25 * 10**13, 10**15, 0.24999997316208808, 0.2500000268379134),
]


def of_wins(wins, trials, metric=WIN, *, method="wilson", stopped=False, confidence=0.95):
    wins = np.atleast_1d(wins)
    counts = np.column_stack([trials - wins, wins])
    return metric.estimate(WON, counts, confidence=confidence, method=method, stopped=stopped)


@pytest.mark.parametrize(
    ("method", "wins", "trials", "low", "high"),
    [*(("wilson", *row) for row in WILSON), *(("exact", *row) for row in CLOPPER_PEARSON)],
)
def test_bounds(method, wins, trials, low, high):
    found = of_wins(wins, trials, method=method)
    assert found.estimate[0] == wins / trials
    assert [found.low[0], found.high[0]] == pytest.approx([low, high], abs=1e-7 * (high - low))
    assert found.low[0] == pytest.approx(low, rel=1e-7, abs=0)
    assert found.stderr[0] == pytest.approx(
        math.sqrt(wins * (trials - wins) / trials**3), rel=1e-12, abs=0
    )


@pytest.mark.parametrize("method", ["wilson", "exact"])
@pytest.mark.parametrize("trials", [1, 7, 1024, 10**9, 10**12, 10**15])
@pytest.mark.parametrize("confidence", [0.5, 0.95, 1 - 1e-9])
def test_bounds_are_ordered_rise_with_the_wins_and_mirror(method, trials, confidence):
    few = np.geomspace(1, trials, 60).astype(np.int64).clip(0, trials)
    wins = np.unique([0, trials, *few, *(trials - few)])
    found = of_wins(wins, trials, method=method, confidence=confidence)
    assert (found.low[0], found.high[-1]) == (0, 1)
    assert np.all((found.low <= found.estimate) & (found.estimate <= found.high))
    assert np.all(found.low < found.high)
    assert np.all((np.diff(found.low) >= 0) & (np.diff(found.high) >= 0))
    assert found.low == pytest.approx(1 - found.high[::-1], abs=1e-15)


def test_only_stopped_cells_change_method_and_empty_cells_are_unknown():
    counts = np.array([[182, 81], [0, 0], [182, 81]])
    stopped = np.array([False, True, True])
    found = WIN.estimate(WON, counts, confidence=0.95, method="wilson", stopped=stopped)
    assert found.low == pytest.approx([0.25528851988, np.nan, 0.25273674559], nan_ok=True)
    assert np.isnan([found.estimate[1], found.high[1], found.stderr[1]]).all()


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"at_least": 1}, 8 + 16),
        ({"at_most": -1}, 1 + 2),
        ({"at_least": 0, "at_most": 0}, 4),
        ({"at_most": -5}, 0),
        ({"at_least": 10**30}, 0),
        ({"at_least": -9, "at_most": 9}, 31),
        ({"at_least": 1, "at_most": -1}, 0),
    ],
)
def test_events_over_negative_values_and_beyond_the_range(bounds, expected):
    metric, margin = Probability("margin", **bounds), Observable(-2, 2)
    counts = np.array([[1, 2, 4, 8, 16]])
    found = metric.estimate(margin, counts, confidence=0.95, method="wilson", stopped=False)
    assert found.estimate[0] == expected / 31
    laws = np.vstack([counts / 31, np.full(5, np.nan)])
    assert metric.value_under(margin, laws) == pytest.approx([expected / 31, np.nan], nan_ok=True)


def test_profit_and_odds_map_the_interval_of_their_event():
    low, high, chance = 0.2552885198782742, 0.36620957698280004, 81 / 263
    stderr = math.sqrt(chance * (1 - chance) / 263)
    profit = of_wins(81, 263, Profit("won", at_least=1, payout=2))
    assert np.ravel([*vars(profit).values()]) == pytest.approx(
        [3 * chance - 1, 3 * low - 1, 3 * high - 1, 3 * stderr]
    )
    odds = of_wins(81, 263, FairOdds("won", at_least=1))
    assert np.ravel([*vars(odds).values()]) == pytest.approx(
        [182 / 81, 1 / high - 1, 1 / low - 1, stderr / chance**2]
    )


def test_odds_on_an_event_never_seen_have_a_lower_bound():
    odds = of_wins([0, 10], 10, FairOdds("won", at_least=1))
    assert odds.estimate.tolist() == [np.inf, 0]
    assert odds.low == pytest.approx([1 / 0.27753279986288926 - 1, 0])
    assert odds.high[0] == np.inf


@pytest.mark.parametrize("confidence", [0, 1, 95, math.nan])
def test_a_level_that_is_no_chance_is_refused(confidence):
    with pytest.raises(InputError, match="between 0 and 1"):
        of_wins(1, 2, confidence=confidence)


def test_scipy_is_imported_on_first_use_and_only_its_special_functions():
    script = """
import sys
import numpy as np
from pipeline.stats import agreement, differences, estimates, metrics, observables, trials
assert "scipy" not in sys.modules
sample = observables.Observable(0, 1), np.array([[1, 2]])
metrics.Mean("x").estimate(*sample, confidence=0.9, method="exact", stopped=True)
assert "scipy.special" in sys.modules and "scipy.stats" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
