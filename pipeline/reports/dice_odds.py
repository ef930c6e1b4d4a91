"""The exact odds within a set of dice, and the splits of 1..3n, as tables and records."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from pipeline.exact.dice import Throws
from pipeline.exact.splits import MAX_LISTED, Split
from pipeline.exact.tournaments import Tournament
from pipeline.reports.tables import Table, TableColumn, records_table
from pipeline.reports.writers import Record
from pipeline.util.text import counted, label_text

Dice = Mapping[str, Throws]

MOST_CYCLES = 200

_RESULTS = ("win", "tie", "lose")
ODDS_COLUMNS = ("copies", "player", "opponent", *_RESULTS, *(f"{r}_fraction" for r in _RESULTS))
SPLIT_COLUMNS = ("faces", "splits", "a", "b", "c")


def odds_records(tournament: Tournament) -> Iterator[Record]:
    for player, opponent in itertools.permutations(tournament.names, 2):
        odds = tournament.odds[player, opponent]
        values = tournament.copies, player, opponent, *map(float, odds), *map(str, odds)
        yield dict(zip(ODDS_COLUMNS, values, strict=True))


def tournament_record(dice: Dice, tournament: Tournament) -> Record:
    """Return all that the tables say about one number of copies, as one record."""
    cycles, has_more = _first_cycles(tournament)
    return {
        "copies": tournament.copies,
        "dice": [
            {"die": name, "faces": list(faces), **_ways(faces), "mean": str(_mean(faces))}
            for name, faces in dice.items()
        ],
        "odds": list(odds_records(tournament)),
        "cycles": cycles,
        "has_more_cycles": has_more,
        "best_replies": [
            {"against": opponents, "reply": reply, "beats": tournament.beats(reply, *opponents)}
            for size in (1, 2)
            for opponents, reply in _replies(tournament, size)
        ],
    }


def tournament_tables(dice: Dice, tournaments: Sequence[Tournament]) -> Iterator[Table]:
    """Yield the tables of each tournament, and of how the later ones differ from the first."""
    rows = [(name, _spaced(faces), str(_mean(faces))) for name, faces in dice.items()]
    yield _table("Dice", ("die", "faces", "mean"), rows)
    for tournament in tournaments:
        suffix = f" with {tournament.copies} copies" if tournament.copies > 1 else ""
        yield _odds_table(f"Odds{suffix}", tournament)
        yield _cycles_table(f"Cycles{suffix}", tournament)
        yield _replies_table(f"Best reply to each die{suffix}", tournament, 1)
        if len(dice) > 2:
            yield _replies_table(f"Best reply to each pair{suffix}", tournament, 2)
        if tournament is not tournaments[0]:
            yield _changes_table(f"What changes{suffix}", tournaments[0], tournament)


def split_records(faces: int, count: int, splits: Sequence[Split]) -> list[Record]:
    """Return a record for each split that is listed, or else one with the count alone."""
    rows: Sequence[Sequence[object]] = splits or [(None, None, None)]
    return [dict(zip(SPLIT_COLUMNS, (faces, count, *row), strict=True)) for row in rows]


def splits_table(faces: int, count: int, splits: Sequence[Split]) -> Table:
    title = f"{counted(count, 'way')} to split 1..{3 * faces} into three non-transitive dice"
    if not splits:
        note = f"They are listed for dice of up to {MAX_LISTED} faces." if count else ""
        return Table([], title, note)
    records = (dict(zip("abc", map(_spaced, split), strict=True)) for split in splits)
    table = records_table(records, list("abc"))
    rule = "a beats b, b beats c and c beats a, each more than half the time."
    return Table(table.columns, title, rule, table.footnotes)


def _odds_table(title: str, tournament: Tournament) -> Table:
    rows = [
        (*pair, *map(str, tournament.odds[pair]), f"{float(tournament.odds[pair].win):.4f}")
        for pair in _better_first(tournament)
    ]
    headers = ("player", "opponent", *_RESULTS, "win chance")
    return _table(title, headers, rows, "Each pair stands once, with the better die as the player.")


def _cycles_table(title: str, tournament: Tournament) -> Table:
    cycles, has_more = _first_cycles(tournament)
    rows = []
    for cycle in cycles:
        ring = (*cycle, cycle[0])
        weakest = min(itertools.pairwise(ring), key=lambda pair: tournament.edge(*pair))
        rows.append((" > ".join(ring), str(tournament.odds[weakest].win)))
    subtitle = "Each die beats the next: it wins more often than it loses." if rows else "None."
    if has_more:
        subtitle += f" Only the {MOST_CYCLES} shortest cycles are shown."
    return _table(title, ("cycle", "weakest win"), rows, subtitle)


def _replies_table(title: str, tournament: Tournament, size: int) -> Table:
    rows = [
        (
            " and ".join(opponents),
            reply,
            " and ".join(str(tournament.odds[reply, other].win) for other in opponents),
            "yes" if tournament.beats(reply, *opponents) else "no",
        )
        for opponents, reply in _replies(tournament, size)
    ]
    return _table(
        title, ("against", "take", "win", "beats it" if size == 1 else "beats both"), rows
    )


def _changes_table(title: str, before: Tournament, after: Tournament) -> Table:
    rows = [
        (*pair, str(before.odds[pair].win), str(after.odds[pair].win), _change(before, after, pair))
        for pair in _better_first(before)
    ]
    return _table(title, ("player", "opponent", "win before", "win now", "change"), rows)


def _change(before: Tournament, after: Tournament, pair: tuple[str, str]) -> str:
    old, new = before.edge(*pair), after.edge(*pair)
    if old == new:
        return "same edge"
    if new <= 0:
        return "now level" if new == 0 else "reversed" if old else "now behind"
    return "stronger" if new > old > 0 else "weaker" if old else "now ahead"


def _better_first(tournament: Tournament) -> Iterator[tuple[str, str]]:
    for first, second in itertools.combinations(tournament.names, 2):
        yield (second, first) if tournament.beats(second, first) else (first, second)


def _first_cycles(tournament: Tournament) -> tuple[list[tuple[str, ...]], bool]:
    cycles = list(itertools.islice(tournament.cycles(), MOST_CYCLES + 1))
    return cycles[:MOST_CYCLES], len(cycles) > MOST_CYCLES


def _replies(tournament: Tournament, size: int) -> Iterator[tuple[tuple[str, ...], str]]:
    for opponents in itertools.combinations(tournament.names, size):
        for reply in tournament.best_replies(*opponents):
            yield opponents, reply


def _table(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[str]], subtitle: str = ""
) -> Table:
    columns = [
        TableColumn(header, [label_text(row[place]) for row in rows])
        for place, header in enumerate(headers)
    ]
    return Table(columns if rows else [], title, subtitle)


def _mean(die: Throws) -> Fraction:
    ways = Counter(die)
    return Fraction(sum(total * count for total, count in ways.items()), ways.total())


def _ways(die: Throws) -> dict[str, list[int]]:
    """Return how many ways there are to throw each total of dice notation; nothing for faces."""
    return {"ways": list(die.values())} if isinstance(die, Mapping) else {}


def _spaced(die: Throws) -> str:
    return (
        f"totals {min(die)} to {max(die)}" if isinstance(die, Mapping) else " ".join(map(str, die))
    )
