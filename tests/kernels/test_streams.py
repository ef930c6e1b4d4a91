from fractions import Fraction
from itertools import count

import numpy as np
import pytest

from pipeline.components.randomness import Random, Streams
from pipeline.kernels.blocks import BLOCK, GENERATORS, LANES
from tests.components.playing import fits, source

KEY = 0x0123456789ABCDEF_FEDCBA9876543210


class NumpyStream:
    """A block's stream, from NumPy's own Philox and SFC64."""

    def __init__(self, block):
        seeds = np.random.Philox(key=KEY, counter=3 * block).random_raw((3, GENERATORS))
        self.generators = [np.random.SFC64() for _ in range(GENERATORS)]
        for generator, seed in zip(self.generators, seeds.T, strict=True):
            generator.state |= {"state": {"state": np.append(seed, np.uint64(1))}}

    def take(self, words, dtype):
        steps = words * np.dtype(dtype).itemsize // (8 * GENERATORS)
        raw = np.stack([generator.random_raw(steps) for generator in self.generators], axis=1)
        return raw.ravel().view(dtype).tolist()

    def groups(self, dtype):
        row = self.take(BLOCK, dtype)
        return [row[start : start + LANES] for start in range(0, BLOCK, LANES)]


def ours(first, blocks=1):
    return Random(Streams(KEY, range(first, first + blocks)))


@pytest.mark.parametrize("block", [0, 1, 2**32, 2**64 - 1])
def test_bits_are_numpys_sfc64_seeded_by_philox(block):
    stream, random = NumpyStream(block), ours(block)
    for bits, dtype in [(7, np.uint8), (63, np.uint64), (9, np.uint16), (31, np.uint32)]:
        expected = [word % 2**bits for word in stream.take(2 * BLOCK, dtype)]
        assert random.integers(2**bits, 2).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("bound", "dtype"),
    [(52, np.uint16), (3855, np.uint16), (4097, np.uint32), (3 * 2**61, np.uint64)],
)
def test_bounded_draws_are_lemires_with_rejection(bound, dtype):
    span, stream, expected = np.iinfo(dtype).max + 1, NumpyStream(5), []

    def is_rejected(word):
        return word * bound % span < span % bound

    for _ in range(20):
        for words in stream.groups(dtype):
            while any(map(is_rejected, words)):
                fresh = stream.take(LANES, dtype)
                words = [b if is_rejected(a) else a for a, b in zip(words, fresh, strict=True)]
            expected += [word * bound // span for word in words]
    assert ours(5).integers(bound, 20).ravel().tolist() == expected


def test_a_bound_that_divides_words_unevenly_has_no_bias():
    """Without rejection, these values would have 16 or 17 words each."""
    draws = source(16).small_integers(3972, 400)
    assert fits(np.bincount(draws.ravel()), np.full(3972, 1 / 3972))


@pytest.mark.parametrize("chance", [0.2, 2**-17, 1 - 2**-17, 0.25])
def test_chances_draw_more_digits_until_they_are_decided(chance):
    stream, expected, refined = NumpyStream(0), [], 0
    for _ in range(300):
        for words in stream.groups(np.uint16):
            lows = dict(enumerate(words))
            decided = {}
            for place in count(1):
                scaled = Fraction(chance) * 2 ** (16 * place)
                whole, is_last = int(scaled), scaled.denominator == 1
                decided |= {i: low < whole for i, low in lows.items() if low != whole or is_last}
                if len(decided) == LANES:
                    break
                fresh, refined = stream.take(LANES, np.uint16), refined + 1
                lows = {i: low << 16 | fresh[i] for i, low in lows.items() if i not in decided}
            expected += [decided[lane] for lane in range(LANES)]
    assert ours(0).chances(chance, 300).ravel().tolist() == expected
    assert (refined > 0) == (chance != 0.25)


def test_certain_chances():
    assert source().chances(1, 200).all()
    assert not source().chances(0, 200).any()
    assert not source().chances(5e-324, 200).any()


def test_floats_fill_the_unit_interval():
    floats = source(8).floats(10)
    assert fits(np.bincount((floats.ravel() * 100).astype(int)), np.full(100, 0.01))


def test_a_block_draws_the_same_in_any_batch():
    def draw(random):
        return np.vstack([random.integers([3855, 6, 1]), random.chances(0.3), random.floats()])

    apart = np.hstack([draw(ours(block)) for block in (7, 8, 9)])
    assert np.array_equal(draw(ours(7, 3)), apart)


def test_shapes_and_types():
    random = source()
    assert (random.integers(6).shape, random.integers(6).dtype) == ((BLOCK,), np.int64)
    assert random.integers(np.int8(6), 0).shape == (0, BLOCK)
    assert random.integers(np.array([2, 300])).max(axis=1)[0] == 1
    assert random.small_integers(128).dtype == np.int8
    assert random.small_integers(129).max() == 128


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda random: random.integers(0), "unlike 0"),
        (lambda random: random.integers([2, 2**64]), "a bound lies from 1 to"),
        (lambda random: random.integers([2, 3], 5), "5 rows need as many bounds"),
        (lambda random: random.integers(2, -1), "cannot draw -1 rows"),
        (lambda random: random.chances(float("nan")), "unlike nan"),
    ],
)
def test_bad_requests(draw, message):
    with pytest.raises(ValueError, match=message):
        draw(source())
