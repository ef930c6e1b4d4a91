"""The constants that fix which random numbers a trial gets. Changing one changes every count."""

BLOCK = 1024
"""Trials to a block. A block's random stream depends on the cell's key and its own index alone."""

STREAM_REVISION = 1
