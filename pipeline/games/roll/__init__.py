"""Rolls written in dice notation."""
