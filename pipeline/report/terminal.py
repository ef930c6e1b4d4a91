"""Tables fitted to a terminal, or at full width in a pipe."""

from collections.abc import Sequence
from typing import TextIO

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from pipeline.report.tables import Table, TableColumn

_GAP = 2
_NARROWEST_TEXT = 12
_RULE_UNDER_HEADER = rich.box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def print_table(table: Table, stream: TextIO) -> None:
    """In a narrow terminal labels wrap and optional columns go, but no number is ever cut."""
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    room = console.width if stream.isatty() else None
    columns, widths = _fit(table.columns, room)
    footnotes = list(table.footnotes)
    if hidden := [column.header for column in table.columns if column not in columns]:
        footnotes.append(f"No room for {', '.join(hidden)}: widen the window or use --format csv.")
    for text, style in ((table.title, "bold"), (table.subtitle, "dim")):
        if text:
            console.print(Text(text, style), soft_wrap=room is None)
    console.width = max(console.width, _total(widths))
    if columns:
        console.print(_grid(table, columns, widths))
    console.width = room or console.width
    for footnote in footnotes:
        console.print(Text(footnote), soft_wrap=room is None)


def _grid(table: Table, columns: Sequence[TableColumn], widths: Sequence[int]) -> rich.table.Table:
    grid = rich.table.Table(
        box=_RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for column, width in zip(columns, widths, strict=True):
        justify: rich.console.JustifyMethod = "right" if column.numeric else "left"
        grid.add_column(Text(column.header), justify=justify, width=width, overflow="fold")
    for place, line in enumerate(zip(*(column.texts for column in columns), strict=True)):
        if place in table.section_starts:
            grid.add_section()
        # Rich would strip the padding that lines up decimal points, unless it is told to leave it.
        texts = [
            Text(text.rjust(width), justify="left") if column.numeric else Text(text)
            for text, column, width in zip(line, columns, widths, strict=True)
        ]
        grid.add_row(*texts, style="yellow" if place in table.flagged else None)
    return grid


def _fit(columns: Sequence[TableColumn], room: int | None) -> tuple[list[TableColumn], list[int]]:
    """The columns to show and their widths. A table that cannot fit is left whole."""
    kept = list(columns)
    while room is not None:
        widths = _wrapped_widths(kept, room)
        if _total(widths) <= room:
            return kept, widths
        optional = [column for column in kept if column.optional]
        if not optional:
            break
        kept.remove(optional[-1])
    return list(columns), [_natural_width(column) for column in columns]


def _wrapped_widths(columns: Sequence[TableColumn], room: int) -> list[int]:
    """Take from the widest column of text until the table fits, or no text can be narrower."""
    widths = [_natural_width(column) for column in columns]
    texts = [place for place, column in enumerate(columns) if not column.numeric]
    while texts and _total(widths) > room:
        widest = max(texts, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_TEXT:
            break
        widths[widest] = min(widths[widest] - 1, room)
    return widths


def _natural_width(column: TableColumn) -> int:
    return max(map(cell_len, [" ", column.header, *column.texts]))


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)
