"""Geometric ranges, and exclusions of equal labels."""

import pytest

import pipeline
from pipeline.config.loader import load_config
from pipeline.util.ranges import parse_range
from tests.config.samples import reloaded, same_run


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("1..1024 factor 2", [2**k for k in range(11)]),
        ("3..100 Factor 3", [3, 9, 27, 81]),
        ("1k..1M factor 10", [1000, 10**4, 10**5, 10**6]),
        ("1..0.001 factor 0.1", [1.0, 0.1, 0.01, 0.001]),
        ("8..2 factor 1/2", [8, 4, 2]),
        ("5..5 factor 2", [5]),
    ],
)
def test_a_geometric_range(text, numbers):
    assert repr(list(parse_range(text).numbers())) == repr(numbers)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("0..8 factor 2", "ends above 0"),
        ("1..8 factor 1", "not 1"),
        ("8..1 factor 2", "write factor 1/2"),
        ("1..8 step 2 factor 2", "not a range"),
        ("1..1e9 factor 1.0001", "limit of 1,000"),
    ],
)
def test_a_wrong_geometric_range_names_its_cause(text, said):
    with pytest.raises(ValueError, match=said):
        parse_range(text)


def swept(exclude, **sweep):
    game = {"match": {"lose_at": "$a", "payout": "$b"}}
    return load_config({"experiments": {"e": {"game": game, "sweep": sweep, "exclude": exclude}}})


def labels_of(config):
    (only,) = config.experiments
    return [tuple(only.labels(cell).values()) for cell in only.cells]


def test_equal_labels_are_left_out_and_the_resolved_config_agrees():
    config = swept([{"a": "$b"}], a="1..4 factor 2", b=[2, 2.5, 1])
    assert labels_of(config) == [(1, 2), (1, 2.5), (2, 2.5), (2, 1), (4, 2), (4, 2.5), (4, 1)]
    assert same_run(config, reloaded(config))
    assert labels_of(swept([{"a": "$b", "b": 2}], a=[1, 2], b=[1, 2])) == [(1, 1), (1, 2), (2, 1)]


def test_a_label_that_looks_like_a_variable_is_still_that_label():
    config = swept([{"a": "$b"}], a={"$b": 1, "x": 2}, b={"x": 1})
    assert labels_of(config) == [("x", "x")]


@pytest.mark.parametrize("other", ["$c", "$a"])
def test_it_takes_another_dimension(other):
    with pytest.raises(pipeline.ConfigError, match=r"unknown other dimension .* Choose from: b"):
        swept([{"a": other}], a=[1, 2], b=[1, 2])
