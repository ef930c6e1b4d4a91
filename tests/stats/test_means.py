"""The normal cut-off is from mpmath 1.4.1; the rest is exact arithmetic."""

import math
import statistics

import numpy as np
import pytest

from pipeline.stats.metrics import Mean
from pipeline.stats.observables import Observable
from tests.stats.test_proportions import CLOPPER_PEARSON

pytestmark = pytest.mark.filterwarnings("error")

Z = 1.9599639845400543


def of_counts(low, counts):
    observable = Observable(low, low + len(counts) - 1)
    found = Mean("x").estimate(
        observable, np.array([counts]), confidence=0.95, method="exact", stopped=False
    )
    return tuple(column[0] for column in vars(found).values())


@pytest.mark.parametrize("low", [0, -3, -(10**9), 10**12])
def test_the_interval_is_the_same_wherever_the_values_lie(low):
    sample = [1, 2, 2, 3, 3, 3, 3, 4, 5, 6]
    mean, stderr = statistics.mean(sample), statistics.stdev(sample) / math.sqrt(10)
    *found, found_stderr = of_counts(low, np.bincount(sample, minlength=8))
    expected = [low + each for each in (mean, *of_counts(0, np.bincount(sample, minlength=8))[1:3])]
    assert found == pytest.approx(expected, rel=3e-16, abs=1e-13)
    assert found_stderr == pytest.approx(stderr, rel=1e-14)


@pytest.mark.parametrize("trials", [10**12, 10**15])
def test_huge_counts_of_large_values_do_not_overflow(trials):
    counts = np.zeros(20_001, np.int64)
    counts[[0, -1]] = trials // 4, trials // 4 * 3
    mean, low, high, stderr = of_counts(-10_000, counts)
    assert mean == 5000
    assert stderr == pytest.approx(20_000 * math.sqrt(3 / 16 / (trials - 1)), rel=1e-12)
    assert [mean - low, high - mean] == pytest.approx([Z * stderr] * 2, rel=1e-5)


def test_a_tiny_mean_in_a_wide_range_keeps_its_digits():
    counts = np.zeros(20_001, np.int64)
    counts[[10_000, 10_001]] = 10**15 - 100, 100
    mean, _, _, stderr = of_counts(-10_000, counts)
    assert (mean, stderr) == pytest.approx((1e-13, 1e-14), rel=1e-12, abs=0)


@pytest.mark.parametrize("trials", [1, 2, 1000, 10**15])
@pytest.mark.parametrize("value", [-3, 0, 7])
def test_a_sample_that_never_varied_takes_its_interval_from_the_range(trials, value):
    unseen = -math.expm1(math.log(0.025) / trials)
    mean, low, high, stderr = of_counts(-3, (np.arange(-3, 8) == value) * trials)
    assert mean == value
    assert low < high
    expected = value + unseen * (-3 - value), value + unseen * (7 - value)
    assert (low, high) == pytest.approx(expected, rel=1e-9, abs=0)
    assert stderr == 0 if trials > 1 else math.isnan(stderr)


def test_an_observable_with_one_value_is_known():
    assert of_counts(4, [10]) == (4, 4, 4, 0)


def test_the_interval_stays_within_the_range():
    assert of_counts(0, [1, 1])[1:3] == pytest.approx((1 - 0.975**0.5, 0.975**0.5))


@pytest.mark.parametrize(("wins", "trials", "low", "high"), CLOPPER_PEARSON)
def test_a_mean_of_two_values_is_clopper_pearson(wins, trials, low, high):
    found = of_counts(0, [trials - wins, 0, 0, wins])
    assert found[1:3] == pytest.approx((3 * low, 3 * high), abs=1e-6 * (high - low))


def test_a_mean_that_rests_on_a_few_events_does_not_trust_their_variance():
    # Student's interval would run from below 0 to 6.4e-15.
    found = of_counts(0, [10**15 - 3, 3])
    assert found[1:3] == pytest.approx((6.186721228956017e-16, 8.7672730697423e-15), abs=1e-21)


@pytest.mark.parametrize(
    "counts", [[900, 80, 15, 5, 0, 0], [0, 5, 990, 5, 0, 0], [3, 1, 4, 1, 5, 9]]
)
def test_bounds_are_near_the_dirichlet_quantiles_that_they_stand_for(counts):
    random, values = np.random.default_rng(1), np.arange(6)
    bounds = []
    for end, level in ((0, 0.025), (5, 0.975)):
        weights = random.gamma(np.array(counts) + (values == end), size=(100_000, 6))
        bounds.append(np.quantile(weights @ values / weights.sum(axis=1), level))
    found = of_counts(0, counts)
    assert found[1:3] == pytest.approx(bounds, abs=0.06 * (bounds[1] - bounds[0]))


def test_a_cells_interval_does_not_depend_on_the_cells_beside_it():
    counts = np.random.default_rng(2).integers(0, 1000, (40, 53))
    together = Mean("x").estimate(
        Observable(0, 52), counts, confidence=0.95, method="exact", stopped=False
    )
    assert [of_counts(0, row)[2] for row in counts] == together.high.tolist()


def test_the_mean_under_a_law():
    laws = np.array([[0.25, 0.25, 0.5], [np.nan] * 3])
    found = Mean("x").value_under(Observable(-1, 1), laws)
    assert found == pytest.approx([0.25, np.nan], nan_ok=True)
