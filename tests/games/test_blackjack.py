import pytest

import pipeline
from pipeline.analysis.comparison import compared
from pipeline.analysis.comparison_pairs import pairs_across
from pipeline.analysis.selection import Selection
from tests.games.support import assert_near, assert_refused, cell_of, config_of, results


def stacked(cards, parameters=""):
    """A shoe with these cards on top, and then nines."""
    deck = ", ".join([*cards.split(), *["9"] * 80])
    return cell_of(
        f"game: {{blackjack: {{{parameters}}}}}, deck: {{cards: [{deck}]}}, shuffle: none"
    )


# The cards go player, dealer, player, dealer.
ROUNDS = {
    "a natural": ("A 9 K 9", "", 1.5),
    "a natural at 6 to 5": ("A 9 K 9", "natural_pays: 1.2", 1.2),
    "two naturals": ("A K K A", "", 0),
    "the dealer peeks before a double": ("6 K 5 A", "", -1),
    "and before a surrender": ("10 A 6 K", "surrender: true", -1),
    "a surrender": ("10 10 6 9", "surrender: true", -0.5),
    "no surrender with three cards": ("10 10 3 9 3 5", "surrender: true", 1),
    "a bust loses to a bust": ("10 10 6 6 10 10", "", -1),
    "a double takes one card": ("6 6 5 10 2 10", "", 2),
    "no double with three cards": ("2 6 3 10 6 10 10", "", 1),
    "soft 18 of three cards stands": ("A 3 2 10 5 4", "", 1),
    "soft 17 stands": ("10 6 8 A 4", "", 1),
    "soft 17 is hit": ("10 6 8 A 4", "hits_soft_17: true", -1),
    "hard 17 with an ace is not": ("10 6 8 10 A 4", "hits_soft_17: true", 1),
    "split aces get one card, and 21 is no natural": ("A 10 A 10 K 2", "", 0),
    "aces are split once": ("A 6 A 10 A A 10", "", 2),
    "four hands at most": ("8 6 8 10 8 8 8 10 10 10 10", "", 4),
    "a double after a split": ("8 6 8 10 3 10 10 10", "", 3),
    "or none": ("8 6 8 10 3 10 10 10", "double_after_split: false", 2),
    "a split hand that busts has lost": ("8 7 8 9 8 6 10 10 10 10", "", 1),
    "no surrender after a split": ("8 10 8 10 7 6 10", "surrender: true", 0),
    "17 gives up against an ace": ("10 A 7 9", "surrender: true, hits_soft_17: true", -0.5),
    "mimic never splits": ("8 6 8 10 10 10", "strategy: mimic", -1),
    "never_bust stands on 12": ("10 10 2 6 10", "strategy: Never-Bust", 1),
    "a row of one's own": ("10 10 6 6 10", "strategy: {hard: {16: sssss sssss}}", 1),
    "any two tens are a pair": ("K 6 10 10 9 9 10", "strategy: {pairs: {T: PPPPPPPPPP}}", 2),
}


@pytest.mark.parametrize("name", ROUNDS)
def test_the_rules(name):
    cards, parameters, gain = ROUNDS[name]
    # A replay also holds the compiled game against plain Python.
    assert f"Counted: net = {round(20 * gain)}, staked = 1, rounds = 1" in stacked(
        cards, parameters
    ).replay(0)


def test_stakes_follow_the_true_count_rounded_down():
    """Running counts of 2 and -2, with 85 and 81 cards unseen, are true counts of 1.2 and -1.3."""
    simulation = stacked(
        "5 6 6 10 4 10 10 10 10 10 10", "penetration: 0.13, bets: {-1: 3, 0: 5, 1: 7}"
    )
    said = [line for line in simulation.replay(0) if line.startswith("Round")]
    assert said == [
        "Round 1: the true count is 0, and the stake 5.",
        "Round 2: the true count is 1, and the stake 7.",
        "Round 3: the true count is -2, and the stake 1.",
    ]


