"""Which dice of a set beat which: cycles, and best replies."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from pipeline.exact.dice import MAX_ADDITIONS, Odds, Throws, round_odds
from pipeline.util.errors import InputError


@dataclass(frozen=True)
class Tournament:
    """Every die against every other. One die beats another if it wins more often than it loses."""

    names: tuple[str, ...]
    copies: int
    odds: Mapping[tuple[str, str], Odds]

    @classmethod
    def between(cls, dice: Mapping[str, Throws], copies: int) -> "Tournament":
        odds = {}
        for player, opponent in itertools.combinations(dice, 2):
            forward = round_odds(dice[player], dice[opponent], copies)
            if forward is None:
                raise InputError(
                    f"{copies} copies of {player!r} or {opponent!r} have too many different totals "
                    f"to count: the limit is {MAX_ADDITIONS:,} additions. Use fewer copies."
                )
            odds[player, opponent] = forward
            odds[opponent, player] = Odds(forward.lose, forward.tie, forward.win)
        return cls(tuple(dice), copies, odds)

    def edge(self, player: str, opponent: str) -> Fraction:
        """Return the chance of a win less the chance of a loss."""
        odds = self.odds[player, opponent]
        return odds.win - odds.lose

    def beats(self, player: str, *opponents: str) -> bool:
        return all(self.edge(player, opponent) > 0 for opponent in opponents)

    def best_replies(self, *opponents: str) -> list[str]:
        """Return the other dice whose worst edge over `opponents` is best, even if negative."""
        edges = {
            name: min(self.edge(name, opponent) for opponent in opponents)
            for name in self.names
            if name not in opponents
        }
        best = max(edges.values(), default=None)
        return [name for name, edge in edges.items() if edge == best]

    def cycles(self) -> Iterator[tuple[str, ...]]:
        """Yield each ring of dice in which every one beats the next, shortest first."""
        beaten = {
            name: [other for other in self.names if other != name and self.beats(name, other)]
            for name in self.names
        }
        for length in range(3, len(self.names) + 1):
            for place, first in enumerate(self.names):
                yield from _rings((first,), set(self.names[place + 1 :]), length - 1, beaten)


def _rings(
    path: tuple[str, ...], free: set[str], missing: int, beaten: Mapping[str, list[str]]
) -> Iterator[tuple[str, ...]]:
    """Yield the rings that close `path` with `missing` of the `free` dice."""
    if not missing:
        yield path
        return
    # Following only dice that can lead back in time keeps a set with few cycles quick.
    leads_back = {path[0]}
    for _ in range(missing):
        leads_back |= {name for name in free if not leads_back.isdisjoint(beaten[name])}
    for name in beaten[path[-1]]:
        if name in free and name in leads_back:
            yield from _rings((*path, name), free - {name}, missing - 1, beaten)
