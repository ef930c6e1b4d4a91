import io
import re

import pytest
from rich.cells import cell_len

from pipeline.reports.tables import Table, TableColumn, number_column, records_table
from pipeline.reports.terminal import print_table

LABEL = "the casino's long procedure with a strip in the middle"
TABLE = Table(
    [
        TableColumn("house", [LABEL, "日本語"]),
        number_column("estimate", ["0.74780", "12.5"]),
        number_column("exact", ["0.747734", "12.49999"], optional=True),
        number_column("trials", ["1,000,000,000", "100"], optional=True),
    ],
    title="houses",
    flagged=frozenset({1}),
)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")

    def show(table, columns, stream):
        monkeypatch.setenv("COLUMNS", str(columns))
        print_table(table, stream)
        return stream.getvalue()

    return show


def plain(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def test_a_pipe_gets_whole_plain_lines_whatever_the_window(shown):
    assert shown(TABLE, 30, io.StringIO()).splitlines() == [
        "houses",
        f"{'house':54}  estimate      exact         trials",
        "─" * 90,
        f"{LABEL}   0.74780   0.747734  1,000,000,000",
        f"{'日本語':51}  12.5      12.49999             100",
    ]


def test_a_terminal_wraps_labels_and_cuts_no_number(shown):
    text = plain(shown(TABLE, 60, Terminal()))
    assert max(map(cell_len, text.splitlines())) <= 60
    assert {*LABEL.split(), "0.74780", "0.747734", "1,000,000,000"} <= set(text.split())


def test_a_narrow_terminal_says_which_columns_it_left_out(shown):
    text = plain(shown(TABLE, 36, Terminal()))
    assert max(map(cell_len, text.splitlines())) <= 36
    assert "No room for trials" in text
    assert "0.747734" in text


def test_a_table_that_cannot_fit_is_left_whole(shown):
    assert "1,000,000,000" in shown(TABLE, 10, Terminal())


def test_no_color_turns_colour_off(shown, monkeypatch):
    assert "\x1b[33m" in shown(TABLE, 120, Terminal())
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in shown(TABLE, 120, Terminal())


def test_labels_are_neither_markup_nor_control_codes(shown):
    table = records_table([{"[red]a": "[/bold]:smile:\x1b]0;x\x07\nb"}], ["[red]a"])
    text = plain(shown(table, 80, Terminal()))
    assert "[red]a" in text
    assert r"[/bold]:smile:\x1b]0;x\x07\nb" in text


def test_a_huge_table_is_cut_short_with_a_note(shown):
    text = shown(records_table(({"n": n} for n in range(5000)), ["n"]), 80, io.StringIO())
    assert "Only the first 200 of 5,000 rows" in text
    assert len(text.splitlines()) == 203


def test_an_ascii_stream_gets_escapes_instead_of_an_error():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    print_table(TABLE, stream)
    stream.seek(0)
    assert r"\u65e5" in stream.read()
