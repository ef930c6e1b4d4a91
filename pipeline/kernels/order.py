"""Measures of how much of a new deck's order is left."""

from pipeline.kernels.arrays import Rows, new_rows
from pipeline.kernels.blocks import LANES
from pipeline.kernels.decorators import kernel
from pipeline.kernels.lanes import like, load, store, where

MEASURES = (
    *("rising_sequences", "fixed_points", "neighbours", "colour_changes"),
    *("top_card_position", "valleys", "bottom_run"),
)


def measures(cards: Rows, position: Rows) -> dict[str, Rows]:
    """Return each of `MEASURES` by name, with a value for each trial."""
    result = new_rows(len(MEASURES), cards.shape[1], cards.dtype)
    _measure(cards, position, result)
    return {name: result[row] for row, name in enumerate(MEASURES)}


@kernel
def _measure(cards: Rows, position: Rows, result: Rows) -> None:
    """Take all measures in one pass, which compares each position and each card with the last."""
    half = cards.shape[0] // 2
    for trial in range(0, cards.shape[1], LANES):
        last_place, above = load(position, 0, trial), load(cards, 0, trial)
        two_above = above
        neighbours = changes = valleys = like(result, 0)
        sequences = run = like(result, 1)
        fixed = neighbours + (above == 0)
        for row in range(1, cards.shape[0]):
            place, card = load(position, row, trial), load(cards, row, trial)
            sequences = sequences + (place < last_place)
            run = where(place < last_place, 1, run + 1)
            neighbours = neighbours + (place == last_place + 1)
            fixed = fixed + (card == row)
            changes = changes + ((card < half) ^ (above < half))
            valleys = valleys + ((two_above > above) & (card > above))
            last_place, two_above, above = place, above, card
        top = load(position, 0, trial) + 1
        for row, values in enumerate((sequences, fixed, neighbours, changes, top, valleys, run)):
            store(result, row, trial, values)
