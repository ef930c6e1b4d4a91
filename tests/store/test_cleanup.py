import os
import shutil
import subprocess
from pathlib import Path

import pytest

import pipeline
from pipeline.store.cleanup import garbage, removal
from pipeline.store.store import Store
from tests.support import (
    PIPELINE,
    CountingPool,
    InterruptedPool,
    blocks_played,
    counts,
    match_config,
    private_machine,
    run_on,
)

KEPT, REMOVED = match_config(3000, "kept"), match_config(3000, "removed", deck_size=[13, 20])


def collect():
    deletions = garbage(Store())
    for deletion in deletions:
        deletion.carry_out()
    return [deletion.what for deletion in deletions]


def remove(name):
    store = Store()
    removal(store, store.find(name)[-1]).carry_out()


def test_gc_frees_only_the_counts_that_no_run_has(tmp_path):
    before = counts(pipeline.run(KEPT))
    pipeline.run(REMOVED)
    assert collect() == []
    (next(tmp_path.glob("store/removed/*.zarr")) / "left/by/a kill").mkdir(parents=True)
    remove("removed")
    assert not (tmp_path / "store/removed").exists()
    assert collect() == ["the journal's counts for 1 cell that no run has"]
    assert counts(pipeline.open_run("kept")) == before
    assert len(blocks_played(REMOVED)) == 3


def test_files_that_are_not_ours_are_never_touched(tmp_path):
    dataset = pipeline.run(REMOVED).encoding["source"]
    store = tmp_path / "store"
    theirs = [
        store / name
        for name in (
            "notes.txt",
            ".journal/notes.tally",
            "removed/plot.png",
            "removed/mine.zarr/zarr.json",
            "theirs/0123456789ab-012345.zarr/a/b/c/0",
            "theirs/draft.0123abcd.writing",
            f"{dataset}/README",
        )
    ]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
        os.utime(path, (0, 0))
    remove("removed")
    collect()
    left = {path for path in store.rglob("*") if path.is_file()}
    assert left == {*theirs, store / ".format.json"}


def test_a_cut_off_write_goes_once_it_is_old(tmp_path):
    pipeline.run(KEPT)
    [whole] = tmp_path.glob("store/.journal/*")
    cut_off = whole.with_name(f"{whole.name}.0123abcd.writing")
    cut_off.write_bytes(b"half")
    assert collect() == []
    os.utime(cut_off, (0, 0))
    assert collect() == ["1 half-written file"]
    assert list(tmp_path.glob("store/.journal/*")) == [whole]


def test_an_unfinished_run_keeps_its_work():
    config, pool = match_config(20_000_000), InterruptedPool()
    with pytest.raises(KeyboardInterrupt):
        run_on(pool, config)
    assert collect() == []
    assert pipeline.open_run("bets", partial=True)["e"].trials.sum() == 1024 * len(pool.blocks)


def test_a_live_run_is_not_removed_and_keeps_its_counts():
    pipeline.run(REMOVED)
    remove("removed")

    class Meddling(CountingPool):
        def submit(self, tasks):
            with pytest.raises(pipeline.InputError, match="is running"):
                remove("removed")
            assert collect() == []
            super().submit(tasks)

    pool = Meddling()
    run_on(pool, match_config(5000, "removed", deck_size=[13, 20]))
    assert len(pool.blocks) == 6


def test_a_run_that_starts_while_gc_asks_keeps_its_counts():
    pipeline.run(REMOVED)
    remove("removed")
    [deletion] = garbage(Store())
    pipeline.run(REMOVED)
    deletion.carry_out()
    assert blocks_played(REMOVED | {"name": "again"}) == []


def test_the_journal_stays_while_a_damaged_run_may_need_it(tmp_path, caplog):
    pipeline.run(KEPT)
    next(tmp_path.glob("store/kept/*.zarr/e/cell_key/c/0")).unlink()
    assert garbage(Store()) == []
    assert "The journal is left alone" in caplog.messages[0]


def test_two_launchers_that_finish_together_made_one_run(cli, tmp_path):
    twin = Path(pipeline.run(match_config(10), tmp_path / "other").encoding["source"]).parent
    pipeline.run(match_config(10))
    shutil.copytree(twin, tmp_path / "store/bets", dirs_exist_ok=True)
    assert len(pipeline.list_runs()) == len(set(pipeline.query(all=True)["run"])) == 1
    cli("rm", "bets", "--yes")
    assert Store().runs() == []


@pytest.mark.slow
def test_gc_frees_a_full_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    with private_machine(tmp_path, "node") as inside:
        subprocess.run(
            [*inside, "mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True
        )
        store = f"/proc/{inside[1].partition('=')[2]}/root{disk}"
        kept = pipeline.run(config := match_config(10), store)
        pipeline.run(match_config(10, "other", seed=[1, 2]), store)
        subprocess.run([*PIPELINE, "rm", "other", "--store", store], check=True)
        subprocess.run([*inside, "cp", "/dev/zero", disk / "filler"], capture_output=True)
        subprocess.run([*PIPELINE, "gc", "--store", store], check=True, stdin=subprocess.DEVNULL)
        assert shutil.disk_usage(store).free > 0
        assert not any(garbage(Store(store)))
        assert counts(pipeline.run(config, store)) == counts(kept)
