import itertools

import numpy as np
import pytest

from pipeline.components.decks import Decks, after_cut, before_cut
from pipeline.kernels import counts as counting
from pipeline.kernels import moves, tables
from pipeline.kernels import permutations as permuting
from pipeline.kernels.arrays import card_type, new_rows
from pipeline.kernels.piles import wins_and_passes
from pipeline.kernels.sorts import merging_network, sorting_network, stable_order
from pipeline.shuffles.ideal import Uniform
from tests.components.playing import shuffled, source


def assert_sorts(network, keys):
    for i, j in network:
        keys[[i, j]] = np.sort(keys[[i, j]], axis=0)
    assert (np.diff(keys, axis=0) >= 0).all()


@pytest.mark.parametrize("wires", range(1, 13))
def test_networks_sort_every_row_of_zeros_and_ones(wires):
    keys = np.array(list(itertools.product((0, 1), repeat=wires))).T
    assert_sorts(sorting_network(range(wires)), keys)


@pytest.mark.parametrize(("upper", "lower", "size"), [(1, 9, 9), (8, 8, 25), (13, 13, 50)])
def test_networks_merge_every_two_runs_of_zeros_and_ones(upper, lower, size):
    runs = ((np.arange(n) >= np.arange(n + 1)[:, None]).tolist() for n in (upper, lower))
    keys = np.array([first + second for first, second in itertools.product(*runs)], int).T
    network = list(merging_network(range(upper), range(upper, upper + lower)))
    assert_sorts(network, keys)
    assert len(network) == size  # Batcher's count for these lengths.


@pytest.mark.parametrize(
    ("rows", "sides"),
    [
        *((rows, 5) for rows in (1, 2, 7, 8, 9, 17, 52, 64, 65, 100, 104, 156, 416, 468)),
        (64, 1024),  # The largest key is the one that pads.
        (60, 1024),
        (52, 1025),
        (52, 2**26),
        (52, 10**15),
        (1001, 128),
        (4096, 128),
    ],
)
def test_stable_order_is_numpys(rows, sides):
    rolls = source().small_integers(sides, rows)
    rolls[:, 0] = sides - 1
    assert np.array_equal(stable_order(rolls, sides), np.argsort(rolls, axis=0, kind="stable"))


@pytest.mark.parametrize("deck_size", [5, 64, 416])
def test_permuting_is_numpys(deck_size):
    decks = shuffled([Uniform()], deck_size, blocks=2)
    cards, position = decks.cards, decks.position
    assert np.array_equal(position, np.argsort(cards, axis=0))
    assert np.array_equal(permuting.gathered(cards, cards), np.take_along_axis(cards, cards, 0))
    assert np.array_equal(permuting.scattered(cards, position), permuting.gathered(cards, cards))


@pytest.mark.parametrize("deck_size", [1, 2, 3, 52, 64, 65, 512])
def test_insertion_is_list_insertion(deck_size):
    places = source().small_integers(range(1, deck_size + 1))
    places[:, 0], places[:, 1] = 0, np.arange(deck_size)
    position = moves.inserted(places)
    for trial in range(70):
        deck = []
        for card, place in enumerate(places[:, trial]):
            deck.insert(place, card)
        assert position[deck, trial].tolist() == list(range(deck_size))


@pytest.mark.parametrize("length", [6, 33])
def test_rows_take_the_tables_in_turn(length):
    table = np.arange(2 * length, dtype=np.int8).reshape(2, -1) - 9
    indices = source().small_integers(length, 4)
    expected = [table[row % 2][indices[row]] for row in (0, 2, 1, 3)]
    assert np.array_equal(tables.looked_up(table, indices), expected)


@pytest.mark.parametrize("trials", [1, 100, 1024])
@pytest.mark.parametrize("width", [2, 25, 100])
def test_counting(width, trials):
    values = source().small_integers(width, 3) - np.int8(7)
    counts = np.ones((3, width), np.int64)
    assert counting.count_values(values, trials, -7, counts)
    expected = [1 + np.bincount(row[:trials] + 7, minlength=width) for row in values]
    assert np.array_equal(counts, expected)
    for outside in (-8, width - 7):
        values[2, trials - 1] = outside
        assert not counting.count_values(values, trials, -7, counts)


def test_a_range_beyond_the_values_type_does_not_wrap():
    counts = np.zeros((1, 10), np.int64)
    assert not counting.count_values(np.full((1, 64), -128, np.int8), 64, 125, counts)


def test_rows_start_on_a_cache_line():
    assert all(new_rows(rows, 1024, np.int16).ctypes.data % 64 == 0 for rows in range(1, 20))


@pytest.mark.parametrize("deck_size", [2, 64, 65, 4096])
def test_two_cards_add_without_overflow(deck_size):
    assert np.iinfo(card_type(deck_size)).max >= 2 * (deck_size - 1)


@pytest.mark.parametrize(("size", "piles"), [(2, 2), (4, 4), (52, 4), (64, 2), (128, 4), (4096, 2)])
def test_high_low_allows_for_a_cut_as_if_the_cards_had_moved(size, piles):
    random = source()
    uncut = Decks(position=stable_order(random.small_integers(8, size), 8))
    cuts = random.small_integers(size + 1, 1).astype(uncut.position.dtype)
    cuts[0, :2] = 0, size
    cut, moved = after_cut(uncut, cuts), Decks(position=(uncut.position - cuts) % size)
    assert before_cut(cut)[0] is uncut.position
    found, expected = (wins_and_passes(*before_cut(each), piles) for each in (cut, moved))
    assert np.array_equal(found, expected)
    assert np.array_equal(cut.cards, moved.cards)
