"""The ranks and suits of a new deck: two suits from the ace up, then two down to the ace."""

SUITS = ("hearts", "clubs", "diamonds", "spades")
_RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")


def card_name(card: int, deck_size: int) -> str:
    """Such as QH or 10S, for a deck of four equal suits. Longer suits number their ranks."""
    ranks = deck_size // len(SUITS)
    suit, place = divmod(card, ranks)
    rank = place if suit < len(SUITS) // 2 else ranks - 1 - place
    return f"{_RANKS[rank] if ranks <= len(_RANKS) else rank + 1}{SUITS[suit][0].upper()}"
