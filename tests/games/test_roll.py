"""Dice notation, in `roll`, in `dice` and in `pipeline dice`."""

import json
from fractions import Fraction

import icepool
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from icepool import d

from pipeline.games.roll.notation import range_of, spelling
from pipeline.games.roll.throws import ways_of
from tests.components.playing import fits
from tests.games.support import assert_refused, cell_of, exact, results

FUDGE = icepool.Die([-1, 0, 1])
IN_ICEPOOL = {
    "d20": d(20),
    "2D6 + 1d4 - 1": 2 @ d(6) + d(4) - 1,
    "-d4+3": 3 - d(4),
    "d%": d(100),
    "4dF": 4 @ FUDGE,
    "4d6kh3": d(6).highest(4, 3),
    "2d20kl": d(20).lowest(2, 1),
    "5d4dh2": d(4).lowest(5, 3),
    "4d6dl1": d(6).highest(4, 3),
    "3d6!": 3 @ d(6).explode(depth=30),
    "2d4!k-d3!": d(4).explode(depth=35).highest(2, 1) - d(3).explode(depth=45),
    "2d6ro1": 2 @ d(6).reroll([1], depth=1),
    "4d6ro<=2kh3": d(6).reroll([1, 2], depth=1).highest(4, 3),
    "d4ro>3!": d(4).reroll([4], depth=1).explode(depth=30),
    "2d6ro<99": 2 @ d(6),
    "10d10>=8": 10 @ d(10).map(lambda face: int(face >= 8)),
    "3d6kl2<3": icepool.map(lambda *faces: sum(f < 3 for f in sorted(faces)[:2]), *[d(6)] * 3),
}


@pytest.mark.parametrize("notation", IN_ICEPOOL)
def test_throws_and_laws_are_icepools(notation):
    die, simulation = IN_ICEPOOL[notation], cell_of(f"game: {{roll: '{notation}'}}")
    observable, counts = simulation.setting.rules.layout.histogram(
        simulation.tally(0, 100_000), "total"
    )
    assert fits(counts, [float(die.probability(value)) for value in observable.values.tolist()])
    law = simulation.setting.game.exact_laws(0, ())["total"]
    expected = {value: float(die.probability(value)) for value in law}
    assert law == pytest.approx(expected, rel=1e-12, abs=1e-17)


def test_known_means_and_odds():
    assert exact("game: {roll: 4d6kh3}")["total"] == pytest.approx(15869 / 1296, rel=1e-14)
    assert exact("game: {roll: d6!}")["total"] == pytest.approx(4.2, rel=1e-14)
    pyramids = exact("game: {dice: {player: 9d4, opponent: 6d6}}")
    assert pyramids["win"] == pytest.approx(0.5731441, abs=5e-8)
    plain = exact("game: {dice: {player: d6, opponent: [1..8]}}")
    assert [plain["win"], plain["tie"]] == pytest.approx([5 / 16, 1 / 8])


def test_the_most_dice_have_an_exact_law_if_their_totals_are_few():
    assert exact("game: {roll: 1000d2}", 100)["total"] == pytest.approx(1500)
    assert exact("game: {roll: 250d10>=8}", 100)["total"] == pytest.approx(75)


def test_notation_meets_faces_with_copies_and_rounds():
    game = "game: {dice: {player: d4!, opponent: rowett.red, copies: 2, rounds: 5}}"
    win = (2 @ d(4).explode(depth=40) > 2 @ icepool.Die([1, 4, 4, 4, 4, 4])).probability(True)
    assert exact(game)["rounds_won"] == pytest.approx(5 * float(win))


def test_one_die_is_the_same_cell_however_it_is_written():
    spellings = ["d6", "1D6", "[1..6]", "[1..3, 6, 5, 4]", "1..6"]
    assert (
        len({cell_of(f"game: {{dice: {{player: {s}, opponent: [2]}}}}").key for s in spellings})
        == 1
    )


@pytest.mark.parametrize("notation", ["1000d100", "200d20kh100", "100d2!", "d99999", "1000d9>1"])
def test_past_the_limits_there_are_trials_but_no_exact_value(notation):
    (row,) = results(f"game: {{roll: {notation}}}", 100).values()
    assert (row["exact"], row["estimate"] > 100) == (None, True)


@pytest.mark.parametrize(
    ("notation", "said"),
    [
        ("d1!", "explode for ever"),
        ("2d6x", "cannot go on with 'x'"),
        ("2d6+", "cannot go on with '\\+'"),
        ("2d6 3", "lacks a \\+"),
        ("2d6r1", "cannot go on with 'r1'"),
        ("6", "throws no dice"),
        ("0d6", "at least one die"),
        ("d0", "at least one side"),
        ("4d6kh5", "keep 5 of 4"),
        ("4d6dl4", "keep 0 of 4"),
        ("4d6kh3kl1", "two rules of a kind"),
        ("d6ro7", "no face from 1 to 6"),
        ("5d10!>=8", "tables differ"),
        ("1001d2", "past the limit of 1,000"),
        ("2d99999", "limit of 100,000"),
        ("d" + "9" * 5000, "nine digits"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_notation_names_its_cause(notation, said):
    assert_refused(f"game: {{roll: '{notation}'}}", said)
    if "d" in notation:
        assert_refused(f"game: {{dice: {{player: '{notation}', opponent: d6}}}}", said)


PIECES = [*"d!k+-%f<>= 0123", "kh", "dl", "ro", ">=", "d6", "4d4", "\N{ARABIC-INDIC DIGIT SIX}"]


@settings(derandomize=True, deadline=None, max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_any_text_is_refused_or_has_a_law_within_its_range(text):
    try:
        notation = spelling(f"2d4{text}")
    except ValueError as error:
        assert "invalid literal" not in str(error)  # noqa: PT017
        return
    assert spelling(notation.upper()) == notation
    if ways := ways_of(notation):
        low, high = range_of(notation)
        assert low is None or low <= min(ways)
        assert high is None or max(ways) <= high


def test_the_dice_command_takes_notation_and_ranges(cli):
    (found,) = json.loads(cli("dice", "d6", "big=1..8", "3d6>=4", "--format", "json").stdout)
    odds = {(row["player"], row["opponent"]): row for row in found["odds"]}
    assert Fraction(odds["d6", "big"]["win_fraction"]) == Fraction(5, 16)
    assert found["dice"][2] == {
        "die": "3d6>=4",
        "faces": [0, 1, 2, 3],
        "ways": [1, 3, 3, 1],
        "mean": "3/2",
    }
    assert "0.5731" in cli("dice", "9d4", "6d6", "--copies", "2").stdout
    assert "too many totals" in cli("dice", "d6!", "d8", status=2).stderr
    assert "cannot go on" in cli("dice", "2d6x", "d8", status=2).stderr
