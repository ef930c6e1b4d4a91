"""From counts to estimates and intervals."""

REVISION = 3
"""Raised whenever the same counts would give another estimate, interval or stopping point."""
