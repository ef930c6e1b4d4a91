"""Plug-ins that work: their keys, their helpers, and their life away from their files."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.config.loader import load_config
from pipeline.plugins.loader import load_plugin
from pipeline.plugins.sources import PluginSource
from pipeline.util.errors import ConfigError, InputError
from tests.config.samples import reloaded, same_run
from tests.plugins.samples import score_of, simulation_of, toy

WITH_HELPERS = {
    "toy.py": toy(
        "import pathlib, helper, parts.deep\nPLUGIN_FILES = ['helper.py', 'parts', 'data/n.bin']",
        score="helper.A + parts.deep.B"
        " + (pathlib.Path(__file__).parent / 'data/n.bin').read_bytes()[0]",
    ),
    "helper.py": "A = 1\n",
    "parts/__init__.py": "",
    "parts/deep.py": "from helper import A\nfrom . import other\nB = A + other.C\n",
    "parts/other.py": "C = 1\n",
    "data/n.bin": b"\x02\xff",
}


def test_parameters_are_read_by_type_and_sweep(load_with):
    body = "n: int = 0; word: str = ''; kind: Literal['one_way']; deck: tuple[Shuffle, ...] = ()"
    config = load_with(
        {"toy.py": toy("from typing import Literal", body, score="self.n")},
        "game: {Toy: {n: $n, word: 1.50, kind: One-Way, deck: [{riffle: 2}]}}, "
        "sweep: {n: ['1', 2e0]}",
    )
    assert [score_of(cell.simulation) for cell in config.experiments[0].cells] == [1, 2]
    game = simulation_of(config).setting.game
    assert (game.word, game.kind, game.deck[0].times) == ("1.50", "one_way", 2)
    assert same_run(reloaded(config), config)


@pytest.mark.parametrize(
    "edit", [{"helper.py": "A = 2\n"}, {"parts/other.py": "C = 3\n"}, {"data/n.bin": b"\x04"}]
)
def test_an_edit_to_any_file_changes_the_key_and_both_versions_live_on(load_with, edit):
    before, after = (simulation_of(load_with(WITH_HELPERS | each)) for each in ({}, edit))
    assert before.key != after.key
    assert (score_of(before), score_of(after)) == (5, 7)
    assert "helper" not in sys.modules


def test_the_key_ignores_the_folder_the_file_name_and_line_ends(load_with):
    windows = toy().replace("\n", "\r\n").encode("utf-8-sig")
    moved = load_with({"sub/My toy.v2.py": windows}, plugins=r"sub\My toy.v2.py")
    assert simulation_of(moved).key == simulation_of(load_with({"toy.py": toy()})).key
    assert score_of(simulation_of(moved)) == 3


def test_a_plugin_may_have_the_name_of_a_library(load_with):
    source = toy("import statistics", score="statistics.median([1, 4, 5])")
    assert (
        score_of(simulation_of(load_with({"statistics.py": source}, plugins="statistics.py"))) == 4
    )


def test_versions_load_and_play_from_many_threads(tmp_path):
    # The helper is imported in mid-game, when all the versions are loaded.
    main = toy(f"import time; time.sleep(0.02)  # {tmp_path}", score="__import__('helper').A")
    sources = [
        PluginSource("toy.py", "toy", (("helper.py", b"A = %d" % n), ("toy.py", main.encode())))
        for n in range(4)
    ]

    def play(source):
        config = load_config({"experiments": {"e": {"game": "toy"}}}, plugins=[source])
        return type(simulation_of(config).setting.game), score_of(simulation_of(config))

    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(play, sorted(sources * 3, key=sources.index)))
    assert [score for _, score in results] == sorted([0, 1, 2, 3] * 3)
    assert len({kind for kind, _ in results}) == 4


def test_a_worker_that_lacks_the_files_gets_the_same_key_and_counts(load_with, tmp_path):
    config = load_with(WITH_HELPERS)
    shutil.rmtree(tmp_path / "project 0")
    simulation = simulation_of(config)
    script = """
import json, pickle, sys
from pipeline.plugins.loader import load_plugin
from pipeline.plugins.sources import PluginSource
stored, pickled = pickle.load(sys.stdin.buffer)
load_plugin(PluginSource.from_json(json.loads(stored)))
simulation = pickle.loads(pickled)
print(simulation.key, simulation.setting.game.play_one(None)["score"])
"""
    message = pickle.dumps((json.dumps(config.plugins[0].to_json()), pickle.dumps(simulation)))
    environment = os.environ | {"PIPELINE_CACHE": str(tmp_path / "cache")}
    output = subprocess.check_output([sys.executable, "-c", script], input=message, env=environment)
    assert output.decode().split() == [simulation.key, "5"]
    assert same_run(reloaded(config), config)


def test_a_source_runs_only_when_loaded_and_only_once(tmp_path):
    marks = tmp_path / "marks"
    code = toy(f"with open({str(marks)!r}, 'a') as file: file.write('x')")
    source = PluginSource("toy.py", "toy", (("toy.py", code.encode()),))
    copy = pickle.loads(pickle.dumps(PluginSource.from_json(source.to_json())))
    assert (copy, copy.digest, marks.exists()) == (source, source.digest, False)
    assert load_plugin(source) == load_plugin(copy)
    assert marks.read_text() == "x"


def test_given_plugins_replace_the_files_that_a_config_names(load_with, tmp_path):
    load_with({"toy.py": toy()})
    with pytest.raises(ConfigError, match="unknown game 'toy'"):
        load_config(tmp_path / "project 0" / "c.yaml", plugins=())


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"toy.py": {"text": "edited"}}, "have been changed"),
        ({"toy.py": {}}, "damaged"),
        *(({path: {"text": ""}}, "outside") for path in ("../x.py", "/x", "C:x", r"a\..\..\x")),
    ],
)
def test_a_stored_plugin_is_checked(load_with, files, words):
    stored = load_with({"toy.py": toy()}).plugins[0].to_json()
    with pytest.raises(InputError, match=words):
        PluginSource.from_json(stored | {"files": files})
