"""Blackjack, and its strategy charts."""
