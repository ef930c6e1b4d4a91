"""Random streams and compiled primitives."""
