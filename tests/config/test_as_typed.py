"""A config as people save and type it gives the same run as a clean one."""

import json
import unicodedata

import pytest
from ruamel.yaml import YAML

from pipeline.config.loader import load_config
from tests.config.samples import CLEAN, experiment, reloaded, same_cells, same_run

DATA = YAML(typ="safe").load(CLEAN)
SAVED = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "document marks": f"%YAML 1.1\n---\n{CLEAN}...\n---\n",
    "no-break spaces": CLEAN.replace("  ", "\xa0\xa0").replace(": ", ":\xa0"),
    "tabs as spaces": CLEAN.replace("game: ", "game:\t").replace("high_low", "high_low\t# note"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "json": json.dumps({"$schema": "schema.json", **DATA}, separators=(",", ":")),
    "json with tabs": json.dumps(DATA, indent="\t", ensure_ascii=False),
}
TYPED = [
    *(
        ("trials: 1000000", f"trials: {count}")
        for count in ("1e6", "1E+6", "1_000_000", "'1,000,000'", "1M", "1000k", '"1000000"')
    ),
    ("trials: 1000000", "trials: 1 million"),
    ("{deck_size: 52, trials: 1000000}", "\n  Trials: 1,000,000\n  Deck Size: 052"),
    ("confidence: 0.9", "CONFIDENCE: 90%"),
    ("interval: exact", "interval: Clopper-Pearson"),
    ("high_low", "High-Low"),
    ("high_low", "high low"),
    ("lose_at: 3", "Lose-At: '3'"),
    ("{cut: uniform}", "{CUT: Uniform}"),
    ("fair_odds", "Fair Odds"),
    ("rowett.green", "Rowett.Green"),
    ("$riffles", "$Riffles"),
    ("$riffles", "'${riffles}'"),
    ("1..3", "[1, '2', 3.0]"),
    ("1..3", "1 .. 3 STEP 1"),
    ("seed: 1994", "seed: &year !!int 1994"),
    ("house: perfect", "House: Perfect"),
    ("player: rowett.green, opponent: [1, 2, 3]", "opponent: [1,2,3], player: rowett.green"),
]


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_as_saved(load, content):
    assert same_run(load(content), load(CLEAN))


@pytest.mark.parametrize(("clean", "typed"), TYPED)
def test_as_typed(load, clean, typed):
    assert clean in CLEAN
    assert same_run(load(CLEAN.replace(clean, typed)), load(CLEAN))


def test_as_stored_and_as_a_mapping(load):
    config = load(CLEAN)
    assert same_run(reloaded(config), config)
    assert same_run(load_config(DATA), config)


def test_anchors_and_merges(load):
    merged = """\
x-base: &base {game: match, deck_size: 8, trials: 5}
x-more: &more {trials: 6, shuffle: &steps [riffle, cut]}
experiments:
  a: {<<: [*base, *more], Deck-Size: 12}
  b: {game: high_low, shuffle: *steps}
"""
    written_out = """\
experiments:
  a: {game: match, deck_size: 12, trials: 5, shuffle: [riffle, cut]}
  b: {game: high_low, shuffle: [riffle, cut]}
"""
    assert same_run(load(merged), load(written_out))


def test_a_value_that_is_read_in_two_ways_is_stored_as_typed(load):
    config = load(experiment("game: match", "trials: &n 1k", "deck: {cards: [*n, AH]}", "seed: 1k"))
    stored = config.resolved["experiments"]["e"]
    assert (stored["trials"], stored["deck"], stored["seed"]) == (
        "1k",
        {"cards": ["1k", "AH"]},
        1000,
    )
    assert same_cells(reloaded(config), config)


def test_an_anchor_may_be_defined_again(load):
    config = load("x-a: [&n 8, &n 12]\n" + experiment("game: match", "deck_size: *n"))
    assert config.resolved["experiments"]["e"]["deck_size"] == 12


def test_json_has_no_thousands_commas_and_may_escape_any_character(load):
    keys = {"game": "match", "deck_size": [52, 104]}
    (only,) = load(json.dumps({"experiments": {"🂡": keys}}, separators=(",", ":"))).experiments
    assert (only.name, only.dimensions) == ("🂡", {"deck_size": (52, 104)})


@pytest.mark.parametrize("values", ["[24,52]", "[2,10,100]", "[52, 104]"])
def test_commas_that_cannot_be_thousands(load, values):
    labels = load(experiment("game: match", f"deck_size: {values}")).experiments[0].dimensions
    assert labels == {"deck_size": tuple(json.loads(values))}


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("my sweep é", "my sweep é"),
        ("v1.2", "v1.2"),
        ("a@b", "a-b"),
        (".hidden", "hidden"),
        ("__x", "x"),
        ("nul", "my-nul"),
        ("é" * 100, "é" * 58),
    ],
)
def test_any_file_name_gives_a_safe_run_name(tmp_path, stem, name):
    path = tmp_path / "a folder" / f"{stem}.yaml"
    path.parent.mkdir()
    path.write_text(experiment("game: match"))
    config = load_config(path)
    assert config.name == reloaded(config).name == name


@pytest.mark.parametrize("name", ["007", "1.10", "true", "Überhand 洗牌", "می\u200cخرم"])
def test_a_name_stays_as_typed(load, name):
    config = load(f"name: {name}\nexperiments:\n  {name}: {{game: match}}")
    assert (config.name, config.experiments[0].name) == (name, name)
    assert same_run(reloaded(config), config)
