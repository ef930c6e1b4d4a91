"""Additions that a later release may make, each made here, and none breaking release 1.0."""

import dataclasses

import pytest

import pipeline
from pipeline.stats.observables import Observable
from pipeline.stats.rules import RuleSet

LATER_NAMES = ["deck", "metrics", "paired", "search", "run", "game", "shuffle", "parameters"]


@pytest.mark.parametrize("name", LATER_NAMES)
def test_a_sweep_variable_or_an_experiment_may_have_the_name_of_a_later_key_or_field(name):
    defaults = {"game": "match", "shuffle": {"riffle": f"${name}"}, "sweep": {name: [1, 2]}}
    tree = pipeline.run({"defaults": defaults | {"trials": 0}, "experiments": {name: None}})
    assert set(pipeline.query(tree)[name]) == {1, 2}
    assert tree[name]["matches_value"].size == 53


def test_games_and_shuffles_gain_no_attribute_that_a_plugins_own_could_clash_with():
    """A new hook is declared without a value, and is looked for on the plug-in's own class."""
    shared = {
        "first_parameter",
        "is_built_in",
        "metric_parameters",
        "revision",
        "source_digest",
        "check",
        "simplified",
    }

    def added(kind):
        return {name for name in {*dir(kind)} - {*dir(kind.__mro__[2])} if name[0] != "_"} - shared

    assert added(pipeline.Game) == {
        *("cards_in_play", "exact_laws", "exact_values", "metrics", "observables"),
        *("play", "play_one", "uses_deck_size", "uses_shuffle"),
    }
    assert added(pipeline.Shuffle) == {"bare_number_is_ambiguous", "shuffle", "shuffle_one"}


def test_a_new_field_of_a_rule_is_stored_only_off_its_default():
    @dataclasses.dataclass(frozen=True)
    class Later(Observable):
        unit: str = ""

    rules = RuleSet({"plain": Later(0, 1), "new": Later(0, 1, unit="cards")}, {})
    as_released = {"low": 0, "high": 1, "cards": None}
    assert rules.to_json()["observables"] == {
        "plain": as_released,
        "new": as_released | {"unit": "cards"},
    }


@pytest.mark.parametrize("rule", [{"kind": "median"}, {"kind": "mean", "trimmed": 0.1}])
def test_an_unknown_kind_or_field_of_metric_is_an_error(rule):
    with pytest.raises(pipeline.StoreError, match=r"does not know the run's rule .* Upgrade"):
        RuleSet.from_json({"observables": {}, "metrics": {"m": {"observable": "x", **rule}}})
