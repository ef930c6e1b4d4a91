"""A cell that only just missed its target a checkpoint earlier has wider intervals, everywhere."""

import pytest
from scipy.stats import binomtest

import pipeline

LATE, EARLY = 0.0154223, 0.0115
"""A fair coin's interval is a shade wider than the first at 4,096 trials; both stop at 8,192."""
TRIALS = 8192


@pytest.fixture
def coins():
    experiment = {
        "game": "match",
        "deck_size": 2,
        "seed": [1, 2],
        "trials": {"half_width": "$target", "max": 1e6},
        "sweep": {"target": [LATE, EARLY]},
    }
    return pipeline.run({"name": "coins", "experiments": {"e": experiment}}, workers=1)


def clopper_pearson(row, error):
    wins = round(row.estimate * row.trials)
    return pytest.approx(tuple(binomtest(wins, row.trials).proportion_ci(1 - error)))


@pytest.mark.parametrize(
    "asked", [{"metric": "win"}, {"distribution": "matches", "where": "value=0"}]
)
@pytest.mark.parametrize(
    ("options", "error", "trials"),
    [({}, 0.05, TRIALS), ({"confidence": 0.9}, 0.1, TRIALS), ({"pool": True}, 0.05, 2 * TRIALS)],
)
def test_only_a_late_stop_has_its_error_rate_divided(coins, asked, options, error, trials):
    for target, divisor in ((LATE, 8), (EARLY, 1)):
        where = [f"target={target}", *filter(None, [asked.get("where")])]
        rows = pipeline.query("coins", **asked | options | {"where": where})
        assert set(rows.trials) == {trials}
        for row in rows.itertuples():
            assert (row.low, row.high) == clopper_pearson(row, error / divisor)


def test_the_wider_interval_still_meets_the_target(coins):
    found = coins["e"]
    assert ((found.win_high - found.win_low) / 2 <= found.target).all()


def test_a_comparison_of_late_stops_is_wider_too(coins):
    rows = pipeline.compare("coins", across="seed", metric="win").set_index("target")
    widths = rows.high - rows.low
    assert widths[LATE] / widths[EARLY] == pytest.approx(2.955 / 2.241, rel=0.01)
