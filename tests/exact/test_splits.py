import itertools

import pytest

from pipeline.exact.splits import count_splits, list_splits

OEIS_A121228 = [0, 0, 5, 13, 1732, 10705]


@pytest.mark.parametrize(("n", "count"), list(enumerate(OEIS_A121228, 1)))
def test_counts_and_lists(n, count):
    splits = list_splits(n)
    assert count_splits(n) == len(splits) == len(set(map(frozenset, splits))) == count
    for a, b, c in splits:
        assert sorted(a + b + c) == list(range(1, 3 * n + 1))
        for die, other in [(a, b), (b, c), (c, a)]:
            assert 2 * sum(x > y for x, y in itertools.product(die, other)) > n * n


def test_both_magic_square_deals_are_among_them():
    splits = set(map(frozenset, list_splits(3)))
    assert {(1, 6, 8), (2, 4, 9), (3, 5, 7)} in splits
    assert {(1, 5, 9), (2, 6, 7), (3, 4, 8)} in splits
