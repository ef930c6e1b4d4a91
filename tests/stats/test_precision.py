import numpy as np
import pytest

from pipeline.stats.metrics import Distance, FairOdds, Mean, Probability, Profit
from pipeline.stats.observables import Observable
from pipeline.stats.trials import Trials, is_precise

pytestmark = pytest.mark.filterwarnings("error")

OBSERVABLE = Observable(-2, 0)
WIN = Probability("x", at_least=0)


def precise(metric, counts, **target):
    trials = Trials(10**9, **target)
    return is_precise(trials, metric, OBSERVABLE, np.array(counts), confidence=0.9).tolist()


@pytest.mark.parametrize(
    "metric",
    [
        WIN,
        Profit("x", at_least=0, payout=2),
        FairOdds("x", at_least=0),
        Mean("x"),
        Distance("x", law=(0.25, 0.5, 0.25)),
    ],
)
def test_the_target_is_held_against_the_interval_of_a_stopped_cell(metric):
    counts = np.array([[1000, 20, 4]])
    found = metric.estimate(OBSERVABLE, counts, confidence=0.9, method="wilson", stopped=True)
    half_width = (found.high[0] - found.low[0]) / 2
    assert precise(metric, counts, half_width=half_width) == [True]
    assert precise(metric, counts, half_width=np.nextafter(half_width, 0)) == [False]
    relative = half_width / abs(found.estimate[0])
    assert precise(metric, counts, relative=relative * 1.0001) == [True]
    assert precise(metric, counts, relative=relative * 0.9999) == [False]


def test_either_target_suffices():
    common, rare, neither = [5000, 0, 5000], [9999, 0, 1], [950, 0, 50]
    counts = [common, rare, neither]
    assert precise(WIN, counts, half_width=1e-3) == [False, True, False]
    assert precise(WIN, counts, relative=0.05) == [True, False, False]
    assert precise(WIN, counts, half_width=1e-3, relative=0.05) == [True, True, False]
    assert precise(WIN, counts) == [False] * 3


@pytest.mark.parametrize("metric", [WIN, FairOdds("x", at_least=0)])
def test_an_event_never_seen_never_meets_a_relative_target(metric):
    assert precise(metric, [[10**12, 0, 0], [0, 0, 0]], relative=0.9) == [False, False]


def test_a_mean_that_has_not_varied_yet_does_not_stop_at_once():
    assert precise(Mean("x"), [[0, 1024, 0], [0, 2**20, 0]], half_width=1e-4) == [False, True]
