"""Runs on a real Slurm, in a hidden partition, and on a real Grid Engine whose shell is csh."""

import json
import subprocess

import psutil
import pytest

import pipeline
from tests.support import (
    PIPELINE,
    counts,
    newest,
    running,
    slow_config,
    wait_for,
    wait_for_trials,
    wait_for_workers,
)

pytestmark = pytest.mark.slow


def only(batch, name):
    if batch.name != name:
        pytest.skip(f"only {name} can do this")


def test_run_replaces_a_lost_job_and_leaves_none(batch, clean):
    config = slow_config(batch.folder, 1500)
    with running(*batch.inside, *PIPELINE, "run", config, *batch.file()) as launcher:
        wait_for_workers(2)
        wait_for(lambda: "Jobs of workers: 1 running." in batch.call(*PIPELINE, "status").stdout)
        [job] = batch.jobs()
        workers = [each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"])]
        assert any(word.startswith("tls://127.0.0.1") for words in workers for word in words)
        batch.kill(job)
        wait_for(lambda: batch.jobs() not in ([], [job]))
        errors = launcher.communicate()[1]
    assert (launcher.returncode, "Traceback" in errors) == (0, False), errors
    assert counts(pipeline.open_run("slow")) == clean(config)
    wait_for(lambda: not batch.jobs(), 40)
    assert not batch.private_folders()


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_first_job_that_is_refused_gives_the_systems_own_words(batch, command):
    options = batch.file(queue="nosuch")
    errors = batch.call(*PIPELINE, command, slow_config(batch.folder, 1), *options, status=1).stderr
    assert "refused the job" in errors
    assert {"slurm": "invalid partition", "sge": "unknown queue"}[batch.name] in errors
    assert not batch.private_folders()


def test_a_limit_on_jobs_only_slows_a_run(batch, clean):
    only(batch, "sge")
    limit = (
        "qconf -sconf | sed '1d; s/^max_u_jobs.*/max_u_jobs {}/' >/run/global; "
        "qconf -Mconf /run/global"
    )
    batch.administer("bash", "-c", limit.format(1))
    try:
        config = slow_config(batch.folder, 100)
        errors = batch.call(*PIPELINE, "run", config, *batch.file(jobs=3)).stderr
    finally:
        batch.administer("bash", "-c", limit.format(0))
    assert errors.count("warning: qsub refused the job") == 1
    assert counts(pipeline.open_run("slow")) == clean(config)


def test_refused_jobs_are_tried_again_until_they_are_taken(batch, clean):
    only(batch, "slurm")
    config = slow_config(batch.folder, 1000)
    label = batch.call(*PIPELINE, "submit", config, *batch.file()).stdout.strip()
    wait_for_workers(2)
    batch.administer("scontrol", "update", "PartitionName=debug", "State=DRAIN")
    try:
        batch.kill(*batch.jobs("pipeline-worker"))
        wait_for(
            lambda: "Held up: sbatch refused the job" in batch.call(*PIPELINE, "status").stdout
        )
    finally:
        batch.administer("scontrol", "update", "PartitionName=debug", "State=UP")
    assert ": finished" in batch.call(*PIPELINE, "status", label, "--watch").stdout
    assert counts(pipeline.open_run(label)) == clean(config)


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_job_that_cannot_start_shows_its_output(batch, command):
    options = batch.file(python="/no/such/python")
    process = batch.call(*PIPELINE, command, slow_config(batch.folder, 1), *options, status=1)
    assert "/no/such/python: No such file" in process.stderr
    assert not batch.private_folders()


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_job_in_error_is_not_taken_for_a_waiting_one(batch, command):
    only(batch, "sge")
    options = batch.file(job_extra_directives=["-o /no/such/folder/log"])
    process = batch.call(*PIPELINE, command, slow_config(batch.folder, 1), *options, status=1)
    assert "can't open output file" in process.stderr
    wait_for(lambda: not batch.jobs(), 20)


def test_a_submitted_run_outlives_the_wall_time_of_its_jobs(batch, clean):
    config = slow_config(batch.folder, 5500 if batch.name == "slurm" else 4200)
    options = batch.file(
        walltime="00:01:00", python=["env", PIPELINE[0]], job_script_prologue=["echo $PLACE >>seen"]
    )
    label = batch.call("env", "PLACE=here", *PIPELINE, "submit", config, *options).stdout.strip()
    first = wait_for_trials().submission.driver
    wait_for(lambda: newest().submission.driver != first, 200)
    assert ": finished" in batch.call(*PIPELINE, "status", label, "--watch").stdout
    assert counts(pipeline.open_run(label)) == clean(config)
    assert set((batch.folder / "seen").read_text().splitlines()) == {"here"}
    wait_for(lambda: not batch.jobs(), 40)
    assert not batch.private_folders()


def test_a_killed_driver_is_replaced_and_cancel_ends_every_job(batch):
    batch.call(*PIPELINE, "submit", slow_config(batch.folder, 60_000), *batch.file(cores=1))
    before = wait_for_trials()
    psutil.Process(before.process.pid).kill()
    wait_for(lambda: newest().submission.driver != before.submission.driver)
    later = wait_for_trials(newest().progress.trials)
    assert not before.progress.jobs.keys() & set(batch.jobs())
    psutil.Process(later.process.pid).suspend()
    batch.kill(later.submission.jobs[1])
    psutil.Process(later.process.pid).kill()
    assert "is cancelled" in batch.call(*PIPELINE, "cancel", "slow").stderr
    wait_for(lambda: not batch.jobs(), 25)
    assert (newest().state, batch.private_folders()) == ("cancelled", [])


def test_a_submitted_run_that_fails_leaves_nothing_behind(batch):
    config = slow_config(batch.folder, 1, ["raise"])
    label = batch.call(*PIPELINE, "submit", config, *batch.file(cores=1)).stdout.strip()
    assert batch.private_folders()
    assert "on fire" in batch.call(*PIPELINE, "status", label, "--watch", status=1).stdout
    wait_for(lambda: not batch.jobs() and not batch.private_folders(), 40)


def test_a_driver_that_is_stopped_with_its_successor_leaves_no_folder(batch):
    only(batch, "slurm")  # Grid Engine kills a job outright.
    batch.call(*PIPELINE, "submit", slow_config(batch.folder, 60_000), *batch.file(cores=1))
    for job in reversed(wait_for_trials().submission.jobs):
        batch.kill(job)
    wait_for(lambda: not batch.private_folders(), 40)


def test_a_requeued_driver_keeps_its_own_id(batch):
    only(batch, "slurm")
    batch.call(*PIPELINE, "submit", slow_config(batch.folder, 60_000), *batch.file(cores=1))
    before = wait_for_trials()
    job = before.submission.driver
    batch.administer("scontrol", "requeue", job)
    wait_for(lambda: "PENDING" in batch.administer("scontrol", "show", "job", job))
    batch.administer("scontrol", "update", f"JobId={job}", "StartTime=now")
    wait_for(lambda: newest().process.pid != before.process.pid, 200)
    assert newest().submission.jobs == before.submission.jobs
    batch.call(*PIPELINE, "cancel", "slow")
    wait_for(lambda: not batch.jobs(), 40)


def test_a_driver_cancels_no_stored_job_that_is_not_ours(batch):
    slurm = batch.name == "slurm"
    hold = "--hold" if slurm else "-h"
    other = ("sbatch", "--wrap=true", "-J") if slurm else ("qsub", "-b", "y", "-N")
    batch.call(*other, "thesis", hold, *() if slurm else ("true",))
    [thesis] = batch.jobs("thesis")
    options = batch.file(cores=1, job_extra_directives=[hold])
    batch.call(*PIPELINE, "submit", slow_config(batch.folder, 1), *options)

    status = newest()
    status.submission.jobs.append(thesis)
    status.progress.jobs[thesis] = "running"
    [file] = batch.folder.glob("store/slow/*.status")
    file.write_text(status.model_dump_json())

    def has_finished():
        for job in batch.jobs("pipeline-"):
            release = ("scontrol", "release", job) if slurm else ("qrls", job)
            subprocess.run([*batch.as_root, *release], capture_output=True)
        return newest().state == "finished"

    wait_for(has_finished)
    wait_for(lambda: not batch.private_folders() and not batch.jobs("pipeline-"), 40)
    assert batch.jobs() == [thesis]


def test_status_tells_a_waiting_job_from_a_lost_one(batch):
    config, hold = slow_config(batch.folder, 1), "--hold" if batch.name == "slurm" else "-h"
    submit = (*PIPELINE, "submit", config, *batch.file(job_extra_directives=[hold]))
    assert "waits in the queue" in batch.call(*submit).stderr
    story = batch.call(*PIPELINE, "status").stdout
    assert ": queued" in story
    assert "is to drive it, and is held" in story
    batch.kill(*batch.jobs())
    assert ": dead" in batch.call(*PIPELINE, "status").stdout
    label = batch.call(*submit).stdout.strip()

    # As it stands between two drivers. Neither a run of that config nor gc may remove it.
    [file] = batch.folder.glob(f"store/slow/{label.partition('@')[2]}.status")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"state": "interrupted"}))
    batch.call(*PIPELINE, "run", config)
    batch.call(*PIPELINE, "gc", "--yes")
    assert "is cancelled" in batch.call(*PIPELINE, "cancel", label).stderr
    assert batch.jobs() == []


def test_two_users_share_a_store(batch, clean):
    only(batch, "slurm")
    store = batch.folder / "store"
    store.mkdir()
    store.chmod(0o777)
    pipeline.run(config := slow_config(batch.folder, 1))
    batch.call(*PIPELINE, "run", config, "--set", "trials=3000")
    (store / ".journal").chmod(0o755)
    errors = batch.call(*PIPELINE, "run", config, "--set", "trials=1e9", status=1).stderr
    assert "Permission denied" in errors
    assert newest().progress.trials < 10_000
