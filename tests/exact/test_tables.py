import numpy as np
import pytest

from pipeline.exact import tables


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Fetches a table as a new process would. `fetch.computed` lists what had to be computed."""
    monkeypatch.setattr(tables, "cache_folder", lambda: tmp_path)

    def squares(n):
        fetch.computed.append(n)
        return np.arange(n) ** 2.0, np.zeros((0, n))

    def fetch(n):
        tables.cached_tables.cache_clear()
        values, empty = tables.cached_tables(squares, n)
        assert values.tolist() == [k * k for k in range(n)]
        assert empty.shape == (0, n)

    fetch.computed = []
    return fetch


def test_each_table_is_computed_once(fetch, tmp_path):
    for n in (3, 4, 3, 4):
        fetch(n)
    assert fetch.computed == [3, 4]
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["squares-3", "squares-4"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-9],
        lambda content: content[:150] + bytes([content[150] ^ 1]) + content[151:],
    ],
)
def test_a_damaged_file_is_computed_again_and_mended(fetch, tmp_path, damage):
    fetch(5)
    (path,) = tmp_path.glob("*/*")
    path.write_bytes(damage(path.read_bytes()))
    fetch(5)
    fetch(5)
    assert fetch.computed == [5, 5]


def test_a_file_under_the_wrong_name_is_not_trusted(fetch, tmp_path):
    fetch(5)
    (path,) = tmp_path.glob("*/*")
    path.rename(path.with_name("squares-6"))
    fetch(6)
    assert fetch.computed == [5, 6]


def test_a_file_that_cannot_be_written_costs_only_time(fetch, tmp_path):
    fetch(5)
    (path,) = tmp_path.glob("*/*")
    path.unlink()
    path.mkdir()
    fetch(5)
    assert fetch.computed == [5, 5]
    assert list(tmp_path.glob("*/*")) == [path]
