"""A wrong config is refused with the file, the line, the value and the fix."""

import json

import pytest

from pipeline.config.loader import load_config
from pipeline.util.errors import ConfigError
from tests.config.samples import experiment

# Lines that follow `game: match` on line 3, the line at fault, and what the message says.
IN_AN_EXPERIMENT = [
    (["trails: 5"], 4, "'trails'. Did you mean 'trials'?"),
    (["trials: 1", "trials: 2"], 5, "'trials' is repeated from line 4"),
    (["deck_size: 8", "Deck-Size: 8"], 5, "'Deck-Size' is repeated from line 4"),
    (["trials:"], 4, "trials has no value"),
    (["trials: 2.5"], 4, "2.5 is not a whole number. Write 2 or 3"),
    (["trials: 1.000"], 4, "1.000 could have a decimal point or a thousands mark"),
    (["trials: 10⁶"], 4, "is not a number"),
    (["trials: -1"], 4, "at least 0, not -1"),
    (["trials: true"], 4, "'true' is not a number"),
    (["trials: [1e3, 1e4]"], 4, "`sweep: {trials_each: [1000, 10000]}`"),
    (["trials: {half_width: 1e-3}"], 4, "needs max"),
    (["trials: {half_width: 1e-3, max: 9, metric: }"], 4, "metric has no value"),
    (["deck:"], 4, "deck has no value"),
    (["trials: {max: 1e3}"], 4, "exactly one of half_width and relative"),
    (["trials: {half_width: 0, max: 9}"], 4, "half_width must be above 0"),
    (["trials: {relative: 5, max: 9}"], 4, "0.01 or 1%, not 5"),
    (["trials: {relative: 1%, max: 9, metric: wins}"], 4, "Did you mean 'win'?"),
    (["trials: {relative: 1%, max: 1,000,000}"], 4, "Write 1_000_000 for thousands"),
    (["trials: {max: 1,000  # note", "  , relative: 1%}"], 4, "Write 1_000 for thousands"),
    (["seed: $s", "sweep: {s: {a: 1,000,000,b: 2}}"], 5, "Write 1_000_000 for thousands"),
    (["deck_size: [1,000, 52]"], 4, "1,000 is in doubt"),
    (["trials: {relative: 1%, max: 1,500}"], 4, "1,500 is in doubt"),
    (["seed: $s", "sweep: {s: 1..1,000}"], 5, "Write 1..1_000"),
    (["deck_size: 1"], 4, "at least 2"),
    (["deck_size: 24, 52"], 4, "are written [1, 2, 5] or 1..12"),
    (["shuffle:"], 4, "Write `none`"),
    (["shuffle:", "  - cut", "  - rifle"], 6, "'rifle'. Did you mean 'riffle'?"),
    (["shuffle: {cut: 3}"], 4, "{cut: {cards: 3}} or {cut: {times: 3}}"),
    (["shuffle: {strip: 3}"], 4, "{strip: {packets: 3}} or {strip: {times: 3}}"),
    (["shuffle: {shelf: '3'}"], 4, "{shelf: {shelves: 3}} or {shelf: {times: 3}}"),
    (["shuffle: {pile: $n}", "sweep: {n: [3]}"], 5, "{pile: {piles: 3}} or {pile: {times: 3}}"),
    (["shuffle: {riffle: [1, 2]}"], 4, "$times in its place and add `sweep: {times: [1, 2]}`"),
    (["shuffle: {riffle: 1..7}"], 4, "`sweep: {times: 1..7}`"),
    (["shuffle: {riffle: 7, cut: 1}"], 4, "Several steps go in a list"),
    (["shuffle: {riffle:7}"], 4, "A colon needs a space"),
    (["shuffle: riffle 7"], 4, "{riffle: 7}"),
    (["shuffle: {riffle: {bias: 2}}"], 4, "cannot have bias: 2"),
    (["shuffle: {riffle: {bias: 0,4}}"], 4, "Write decimals as 0.5"),
    (["shuffle: {riffle: {bias: '0,4'}}"], 4, "Write 0.4"),
    (["shuffle: {riffle: {bias: 0.4, stick: 0.4}}"], 4, "not both"),
    (["shuffle: a_shuffle"], 4, "a_shuffle needs packets"),
    (["shuffle: {faro: {kind: inn}}"], 4, "Did you mean 'in'?"),
    (["shuffle: {repeat: 3}"], 4, "{repeat: {times: 3, steps: [riffle, strip]}}"),
    (["shuffle: [riffle, cut", "trials: 5"], 4, "Close each bracket"),
    (["shuffle: *steps"], 4, "undefined alias 'steps'"),
    (["shuffle: &steps [cut, *steps]"], 4, "*steps is inside its own anchor"),
    (["seed: &s # note", "  !not 3"], 4, "the tag !not has no meaning here"),
    (["seed: ! 3"], 4, "the tag ! has no meaning here"),
    (["seed: !!python/name:os.getpid 1"], 4, "has no meaning here"),
    (["sweep: {n: 1..3}"], 4, "'n' is unused"),
    (["seed: $n"], 4, "$n is undefined"),
    (["seed: $n", "sweep: {n: []}"], 5, "the sweep of n is empty"),
    (["seed: $n", "sweep: {n: 3..1}"], 5, "3..1 is empty"),
    (["seed: $n", "sweep: {n: 1-3}"], 5, "are written [1, 2, 5] or 1..12"),
    (["seed: $n", "sweep: {n: {from: 1, to: 5}}"], 5, "write n: 1..5"),
    (["seed: $n", "sweep:", "  n:", "  - 1e3", "  - 1k"], 8, "'1k' is repeated"),
    (["seed: $n", "sweep: {n: [9223372036854775808]}"], 5, "limit of 9,223,372,036,854,775,807"),
    (["seed: $n", r'sweep: {n: {"\e[2J": 1}}'], 5, "has a control character"),
    (["seed: $n.a", "sweep: {n: [{b: 1}]}"], 5, "unknown key 'a'"),
    (["seed: $a", "sweep: {a: [$b], b: [$a]}"], 5, "$a -> $b -> $a"),
    (["deck_size: [4, 8]", "sweep: {deck_size: [4]}"], 4, "swept both here and under sweep"),
    (["deck_size: [4, 8]", "exclude: [{deck_size: 5}]"], 5, "'5'. Choose from: 4, 8"),
    (["deck_size: [4, 8]", "exclude: [{decksize: 4}]"], 5, "Did you mean 'deck_size'?"),
    (["deck_size: [4, 8]", "exclude: [{deck_size: 4..8}]"], 5, "excludes every cell"),
    (["shuffle: faro", "deck_size:", "- 4", "- 5"], 7, "'e', where deck_size=5: faro"),
    (["shuffle: {cut: {cards: $n}}", "sweep: {n: [9, 60]}"], 3, "where n=60: cannot cut 60"),
]
GAMES = [
    (["game: high_low", "deck_size: 50"], 4, "a multiple of 4, not 50"),
    (["game: {match: {dealer: faro}}", "deck_size: 5"], 4, "even number of cards, not 5"),
    (["game: [match, dice]"], 3, "Give each its own experiment"),
    (["game: $g", "sweep: {g: [match, guess]}"], 4, "has match and guess"),
    (["trials: 5"], 2, "needs a game"),
    (["game: {dice: {player: rowett.gren, opponent: [1]}}"], 3, "Did you mean 'rowett.green'?"),
    (["game: {dice: {player: [efron.a, efron.b], opponent: [1]}}"], 3, "have player: [efron.a, "),
    (["game: {dice: {player: [1.5], opponent: [1]}}"], 3, "1.5 is not a whole number"),
    (["game: {dice: {player: [1], oponent: [1]}}"], 3, "Did you mean 'opponent'?"),
    (["game: {dice: {player: [1], opponent: [1]}}", "shuffle: cut"], 4, "no use for a shuffle"),
    (["game: magic_square", "deck_size: 9"], 4, "Remove `deck_size: 9`"),
]
MATCH = experiment("game: match")
WHOLE_FILES = [
    ("", 1, "pipeline init"),
    ("- a", 1, "a config must be a mapping"),
    ("experimnts: {}", 1, "Did you mean 'experiments'?"),
    ("experiments:\n  game: match", 2, "needs a name"),
    ("experiments:\n\te: {game: match}", 2, "indented with a tab"),
    (f"trials: 5\n{MATCH}", 1, "or under defaults"),
    (f"confidence: 95\n{MATCH}", 1, "0.95 or 95%, not 95"),
    (f"interval: wald\n{MATCH}", 1, "Choose from: wilson, exact"),
    (f"seed: [1, 2]\n{MATCH}", 1, "`sweep: {seed: [1, 2]}`"),
    (f"seed: 1\ndefaults: {{seed: 2}}\n{MATCH}", 1, "both here and in defaults"),
    (f"defaults: {{game: mtch}}\n{MATCH}", 1, "Did you mean 'match'?"),
    (f"defaults: {{sweep: {{n: [1]}}}}\n{MATCH}", 1, "'n' is unused"),
    (f"description: a: b\n{MATCH}", 1, "quote text"),
    (f"{MATCH}---\n{MATCH}", 5, "a second document"),
    (f"{MATCH}# café".encode("cp1252"), 4, "Save the file as UTF-8"),
    (f"{MATCH}# \0", 4, r"control character '\x00'"),
    (f'description: "\\ud800"\n{MATCH}', 1, "half of a Unicode character"),
    ("experiments:\n  Né: {game: match}\n  nÉ: {game: match}", 3, "too like 'Né'"),
]
CASES = [
    *((experiment("game: match", *lines), *rest) for lines, *rest in IN_AN_EXPERIMENT),
    *((experiment(*lines), *rest) for lines, *rest in GAMES),
    *WHOLE_FILES,
]


