"""Real runs that several test files read. Each is simulated once for each process."""

import pytest

import pipeline
from pipeline.cli.app import app

ROWETT = {colour: f"rowett.{colour}" for colour in ("red", "green", "blue")}
AWKWARD = ["$5 or $\\oops$", "<img src=x onerror=alert(1)>", "[/bold]", "_under", "=1+1", "日本語"]
QUESTION = "Is $x^$ <script>alert(1)</script> fair & {{ 7 * 7 }}?"
TOUR = {
    "name": "tour",
    "description": QUESTION,
    "seed": 7,
    "defaults": {"trials": 4000},
    "experiments": {
        "riffles": {
            "game": "high_low",
            "shuffle": [{"riffle": "$riffles"}, "cut"],
            "sweep": {"deck_size": [8, 52], "riffles": "3..8"},
            "deck_size": "$deck_size",
            "exclude": [{"deck_size": 8, "riffles": 8}],
        },
        "single": {"game": "match"},
        "houses": {
            "game": "mixing",
            "deck_size": 12,
            "shuffle": "$house",
            "sweep": {"house": {name: {"riffle": k + 1} for k, name in enumerate(AWKWARD)}},
        },
        "swaps": {
            "game": "match",
            "shuffle": {"swaps": "$swaps"},
            "deck_size": [4, 5, 6, 7, 8, 9, 10],
            "sweep": {"swaps": "1..8"},
            "trials": 100,
        },
        "tournament": {
            "game": {"dice": {"player": "$player", "opponent": "$opponent"}},
            "sweep": {"player": ROWETT, "opponent": ROWETT},
            "exclude": [{"player": "red", "opponent": "red"}],
        },
        "positions": {
            "game": {"mixing": {"positions": True}},
            "deck_size": 6,
            "shuffle": "$move",
            "sweep": {"move": {"still": "none", "cut": {"cut": {"cards": 2}}}},
        },
        "target": {
            "game": "high_low",
            "shuffle": {"riffle": "$riffles"},
            "sweep": {"riffles": [1, 9]},
            "trials": {"half_width": 0.002, "max": 10_000},
        },
        "unplayed": {
            "game": "high_low",
            "shuffle": {"riffle": "$riffles"},
            "sweep": {"riffles": "5..7"},
            "trials": 0,
        },
    },
}


@pytest.fixture(scope="session")
def tour(tmp_path_factory):
    """An experiment for each kind of picture and table, in a store with an awkward path."""
    store = tmp_path_factory.mktemp("runs") / "it's a $tore"
    return pipeline.run(TOUR, store=store, workers=1).load()


@pytest.fixture
def doctored(tour):
    """The tour as if High/Low's exact value were wrong for 52 cards and 7 riffles."""
    tree = tour.copy()
    exact = tree["riffles"]["win_exact"].copy()
    exact.loc[{"deck_size": 52, "riffles": 7}] = 0.81
    tree["riffles"]["win_exact"] = exact
    return tree


@pytest.fixture
def command(capsys):
    """Run a command in this process, check its exit status, and return (stdout, stderr)."""

    def run(*arguments, status=0):
        outcome = app([str(each) for each in arguments], standalone_mode=False)
        printed = capsys.readouterr()
        assert (outcome or 0) == status, printed.err
        return printed

    return run
