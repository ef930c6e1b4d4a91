"""Decides what is left to simulate, and has it simulated."""