@pytest.mark.parametrize(("content", "line", "words"), CASES, ids=[case[2] for case in CASES])
def test_one_mistake_gives_one_message(refusal, content, line, words):
    message = refusal(content)
    assert message.startswith(f"c.yaml:{line}: ")
    assert words in message
    assert message.isprintable()


def test_all_problems_come_at_once_in_the_order_of_the_file(refusal):
    message = refusal("""\
confidence: 2
plugins: [missing.py]
experiments:
  a:
    game: {match: {payout: x, lose_at: 0}}
    deck_size: 2.5
    deck_size: 3
    trials: {max: 1,000, relative: 1%}
  b:
    game: high_low
    deck_size: 5
    shuffle: [{cut: 3}, {riffle: $n}]
    sweep: {n: [1, 1], m: [1]}
  c: {game: from_the_missing_plugin}
""")
    heading, *problems = message.splitlines()
    assert heading == "11 problems:"
    lines = [int(problem.split(":")[1]) for problem in problems]
    assert lines == [1, 2, 5, 5, 6, 7, 8, 11, 12, 13, 13]


def test_thousands_commas_in_a_key(refusal):
    assert "a1,000 is in doubt" in refusal(f"defaults: {{a1,000, trials: 5}}\n{MATCH}")


def test_a_bad_range_is_one_problem(refusal):
    message = refusal(experiment("game: high_low", "deck_size: 2..4096"))
    assert "\n" not in message
    assert message.endswith("(There are more like this.)")


