"""A size alone says what the cards are only up to one pack, in four equal suits."""

import pytest

import pipeline
from tests.games.support import assert_near, assert_refused, cell_of, results

ADVICE = r"`deck: \{packs: 2\}` or `deck: \{jokers: 2\}`.*`deck: by_size`"
SOURCE = """
from pipeline import Game, Observable, Probability, compiled

class Toy(Game):
    name = "toy"

    def observables(self, deck_size):
        return {{"seen": Observable(0, 1)}}

    def metrics(self, deck_size):
        return {{"win": Probability("seen", equals=1)}}

    {method}
"""
RARELY = """def play_one(self, trial):
        card = trial.shoe().deal()
        if card == 0 and trial.random.randrange(20) == 0:
            return {{"seen": int({read} == 1)}}
        return {{"seen": 0}}
"""
BY_ORDER = RARELY.format(read="card + 1")
READERS = {
    "batch": "def play(self, batch): return {'seen': batch.suits[batch.shuffled().cards[0]] == 1}",
    "plain": RARELY.format(read="trial.ranks[card]"),
    "kinds": RARELY.format(read="trial.kinds[card]"),
    "deck": RARELY.format(read="trial.deck.ranks[card]"),
    "compiled": "@compiled\n    " + RARELY.format(read="trial.suits[card]"),
    "exact": f"{BY_ORDER}\n    def exact_values(self, deck_size, shuffle, *, deck):\n"
    "        return {'win': (deck.ranks == 1).mean()}",
}


@pytest.fixture
def run(tmp_path):
    def run(method, **keys):
        (tmp_path / "toy.py").write_text(SOURCE.format(method=method))
        experiment = {"game": "toy", "trials": 30_000} | keys
        config = {"plugins": [tmp_path / "toy.py"], "experiments": {"e": experiment}}
        return pipeline.run(config, workers=1)

    return run


@pytest.mark.parametrize("size", [10, 54, 104, 312])
@pytest.mark.parametrize(
    "game",
    [
        "{match: {by: rank}}",
        "{match: {by: suit}}",
        "{hand: {cards: 5, want: {7: 1..}}}",
        "{penney: {player: RBB, opponent: BBB}}",
    ],
)
def test_a_built_in_that_reads_the_cards_is_refused(game, size):
    assert_refused(f"game: {game}, deck_size: {size}", ADVICE)


@pytest.mark.parametrize("reader", READERS)
def test_a_plug_in_that_reads_them_fails_even_on_a_rare_branch(run, reader):
    with pytest.raises(pipeline.PipelineError, match=ADVICE):
        run(READERS[reader], deck_size=54)


def test_counts_that_are_already_stored_do_not_get_round_it(run):
    assert run(READERS["plain"], deck_size=104, deck="by_size")["e"].win > 0
    with pytest.raises(pipeline.PipelineError, match=ADVICE):
        run(READERS["plain"], deck_size=104)


@pytest.mark.parametrize("mark", ["", "@compiled\n    "])
def test_a_plug_in_that_goes_by_order_takes_any_size(run, mark):
    found = run(mark + BY_ORDER, deck_size=54)["e"]
    assert found.win_low < 1 / (54 * 20) < found.win_high


@pytest.mark.parametrize("game", ["high_low", "match", "guess", "mixing"])
def test_a_built_in_that_goes_by_order_plays_and_tells_its_trials(game):
    bare, by_size = (cell_of(f"game: {game}, deck_size: 104{k}") for k in ("", ", deck: by_size"))
    assert bare.key == by_size.key
    assert bare.replay(0) == by_size.replay(0)


@pytest.mark.parametrize(
    ("cards", "aces"),
    [
        ("deck: {packs: 2}", 8 / 104),
        ("deck: {jokers: 2}", 4 / 54),
        ("deck_size: 104, deck: by_size", 4 / 104),
        ("deck_size: 32", 4 / 32),
    ],
)
def test_what_is_advised_gives_those_cards(cards, aces):
    row = results(f"game: {{hand: {{cards: 1, want: {{A: 1}}}}}}, {cards}", 20_000)["win"]
    assert row["exact"] == pytest.approx(aces)
    assert_near(row, aces)
