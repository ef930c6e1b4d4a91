"""A store with runs in format 2. It must open, whole, in every later release; never edit it."""

import json
import shutil
import subprocess
import warnings
from pathlib import Path

import pytest
import xarray as xr

import pipeline
from pipeline.runs.reuse import open_ledger
from pipeline.runs.stored_config import restore_config
from pipeline.store.journal import Journal
from pipeline.store.store import Store
from tests.metrics.support import bets, records, run
from tests.support import blocks_played, counts, match_config

STORED = Path(__file__).with_name("format_2")
RELEASE = "91ddf46"


@pytest.fixture
def _stored(tmp_path):
    shutil.copytree(STORED, tmp_path / "store")


@pytest.mark.usefixtures("_stored")
def test_its_dataset_opens_here_and_in_plain_xarray_without_a_warning():
    tree = pipeline.open_run("sample")
    with warnings.catch_warnings(action="error"):
        plain = xr.open_datatree(tree.encoding["source"], engine="zarr").load()
    assert counts(plain) == counts(tree)
    found = plain["e"]
    assert plain.attrs["format_version"] == 2
    assert found.prize_value.values.tolist() == [-1, 0, 5, 70, 1000, 20_000_000]
    assert found.prize_counts.values.tolist() == [[429, 420, 432, 414, 388, 417]] * 2
    assert found.won_joint.values.tolist() == [[0, 0, 0, 852], [0, 1, 0, 421], [0, 1, 1, 1227]]
    nets = found.net_counts.values @ (found.net_value * abs(found.net_value)).values
    assert found.net_times_staked.values[:, 0].tolist() == nets.tolist()


@pytest.mark.usefixtures("_stored")
def test_it_is_compared_verified_and_reused(cli):
    (row,) = records(cli("compare", "sample", "--across=need", "--metric=win", "--format=csv"))
    assert (row["pairing"], float(row["difference"])) == ("paired", pytest.approx(-421 / 2500))
    assert "every count is the same" in cli("verify", "sample", "--trust-plugins").stdout
    config = restore_config(pipeline.open_run("sample").attrs, trust_plugins=True)
    _, gaps = open_ledger(config, Journal(Store().files).read)
    assert gaps == []


@pytest.mark.usefixtures("_stored")
def test_its_unfinished_run_opens():
    so_far = pipeline.open_run("unfinished", partial=True)["e"]
    assert so_far.trials.values.tolist() == [131_072] * 2
    assert so_far.prize_counts.sum() == 2 * 131_072
    assert so_far.pair_trials.values.tolist() == [131_072]


@pytest.mark.parametrize(
    ("config", "version", "journals"),
    [
        (match_config(100), 1, [".journal"]),
        (
            match_config(100, metrics={"m": {"probability": "matches", "equals": 1}}),
            1,
            [".journal"],
        ),
        (match_config(100, metrics={"m": {"mean": "matches", "scale": 2}}), 2, [".journal"]),
        (bets(), 2, [".journal-2"]),
    ],
)
def test_only_what_the_release_cannot_read_is_in_format_2(config, version, journals, tmp_path):
    assert run(config).attrs["format_version"] == version
    assert [path.name for path in (tmp_path / "store").glob(".journal*")] == journals
    assert json.loads((tmp_path / "store/.format.json").read_text()) == {"format_version": 1}


@pytest.mark.slow
@pytest.mark.usefixtures("_stored")
@pytest.mark.parametrize("kept", ["sample", "unfinished"])
def test_the_release_itself_runs_and_collects_garbage_beside_it(kept, cli, tmp_path):
    root, code = Path(__file__).parents[2], tmp_path / "release"
    archive = subprocess.run(
        ["git", "archive", RELEASE, "pipeline"], cwd=root, capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASE} in the repository's history")
    code.mkdir()
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=code, check=True)

    def release(*arguments, status=0):
        return cli(*arguments, status=status, env={"PYTHONPATH": str(code)})

    def ours():
        """Its dense tallies lie in the journal that the release compacts."""
        return match_config(5000, "ours", metrics={"m": {"quantile": "matches", "at": 0.5}})

    cli("rm", *{"sample", "unfinished"} - {kept}, "--yes")
    run(ours())
    before = {path: path.read_bytes() for path in (tmp_path / "store").glob(".journal-2/*")}
    for path in list((tmp_path / "store/.journal").iterdir()):
        for copy in range(16):  # Enough objects for the release to compact them.
            shutil.copy(path, path.with_name(f"{path.stem[:-8]}{copy:08}.tally"))
    (tmp_path / "c.yaml").write_text(json.dumps(match_config(5000, "theirs", deck_size=[8, 9])))
    assert "1.0" in release("--version").stdout
    assert "simulated 5,000 trials" in release("run", "c.yaml").stderr
    assert len(list((tmp_path / "store/.journal").iterdir())) == 1
    assert "ours" in release("ls").stdout
    assert "format 2, which is newer" in release("query", "ours", status=1).stderr
    assert "journal is left alone" in release("gc", "--yes").stderr
    assert {path: path.read_bytes() for path in before} == before
    assert kept in {each.name for each in Store().runs()}
    assert blocks_played(ours() | {"name": "again"}) == []
