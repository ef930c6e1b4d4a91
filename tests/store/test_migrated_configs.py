"""A stored config keeps the meaning that it had in its own release."""

import pytest

from pipeline.config.loader import load_config, load_stored_config
from pipeline.store.migrations.configs import upgraded_config
from pipeline.util.errors import ConfigError
from tests.games.support import config_of


def restored(resolved, revision):
    provenance = {"config_resolved": resolved, "revisions": {"statistics": revision}}
    return load_stored_config(upgraded_config(provenance, to_play=True), [])


def games(config):
    return [cell.simulation.setting.game for cell in config.experiments[0].cells]


@pytest.mark.parametrize(
    ("keys", "then"),
    [
        ("game: mixing", ["classic"]),
        ("game: {mixing: true}", ["classic"]),
        ("game: {mixing: {statistics: all}}", ["all"]),
        ("game: {mixing: $p}, sweep: {p: [false, true]}", ["classic", "classic"]),
        ("game: {mixing: $p}, sweep: {p: {a: true, b: {statistics: all}}}", ["classic", "all"]),
        ("game: $g, sweep: {g: {a: mixing, b: {mixing: {statistics: all}}}}", ["classic", "all"]),
        ("game: $g.own, sweep: {g: {a: {own: mixing}}}", ["classic"]),
    ],
)
def test_mixing_keeps_its_earlier_default_however_it_is_written(keys, then):
    today = load_config(config_of(keys))
    earlier = restored(today.resolved, revision=2)
    assert [game.statistics for game in games(earlier)] == then
    assert [game.positions for game in games(earlier)] == [game.positions for game in games(today)]
    assert earlier.experiments[0].dimensions == today.experiments[0].dimensions
    assert games(restored(today.resolved, revision=3)) == games(today)


def test_labels_that_are_now_refused_still_load():
    config = config_of("game: {match: $n}, sweep: {n: {min: 1, max: 3}}")
    assert restored(config, revision=2).experiments[0].dimensions == {"n": ("min", "max")}


def test_only_an_earlier_run_takes_its_faces_from_an_odd_size():
    config = config_of("game: {match: {by: rank}}, deck_size: 104")
    assert restored(config, revision=2).experiments[0].cells[0].simulation.setting.deck.has_faces
    with pytest.raises(ConfigError, match="does not say what the cards are"):
        restored(config, revision=3)