# From a count of every deal. The basic strategy's are of best play, by Eric Farmer's analyser.
EDGES = [
    ("strategy: mimic", 1, 5.684556),
    ("strategy: mimic", 6, 5.675648),
    ("strategy: mimic, hits_soft_17: true", 6, 5.894443),
    ("strategy: never_bust", 6, 6.303413),
    ("", 6, 0.402870),
    ("hits_soft_17: true", 6, 0.615389),
    ("hits_soft_17: true, natural_pays: 1.2", 6, 1.975079),
    ("surrender: true", 6, 0.330268),
]


@pytest.mark.parametrize("trials", [4 * 10**6, pytest.param(6 * 10**7, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("parameters", "packs", "edge"), EDGES)
def test_the_house_edge(parameters, packs, edge, trials):
    found = results(f"game: {{blackjack: {{{parameters}}}}}, deck: {{packs: {packs}}}", trials)
    assert_near(found["profit"], -edge / 100)


@pytest.mark.slow
def test_with_one_pack_the_chart_falls_a_little_short_of_best_play():
    row = results("game: blackjack, deck: {packs: 1}", 2 * 10**7)["profit"]
    assert 0 < row["estimate"] < 0.00181934 + 3 * row["stderr"]


def test_paired_rules_cost_what_the_exact_edges_differ_by():
    rules = "{a: {surrender: false}, b: {hits_soft_17: true}, c: {surrender: true}}"
    keys = f"game: {{blackjack: $rule}}, sweep: {{rule: {rules}}}, paired: rule"
    tree = pipeline.run(config_of(keys, 5 * 10**6), workers=1)
    rows = compared(pairs_across(tree, Selection(metrics=["profit"]), "rule", "a"), 0.9999)
    for row, cost in zip(rows.records(), (0.00212519, -0.00072602), strict=True):
        assert row["low"] < -cost < row["high"] < row["low"] + 0.001


@pytest.mark.parametrize("shuffle", ["uniform", "none", "{riffle: 1}"])
def test_the_deepest_shoe_that_is_allowed_never_runs_out(shuffle):
    lows = "{cards: {A: 16, 2: 16, 3: 16, 8: 8}}"
    keys = f"deck: {lows}, shuffle: {shuffle}, game: {{blackjack: {{penetration: %s}}}}"
    # Before their last cards, five hands hold up to 80 points: 42 of these cards. That leaves 9.
    assert_refused(keys % 0.18, r"could run out in mid-round.* Keep penetration to 0\.17,")
    assert results(keys % 0.17, 10**5)["rounds"]["estimate"] >= 1


@pytest.mark.parametrize(
    ("parameters", "more", "said"),
    [
        ("strategy: {hard: {16: SSSSSHHHH}}", "", "hard 16 has 9 letters, but needs 10"),
        ("strategy: {hard: {16: SSSSSHHHHP}}", "", "has 'P', but takes only H, S, D, B, R"),
        ("strategy: {soft: {11: SSSSSHHHHH}}", "", "no row soft 11, but only 12 to 21"),
        ("strategy: {pair: {A: PPPPPPPPPP}}", "", "Did you mean 'pairs'"),
        ("strategy: {pairs: {K: PPPPPPPPPP, 10: SSSSSSSSSS}}", "", "two rows for one hand"),
        ("strategy: {16: SSSSSHHHHH}", "", "a chart is written like"),
        ("strategy: basik", "", "Did you mean 'basic'"),
        ("natural_pays: 1.33", "", "multiple of 0.05"),
        ("bets: {2: 0}", "", "a stake is 1 to 100"),
        ("bets: {2: 1.5}", "", "bets"),
        ("bets: 4", "", "maps true counts to stakes"),
        ("penetration: 0.9", "", "Keep penetration to 0.82"),
        ("", "deck: {ranks: [A, 2]}", "Use a larger deck"),
        ("", "deck_size: 104", "does not say what the cards are"),
        ("", "deck: {jokers: 2}", "from ace to king"),
    ],
)
def test_bad_input_names_its_cause(parameters, more, said):
    assert_refused(f"game: {{blackjack: {{{parameters}}}}}, {more}", said)