def test_one_bad_cell_deep_in_a_large_sweep_is_found(refusal):
    sizes = [*range(4, 2000, 4), 2001, *range(2004, 4000, 4)]
    message = refusal(experiment("game: high_low", f"deck_size: {sizes}", "seed: 1..3"))
    assert "where deck_size=2001, seed=1:" in message


UNSAFE = [
    "",
    "..",
    "../x",
    "a/b",
    "a\\b",
    "C:x",
    ".x",
    "__x",
    "x.",
    "Zarr.json",
    "a\nb",
    "a\u202eb",
]
UNSAFE += ["CON", "lpt1.txt", "a*", "a?", "a|b", "é" * 61]


@pytest.mark.parametrize("name", UNSAFE)
def test_unsafe_names(refusal, name):
    swept = {"game": "match", "seed": f"${name}", "sweep": {name: [1]}}
    for kind, config in {
        "run": {"name": name, "experiments": {"e": {"game": "match"}}},
        "experiment": {"experiments": {name: {"game": "match"}}},
        "dimension": {"experiments": {"e": swept}},
    }.items():
        assert f"cannot name this {kind}" in refusal(json.dumps(config))


def test_an_at_sign_is_kept_for_run_ids(refusal):
    assert "holds '@'. Try 'a-b'" in refusal(f"name: a@b\n{MATCH}")


TAKEN = """
experiment metric estimate low high stderr exact z trials stop_reason value count cell_key rule_set
observable card method tolerance drop indexers win Win profit_low win_exact matches_counts
matches_value matches_exact_law
"""


@pytest.mark.parametrize("name", TAKEN.split())
def test_a_dimension_cannot_take_the_name_of_a_result(refusal, name):
    message = refusal(experiment("game: match", f"seed: ${name}", f"sweep: {{{name}: [1]}}"))
    assert message.startswith(f"c.yaml:5: the sweep variable {name!r} takes the name of")


def test_what_is_not_a_file(tmp_path):
    for source, words in [
        (tmp_path / "x", "no such file"),
        (tmp_path, "cannot read the file"),
        (7, "path or a mapping"),
    ]:
        with pytest.raises(ConfigError, match=words):
            load_config(source)
