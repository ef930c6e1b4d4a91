import itertools
import json

import pytest

import pipeline
from pipeline.components.cards import new_pack
from pipeline.config.loader import load_config
from tests.games.support import assert_refused, cell_of, config_of, exact, results

LANDS = "deck: {cards: {land: 24, bolt: 4, other: 32}}"


def test_lands_and_bolts():
    """The reference is a sum of multivariate hypergeometric chances."""
    found = exact(f"game: {{hand: {{cards: 9, want: {{land: 3..9, bolt: 1..4}}}}}}, {LANDS}")
    assert found == pytest.approx({"win": 0.357995, "count": 3.6}, abs=5e-7)


def test_sets_that_overlap_under_a_condition_against_every_hand():
    hands = list(itertools.combinations(new_pack([1, 12, 13]), 5))
    given = [hand for hand in hands if any(card.name == "KS" for card in hand)]
    hearts, aces = (
        [sum(map(test, hand)) for hand in given]
        for test in (lambda card: card.suit == 0, lambda card: card.rank == 1)
    )
    wins = sum(h >= 2 and a <= 1 for h, a in zip(hearts, aces, strict=True))
    game = "{hand: {cards: 5, want: {Hearts: 2.., aces: ..1}, given: {k♠: 1}}}"
    assert exact(f"game: {game}, deck: {{ranks: [A, Q, K]}}") == pytest.approx(
        {"win": wins / len(given), "count": sum(hearts) / len(given), "as_given": 5 / 12}
    )


def test_cards_come_from_the_top():
    found = results(f"game: {{hand: {{cards: 26, want: {{bolt: 2}}}}}}, {LANDS}, shuffle: none", 9)
    assert (found["win"]["estimate"], found["win"]["exact"]) == (1, None)


@pytest.mark.parametrize("want", ["{other: 1, land: $n}", "$want", "{$a: 1, $A2: 2}"])
def test_the_first_name_is_counted_also_when_the_run_is_made_again(want):
    sweep = {"n": "n: [2]", "want": "want: {w: {other: 1, land: 2}}", "a": "a: [other], A2: [land]"}
    used = next(text for name, text in sweep.items() if f"${name}" in want)
    keys = f"game: {{hand: {{cards: 6, want: {want}}}}}, {LANDS}, sweep: {{{used}}}"
    tree = pipeline.run(config_of(keys))
    assert tree["e"].count_exact.item() == pytest.approx(3.2)
    again = load_config(json.loads(json.dumps(tree.attrs["config_resolved"])))
    assert again.experiments[0].cells[0].key == tree["e"].cell_key.item()


def test_a_condition_that_no_hand_meets_has_no_value():
    found = results("game: {hand: {cards: 5, want: {A: 1}, given: {K: 5}}}", 100)
    assert (found["win"]["estimate"], found["win"]["exact"]) == (None, None)


def test_too_many_sets_have_no_exact_value():
    want = ", ".join(f"{name}: 0..13" for name in (*range(1, 14), "H", "C", "D"))
    assert exact(f"game: {{hand: {{cards: 26, want: {{{want}}}}}}}", 0)["win"] is None


def test_show_gives_the_hand_and_each_term():
    lines = cell_of("game: {hand: {cards: 2, want: {A: 1}, given: {spades: 1}}}, shuffle: none")
    assert lines.replay(0)[:3] == [
        "Dealt from a shoe: AH 2H",
        "A: 1, as wanted.",
        "spades: 0, not as given.",
    ]


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ("cards: 7, want: {lands: 2}", "'lands'. Did you mean 'land'"),
        ("cards: 7, want: {hearts: 2}", "unknown kind of card in this deck 'hearts'"),
        ("cards: 61, want: {land: 2}", "61 cannot be dealt from 60"),
        ("cards: 7, want: {land: 2-4}", "needs a count, such as 2, 1..3"),
        ("cards: 7, want: {land: 4..2}", "the range 4..2 is empty"),
        ("cards: 7, want: land", "maps cards to how many"),
        ("cards: 7, want: {}", "at least 1"),
    ],
)
def test_bad_input_names_its_cause(parameters, said):
    assert_refused(f"game: {{hand: {{{parameters}}}}}, {LANDS}", said)
