import csv
import io
import json
import math

import numpy as np
import pytest

from pipeline.reports.writers import write_csv, write_json


def as_csv(records, columns):
    stream = io.StringIO()
    write_csv(records, columns, stream)
    return list(csv.reader(io.StringIO(stream.getvalue())))


def as_json(records):
    stream = io.StringIO()
    write_json(records, stream)
    return json.loads(stream.getvalue(), parse_constant=pytest.fail)


def test_json_keeps_every_digit_and_has_null_for_what_is_not_finite():
    record = {"a": 0.1 + 0.2, "b": 10**15 + 1, "c": math.nan, "d": -math.inf, "e": [np.int64(3)]}
    assert as_json([record, {"f": np.True_}]) == [
        {"a": 0.1 + 0.2, "b": 10**15 + 1, "c": None, "d": None, "e": [3]},
        {"f": True},
    ]


def test_no_records_are_an_empty_list_or_a_header():
    assert as_json([]) == []
    assert as_csv([], ["a", "b"]) == [["a", "b"]]


def test_csv_keeps_every_digit_and_leaves_the_unknown_empty():
    record = {"a": np.float64(0.1) + 0.2, "b": -3, "c": math.inf, "d": True, "e": 'x,"y"\nz'}
    assert as_csv([record], "abcdef")[1] == [
        "0.30000000000000004",
        "-3",
        "",
        "true",
        'x,"y"\nz',
        "",
    ]


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-A1", "@SUM(A1)", "  =1", "\t1", "\uff1d1"])
def test_a_label_is_never_a_spreadsheet_formula(label):
    assert as_csv([{label: label}], [label]) == [["'" + label]] * 2


def test_harmless_labels_are_left_alone_and_control_characters_are_spelt_out():
    labels = ["casino", "-1", "a=b", "日本", "\x1b[2J"]
    lines = as_csv([{"house": label} for label in labels], ["house"])
    assert lines[1:] == [["casino"], ["-1"], ["a=b"], ["日本"], [r"\x1b[2J"]]


@pytest.mark.parametrize("write", [write_json, lambda rows, file: write_csv(rows, ["n"], file)])
def test_records_are_written_as_they_come(write):
    stream = io.StringIO()

    def records():
        yield {"n": 111}
        assert "111" in stream.getvalue()
        yield {"n": 222}

    write(records(), stream)
    assert "222" in stream.getvalue()
