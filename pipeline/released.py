"""What release 1.0 offered, as far as later additions must be told apart from it. Never add to it.

Cell keys, plug-ins' names, sweep variables and stored rules all predate whatever is not listed.
"""

_ROUNDS = ("rounds", "player", "opponent", "copies")

GAMES = {
    "ace_two_three": ("rounds", "pick"),
    "dice": _ROUNDS,
    "guess": ("strategy",),
    "high_low": ("piles",),
    "magic_square": ("rounds", "gathers"),
    "match": ("lose_at", "payout", "dealer"),
    "mixing": ("positions",),
    "packets": _ROUNDS,
}
SHUFFLES = {
    **dict.fromkeys(("none", "uniform", "thorp", "naive_swap", "top_to_random"), ("times",)),
    "a_shuffle": ("times", "packets"),
    "cut": ("times", "kind", "cards"),
    "faro": ("times", "kind"),
    "overhand": ("times", "p"),
    "pile": ("times", "piles"),
    "repeat": ("times", "steps"),
    "riffle": ("times", "bias", "stick"),
    "shelf": ("times", "shelves"),
    "strip": ("times", "packets"),
    "swaps": ("times", "distinct"),
}
"""No plug-in may take these names. Any other parameter is in a key only off its default."""

RULE_FIELDS = ("low", "high", "cards", "observable", "note", "at_least", "at_most", "payout", "law")
"""Of observables and metrics. Release 1.0 refuses any other, so it is stored only if set."""

METRIC_KINDS = ("probability", "profit", "fair_odds", "mean", "distance")
"""A run with any other kind, or any other field, is in format 2."""

ROW_FIELDS = (
    *("experiment", "metric", "estimate", "low", "high", "stderr", "exact", "z"),
    *("observable", "card", "value", "count", "trials", "stop_reason"),
)
"""No sweep variable may take these names. It keeps its column against any other field."""
