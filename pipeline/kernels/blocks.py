"""The constants that fix which random numbers a trial gets. Changing one changes every count."""

BLOCK = 1024
"""Trials in a block. A block's random stream depends on the cell's key and its own index alone."""

LANES = 64
"""Trials that a kernel advances together, however wide the CPU's own vectors are."""

GENERATORS = 4
"""SFC64 generators in a block. The block's stream takes a word from each in turn."""

STREAM_REVISION = 1


def most_checkpoints(maximum: int) -> int:
    """Return how often a precision target may be tested: at 1, 2, 4, ... blocks and at the end."""
    return (max(maximum - 1, 0) // BLOCK).bit_length() + 1
