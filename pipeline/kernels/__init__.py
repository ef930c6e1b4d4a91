"""Random streams, and compiled loops that shuffle and count for many trials at once."""
