"""root runs on a real Slurm and a real Grid Engine, and `nobody` looks on from the same node."""

import contextlib
import signal
import subprocess
import sys

import psutil
import pytest

from tests.clusters.onlooker import answering, ports
from tests.support import newest, running, slow_config, wait_for, wait_for_workers

pytestmark = pytest.mark.slow

SECRET = "correct-horse-battery"


@pytest.fixture
def as_owner(batch, tmp_path):
    """The way to run a command as root, with a secret. Its game fails without that secret."""
    (batch.folder / "tmp").mkdir()
    (batch.folder / "tmp/dask-scratch-space").mkdir()
    (batch.folder / "tmp/dask-scratch-space").chmod(0o777)
    (tmp_path / "variables").write_text(
        f"export TOKEN={SECRET} USER=root LOGNAME=root SECONDS_PER_BLOCK=0.01 "
        f"DASK_TEMPORARY_DIRECTORY={batch.folder}/tmp"
    )
    # From a file, since every user can read a command line.
    shell = ("sh", "-c", '. "$0" && exec "$@"', tmp_path / "variables")
    return [*batch.as_root, f"--wd={batch.folder}", *shell, sys.executable, "-P", "-m", "pipeline"]


def python_processes(batch):
    """Those of the run: launcher or driver, nannies, workers and their children."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.cwd() == str(batch.folder) and "python" in process.name():
                found.append(process)
    return found


def all_that_nobody_can_read(batch):
    details = "scontrol --all -dd show job $job; scontrol write batch_script $job -"
    script = f"""
        for job in {" ".join(batch.jobs())}; do
            {details if batch.name == "slurm" else "qstat -j $job"}
        done
        for process in {" ".join(str(each.pid) for each in python_processes(batch))}; do
            cat /proc/$process/cmdline /proc/$process/environ
        done
        grep -rIh '' . /var/spool/gridengine
        true
    """
    command = [*batch.inside, "env", "-u", "SQUEUE_PARTITION", "bash", "-c", script]
    return subprocess.run(command, capture_output=True).stdout.decode(errors="replace")


@pytest.mark.parametrize("command", ["run", "submit"])
def test_another_user_gets_nothing_from_a_run(batch, as_owner, command):
    config = slow_config(batch.folder, 60_000)
    (batch.folder / "random.py").write_text("open('imported', 'w')")
    (batch.folder / "job logs").mkdir()
    # As a site's or a user's defaults may have it.
    directives = ["-V"] if batch.name == "sge" else []
    with running(*as_owner, command, config, *batch.file(job_extra_directives=directives)) as own:
        wait_for_workers(2)
        processes = python_processes(batch)
        assert {each.environ().get("TOKEN") for each in processes} == {SECRET}

        seen = all_that_nobody_can_read(batch)
        assert "pipeline-worker" in seen
        assert "Start worker at" in seen, "the logs are among it"
        assert (SECRET in seen, "PRIVATE KEY" in seen) == (False, False)

        listening = ports(batch.as_root)
        assert len(listening) == 5, "a scheduler, two nannies and two workers"
        assert answering(batch.inside, listening) == set()

        shared, *scratch = sorted((batch.folder / "tmp").iterdir())
        assert (list(shared.iterdir()), len(scratch)) == ([], 2)
        for folder in (*scratch, *batch.private_folders()):
            assert "Permission denied" in batch.call("ls", folder, status=2).stderr

        subprocess.run([*as_owner, "cancel", "slow"], check=True)
        own.communicate()
    wait_for(lambda: not batch.jobs() and not batch.private_folders(), 40)
    assert newest().state == "cancelled"
    assert not list(batch.folder.rglob("imported"))


def test_a_dashboard_opens_when_it_is_asked_for_and_on_loopback_alone(batch, as_owner):
    options = batch.file(cores=1, dashboard_port=8787)
    with running(*as_owner, "run", slow_config(batch.folder, 60_000), *options) as launcher:
        wait_for_workers(1)
        listening = ports(batch.as_root)
        assert (answering(batch.inside, listening), listening[8787]) == ({8787}, "127.0.0.1")
        launcher.send_signal(signal.SIGINT)
        errors = launcher.communicate()[1]
    assert "The dashboard is at http://127.0.0.1:8787 on node." in errors
    assert not batch.private_folders()
