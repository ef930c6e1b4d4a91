"""`pipeline dice`"""

from typing import Annotated

import typer

from pipeline.cli.options import Format, FormatOption
from pipeline.util.errors import InputError

_MOST_COPIES = 100


def dice(
    sets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SET...",
            help="A named set such as rowett, single dice such as efron.a, or your own faces: "
            "1,6,8, 1..6 or mine=1,6,8; or notation such as 2d6.",
            show_default=False,
        ),
    ] = None,
    copies: Annotated[
        int, typer.Option(min=1, max=_MOST_COPIES, help="Also sum this many copies of each die.")
    ] = 1,
    partitions: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Instead, count the splits of 1..3N into three non-transitive dice, "
            "and list them if N is small.",
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Print the exact odds, cycles and best replies within a set of dice.

    Examples:
        pipeline dice rowett --copies 2
        pipeline dice 1,6,8 2,4,9 3,5,7
        pipeline dice 9d4 6d6
        pipeline dice efron mine=0,3,3,3,3,6 --format csv
        pipeline dice --partitions 3
    """
    if partitions is None:
        _print_odds(sets or [], copies, format)
    elif sets or copies > 1:
        raise InputError("--partitions makes its own dice, so it takes no SET and no --copies.")
    else:
        _print_splits(partitions, format)


def _print_odds(sets: list[str], copies: int, format: Format) -> None:
    from pipeline.cli.dice_arguments import read_dice
    from pipeline.cli.output import print_records, print_tables
    from pipeline.exact.tournaments import Tournament
    from pipeline.reports import dice_odds

    chosen = read_dice(sets)
    tournaments = [Tournament.between(chosen, count) for count in sorted({1, copies})]
    if format == Format.TABLE:
        print_tables(dice_odds.tournament_tables(chosen, tournaments))
    elif format == Format.JSON:
        print_records((dice_odds.tournament_record(chosen, t) for t in tournaments), format, ())
    else:
        records = (record for t in tournaments for record in dice_odds.odds_records(t))
        print_records(records, format, dice_odds.ODDS_COLUMNS)


def _print_splits(faces: int, format: Format) -> None:
    from pipeline.cli.output import print_records, print_tables
    from pipeline.exact.splits import MAX_COUNTED, MAX_LISTED, count_splits, list_splits
    from pipeline.reports import dice_odds

    if faces > MAX_COUNTED:
        raise InputError(f"--partitions counts dice of up to {MAX_COUNTED} faces, not {faces}.")
    found = faces, count_splits(faces), list_splits(faces) if faces <= MAX_LISTED else []
    if format == Format.TABLE:
        print_tables([dice_odds.splits_table(*found)])
    else:
        print_records(dice_odds.split_records(*found), format, dice_odds.SPLIT_COLUMNS)
