"""Where a compiled game's trial keeps its state, in int64 words. Importing this loads no Numba."""

from pipeline.util.limits import MAX_DECK_SIZE

SEED_WORDS = 3
"""An SFC64 generator is these words and a counter. A trial has two, and each deck has one."""

RANDOM, DECK_SEEDER = 0, 4
NUMBER = 8
"""The trial's number in its cell."""
STAMP = 9
"""Rises with each trial. Memory that bears another stamp counts as new, so none needs clearing."""
CARDS_HELD = 10

# Set once for a cell: the deck's size, two facts about the shuffle, and addresses.
DECK_SIZE, IS_UNIFORM, IS_BLIND, OBSERVABLES = range(11, 15)
RANKS, SUITS, KINDS, KIND_NAMES, HISTOGRAMS, FETCH, SHUFFLE_IN_PYTHON = range(15, 22)

USES = 22
"""For each size of deck, a stamp and how many the trial has had. Size 0 stands for shoes."""
SUPPLIES = USES + 2 * (MAX_DECK_SIZE + 1)
"""Slots that remember what FETCH gave: a tag, an address for trial 0, and the trial it ends at."""
SLOTS, SLOT_WORDS = 8192, 3
TRIAL_WORDS = SUPPLIES + SLOTS * SLOT_WORDS

# A shoe begins with its generator. If it has no SHUFFLED cards, it notes those that have MOVED,
# and deals them at random unless they lie IN_ORDER. They may index the array CARDS_OF_SHOE.
# The last such array that was found to hold only cards of the deck is remembered as CHECKED.
DEALT, SIZE, SHUFFLED, IN_ORDER, CARDS_OF_SHOE, SHOE_STAMP = range(4, 10)
CHECKED_CARDS, CHECKED_SIZE, MOVED = range(10, 13)

TEXT_WORDS = 4
"""A text is given by its letters' address, their number, the bytes in each, and if it is ASCII."""

# For each name that a game returns. If it IS_RECORDED, each trial's value is put at the ADDRESS,
# by the trial's number; if not, the histogram there is added to.
ADDRESS, LOWEST, WIDTH, CARDS, IS_RECORDED, HISTOGRAM_WORDS = range(6)
