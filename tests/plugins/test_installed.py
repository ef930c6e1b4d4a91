"""Plug-ins that come from a package's entry point."""

import json
import shutil
import sys

import pytest

from pipeline.config.loader import load_config
from pipeline.util.errors import ConfigError
from tests.config.samples import reloaded, same_run
from tests.plugins.samples import score_of, simulation_of, toy


def play(game):
    return load_config({"experiments": {"e": {"game": game}}})


def test_the_whole_package_is_in_the_key_and_travels(install):
    source = toy("from toys.helper import A", score="A")
    install("toys", source)
    first = play("toy")
    site = install("toys", source, helper="A = 5")
    second = play("toy")
    shutil.rmtree(site)
    assert simulation_of(first).key != simulation_of(second).key
    assert [score_of(simulation_of(reloaded(each))) for each in (first, second)] == [4, 5]
    assert same_run(reloaded(first), first)
    assert "toys" not in sys.modules


def test_only_the_packages_that_are_used_join_the_run(install):
    install("toys", toy())
    install("spare", toy(name="spare"))
    install("broken", "1 / 0")
    assert play("match").plugins == ()
    assert [source.name for source in play("toy").plugins] == ["toys.games"]
    with pytest.raises(ConfigError, match=r"broken\.games does not load: ZeroDivisionError"):
        play("from_the_broken_one")


def test_a_name_that_two_packages_define_is_refused(install):
    install("toys", toy())
    install("more", toy(score="1"))
    with pytest.raises(ConfigError, match=r"as toys\.games also defines 'toy'"):
        play("toy")


def test_a_file_comes_before_a_package(install, load_with):
    install("toys", toy(score="1"))
    assert score_of(simulation_of(load_with({"toy.py": toy(score="2")}))) == 2


def test_a_file_wins_over_a_built_in_with_a_note(load_with):
    config = load_with({"toy.py": toy(name="match")}, "game: match")
    assert score_of(simulation_of(config)) == 3
    assert config.notes == ("'match' is the one in toy.py, not the built-in one.",)
    assert same_run(reloaded(config), config)


def test_a_package_wins_over_a_built_in_but_not_in_a_stored_run(install):
    stored = play("match")
    assert stored.notes == ()
    install("toys", toy(name="match"))
    assert score_of(simulation_of(play("match"))) == 3
    assert "toys.games" in play("match").notes[0]
    assert simulation_of(reloaded(stored)).setting.game.is_built_in()


def test_the_catalog_lists_installed_plugins_and_their_faults(install, cli):
    install("toys", toy())
    install("broken", "1 / 0")
    process = cli("catalog", "toy", "--format", "json")
    assert [entry["origin"] for entry in json.loads(process.stdout)] == ["toys.games"]
    assert "broken.games does not load" in process.stderr


def test_a_file_of_the_package_that_is_never_imported_need_not_be_python(install):
    install("toys", toy(score="3"), helper="{{ a template }} for ?")
    assert score_of(simulation_of(play("toy"))) == 3
