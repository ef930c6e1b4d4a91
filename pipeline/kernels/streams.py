"""Kernels that fill rows with random draws, each block's columns from that block's own stream.

A stream is `GENERATORS` SFC64 generators that give a 64-bit word in turn. `states[block]` holds
their a, b, c and counter words, in that order. Narrower draws are the words' little-endian parts.
"""

import numpy as np

from pipeline.kernels.arrays import Rows, constant, new_rows
from pipeline.kernels.blocks import BLOCK, GENERATORS, LANES
from pipeline.kernels.decorators import inline, kernel
from pipeline.kernels.lanes import (
    Vector,
    count_lanes,
    halves,
    high_product,
    joined,
    like,
    load,
    loader,
    store,
    where,
)

_load_words = loader(GENERATORS)
_ALL_BITS = np.uint64(2**64 - 1)
_DIGIT_BITS = 16
_WORDS_PER_PHILOX_STEP = 4
_REDRAWS = 2
"""The row of `words` that holds redrawn words. Rows 0 and 1 hold the first draws of two blocks."""


def seeded(key: int, blocks: range) -> Rows:
    """Return the first states of these blocks. Block b gets words 12b to 12b + 11 from Philox.

    Philox is a keyed permutation of its counter, so no two blocks of a cell start alike.
    """
    words = 3 * GENERATORS
    philox = np.random.Philox(key=key, counter=blocks.start * words // _WORDS_PER_PHILOX_STEP)
    states = np.ones((len(blocks), 4 * GENERATORS), np.uint64)
    states[:, :words] = philox.random_raw((len(blocks), words))
    return states


def fill_bits(states: Rows, bits: int, out: Rows) -> None:
    """Fill the lowest `bits` bits of each element at random, and clear the others."""
    width = 8 * out.itemsize
    mask = sum((1 << bits) - 1 << shift for shift in range(0, 64, width))
    _fill_words(states, np.uint64(mask), out.view(np.uint64))


def fill_below(states: Rows, bounds: Rows, out: Rows) -> None:
    """Fill each row with integers below that row's bound, from words of the bounds' own type."""
    words = new_rows(_REDRAWS + 1, BLOCK, bounds.dtype)
    _fill_below(states, bounds, constant(-bounds % bounds), words, words.view(np.uint64), out)


def fill_chances(states: Rows, chance: float, out: Rows) -> None:
    """Set each element to 1 with exactly this chance, which is below 1, and otherwise to 0."""
    numerator, denominator = chance.as_integer_ratio()
    length = max(1, -(-(denominator.bit_length() - 1) // _DIGIT_BITS))
    fraction = (numerator << _DIGIT_BITS * length) // denominator
    digits = constant(np.frombuffer(fraction.to_bytes(2 * length, "big"), ">u2"), np.uint16)
    words = new_rows(_REDRAWS + 1, BLOCK, np.uint16)
    _fill_chances(states, digits, words, words.view(np.uint64), out)


@inline
def _load_pair(states: Rows, block: int, other: int, word: int) -> Vector:
    column = word * GENERATORS
    return joined(_load_words(states, block, column), _load_words(states, other, column))


@inline
def _store_pair(states: Rows, block: int, other: int, word: int, pair: Vector) -> None:
    first, second = halves(pair)
    store(states, block, word * GENERATORS, first)
    store(states, other, word * GENERATORS, second)


@inline
def _generate(
    states: Rows, block: int, other: int, mask: np.uint64, out: Rows, start: int, count: int
) -> None:
    """Write the next `count` words of a block's stream from `out[0, start]` on.

    Two streams cost little more than one, so those of `other` follow, unless it is the same block.
    """
    a, b = _load_pair(states, block, other, 0), _load_pair(states, block, other, 1)
    c, counter = _load_pair(states, block, other, 2), _load_pair(states, block, other, 3)
    for step in range(count // GENERATORS):
        word = a + b + counter
        counter = counter + 1
        a = b ^ (b >> 11)
        b = c + (c << 3)
        c = (c << 24 | c >> 40) + word
        first, second = halves(word & mask)
        store(out, 0, start + step * GENERATORS, first)
        store(out, 0, start + step * GENERATORS + (other - block) * count, second)
    _store_pair(states, block, other, 0, a)
    _store_pair(states, block, other, 1, b)
    _store_pair(states, block, other, 2, c)
    _store_pair(states, block, other, 3, counter)


@kernel
def _fill_words(states: Rows, mask: np.uint64, out: Rows) -> None:
    blocks = states.shape[0]
    count = out.shape[1] // blocks
    for row in range(out.shape[0]):
        for block in range(0, blocks, 2):
            other = min(block + 1, blocks - 1)
            _generate(states, block, other, mask, out, (row * blocks + block) * count, count)


@inline
def _draw_words(states: Rows, block: int, other: int, raw: Rows, row: int, trials: int) -> None:
    """Draw a word for each of `trials` trials into a row of `raw`, the uint64 view of `words`."""
    count = raw.shape[1] * trials // BLOCK
    _generate(states, block, other, _ALL_BITS, raw, row * raw.shape[1], count)


@kernel
def _fill_below(
    states: Rows, bounds: Rows, thresholds: Rows, words: Rows, raw: Rows, out: Rows
) -> None:
    """Draw by Lemire's method: the high half of word * bound, redrawn if the low half is biased."""
    blocks = states.shape[0]
    for row in range(out.shape[0]):
        bound, threshold = like(words, bounds[row]), like(words, thresholds[row])
        for block in range(blocks):
            if block % 2 == 0:
                _draw_words(states, block, min(block + 1, blocks - 1), raw, 0, BLOCK)
            for lane in range(0, BLOCK, LANES):
                word = load(words, block % 2, lane)
                while count_lanes(word * bound < threshold):
                    _draw_words(states, block, block, raw, _REDRAWS, LANES)
                    word = where(word * bound < threshold, load(words, _REDRAWS, 0), word)
                # The bound is read again here, or LLVM does not use the CPU's high multiply.
                store(out, row, block * BLOCK + lane, high_product(word, bounds[row]))


@kernel
def _fill_chances(states: Rows, digits: Rows, words: Rows, raw: Rows, out: Rows) -> None:
    """Compare a random fraction with the chance, drawing further digits only where they tie."""
    blocks = states.shape[0]
    for row in range(out.shape[0]):
        for block in range(blocks):
            if block % 2 == 0:
                _draw_words(states, block, min(block + 1, blocks - 1), raw, 0, BLOCK)
            for lane in range(0, BLOCK, LANES):
                word, digit, place = load(words, block % 2, lane), like(words, digits[0]), 1
                while place < digits.size and count_lanes(word == digit):
                    _draw_words(states, block, block, raw, _REDRAWS, LANES)
                    tied = word == digit
                    word = where(tied, load(words, _REDRAWS, 0), word)
                    digit = where(tied, digits[place], digit)
                    place += 1
                store(out, row, block * BLOCK + lane, word < digit)
