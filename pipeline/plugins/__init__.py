"""Finds games and shuffles by name, built in or the user's own."""
