import csv
import io
import json
import re

import pytest

from pipeline.cli.dice import dice
from pipeline.cli.dice_arguments import read_dice
from pipeline.cli.options import Format
from pipeline.util.errors import InputError


@pytest.fixture
def output(capsys):
    def run(*sets, format=Format.JSON, **options):
        dice(list(sets), format=format, **options)
        text = capsys.readouterr().out
        return json.loads(text) if format == Format.JSON else re.sub(" +", " ", text)

    return run


def odds(record):
    return {
        f"{row['player']} {row['opponent']}": (row["win_fraction"], row["tie_fraction"])
        for row in record["odds"]
    }


@pytest.mark.parametrize(
    ("name", "copies", "pairs", "wins", "ties"),
    [
        ("rowett", 1, "green red, blue green, red blue", "7/12 7/12 25/36", "0 0 0"),
        ("rowett", 2, "red green, green blue, blue red", "85/144 85/144 671/1296", "0 0 0"),
        ("cards", 1, "green red, blue green, red blue", "7/12 7/12 25/36", "0 0 0"),
        (
            "cards",
            2,
            "red green, green blue, blue red",
            "247/432 77/144 655/1296",
            "1/54 1/18 1/81",
        ),
        ("efron", 1, "a b, b c, c d, d a", "2/3 2/3 2/3 2/3", "0 0 0 0"),
        ("magic", 1, "two one, three two, one three", "5/9 5/9 5/9", "0 0 0"),
        ("miwin", 1, "iii iv, iv v, v iii", "17/36 17/36 17/36", "1/12 1/12 1/12"),
    ],
)
def test_the_odds_of_the_named_sets(output, name, copies, pairs, wins, ties):
    found = odds(output(name, copies=copies)[-1])
    expected = list(zip(wins.split(), ties.split(), strict=True))
    assert [found[pair] for pair in pairs.split(", ")] == expected


def test_rowett_dice_have_equal_means_and_two_copies_reverse_their_cycle(output):
    single, double = output("rowett", copies=2)
    assert [die["mean"] for die in single["dice"]] == ["7/2"] * 3
    assert single["cycles"] == [["red", "blue", "green"]]
    assert double["cycles"] == [["red", "green", "blue"]]


def test_one_deventer_die_beats_each_pair(output):
    (record,) = output("deventer")
    wins = {pair for pair, (win, _) in odds(record).items() if win == "5/9"}
    replies = [reply for reply in record["best_replies"] if len(reply["against"]) == 2]
    assert len(replies) == len({tuple(reply["against"]) for reply in replies}) == 21
    for reply in replies:
        assert reply["beats"]
        assert {f"{reply['reply']} {other}" for other in reply["against"]} <= wins


def test_grime_dice_have_two_cycles_of_five(output):
    cycles = output("grime")[0]["cycles"]
    assert [cycle for cycle in cycles if len(cycle) == 5] == [
        ["red", "blue", "olive", "yellow", "magenta"],  # By the length of the word.
        ["red", "yellow", "blue", "magenta", "olive"],  # In alphabetical order.
    ]


def test_the_command_prints_every_table(cli):
    text = re.sub(" +", " ", cli("dice", "rowett", "--copies", "2").stdout)
    for line in [
        "red 1 4 4 4 4 4 7/2",
        "green red 7/12 0 5/12 0.5833",
        "red > blue > green > red 7/12",
        "blue red 25/36 yes",
        "red and green blue 11/36 and 7/12 no",
        "blue red 671/1296 0 625/1296 0.5177",
        "green red 7/12 59/144 reversed",
    ]:
        assert line in text.splitlines()


def test_csv_has_a_row_for_each_ordered_pair(output):
    rows = list(csv.DictReader(io.StringIO(output("1,3", "3", format=Format.CSV))))
    assert [list(row.values()) for row in rows] == [
        ["1", "a", "b", "0.0", "0.5", "0.5", "0", "1/2", "1/2"],
        ["1", "b", "a", "0.5", "0.5", "0.0", "1/2", "1/2", "0"],
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        ["1,6,8", "2,4,11"],
        ["1 6 8", "[2, 4, J]"],
        ["A,6,8; 2,4,j"],
        ["1,6,8", "/", "2,4,11"],
        ["a=1,6,8", "2,4,11"],
        ["b = 2,4,11", "(1,6,8)"],
    ],
)
def test_own_faces_as_people_type_them(arguments):
    assert read_dice(arguments) == {"a": (1, 6, 8), "b": (2, 4, 11)}


def test_sets_named_dice_and_own_faces_mix():
    dice = read_dice(["Miwin", "Rowett.Red", "x=efron.b", "low=-1,0"])
    assert list(dice) == ["miwin.iii", "miwin.iv", "miwin.v", "rowett.red", "x", "low"]
    assert (dice["x"], dice["low"]) == ((3,) * 6, (-1, 0))


def test_a_name_stays_text(output):
    text = output("[bold]\x1b[2J=1,2", "3", format=Format.TABLE)
    assert "[bold]\\x1b[2J 1 2 3/2" in text
    assert "Cycles\nNone." in text


def test_a_set_with_very_many_cycles_is_cut_short(output):
    sets = [f"{copy}=deventer" for copy in "xyz"]
    (record,) = output(*sets)
    assert (len(record["cycles"]), record["has_more_cycles"]) == (200, True)
    assert "Only the 200 shortest cycles" in output(*sets, format=Format.TABLE)


def test_partitions(output):
    listed = output(partitions=3, format=Format.TABLE)
    assert listed.startswith("5 ways to split 1..9")
    assert "1 6 8 3 5 7 2 4 9" in listed
    assert len(output(partitions=5)) == 1732
    assert output(partitions=2, format=Format.TABLE).startswith("0 ways")
    assert output(partitions=7) == [{"faces": 7, "splits": 697733, "a": None, "b": None, "c": None}]


@pytest.mark.parametrize(
    ("sets", "options", "message"),
    [
        ([], {}, "Name a set of dice: rowett, cards"),
        (["rowet"], {}, "unknown set of dice 'rowet'. Did you mean 'rowett'?"),
        (["rowett.rde", "1"], {}, "Did you mean 'rowett.red'?"),
        (["1,2,3"], {}, "2 to 26 dice, not 1"),
        (["1"] * 27, {}, "2 to 26 dice, not 27"),
        (["1,2.5", "3"], {}, "has the face '2.5'"),
        (["1,,2", "3"], {}, "has the face ''"),
        (["1,", "2,", "3"], {}, "a comma with no face"),
        (["1", "9" * 5000], {}, "whole number from -1,000,000,000 to 1,000,000,000"),
        (["1", "1," * 5000 + "1"], {}, "at most 4,096 faces, not 5,001"),
        (["x=1", "x=2"], {}, "Two dice are called 'x'"),
        (["rowett"], {"partitions": 3}, "takes no SET"),
        ([], {"partitions": 13}, "up to 12 faces, not 13"),
    ],
)
def test_bad_input_is_named(sets, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        dice(sets, **options)
