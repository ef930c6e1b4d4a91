"""One cell of a built-in game, from the YAML that a user would write."""

import pytest
from ruamel.yaml import YAML

import pipeline
from pipeline.analysis.query import query_run
from pipeline.config.loader import load_config


def config_of(keys, trials=0):
    return {
        "defaults": {"trials": trials},
        "experiments": {"e": YAML(typ="safe").load(f"{{{keys}}}")},
    }


def cell_of(keys):
    return load_config(config_of(keys)).experiments[0].cells[0].simulation


def results(keys, trials=0):
    """Each metric's row. No row may be far from its exact value."""
    result = query_run(pipeline.run(config_of(keys, trials), workers=1))
    assert not result.gaps_found
    return {row["metric"]: row for row in result.records()}


def exact(keys, trials=200_000):
    return {name: row["exact"] for name, row in results(keys, trials).items()}


def assert_near(row, expected):
    assert abs(row["estimate"] - expected) < 4 * row["stderr"]


def assert_refused(keys, said):
    with pytest.raises(pipeline.ConfigError, match=said):
        cell_of(keys)
