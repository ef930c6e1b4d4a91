"""A real one-node Slurm, on a private network."""

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

import pipeline
from tests.support import (
    PIPELINE,
    SLOW,
    counts,
    newest,
    private_machine,
    require,
    running,
    slow_config,
    wait_for,
    wait_for_trials,
    wait_for_workers,
)

pytestmark = pytest.mark.slow

SETTINGS = """
ClusterName=test
SlurmctldHost=node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=2
ReturnToService=2
NodeName=node NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


class Slurm:
    def __init__(self, inside, folder):
        self.inside = [*inside, f"--wd={folder}", "env", *(f"{k}={v}" for k, v in SLOW.items())]
        self.folder = folder

    def call(self, *command, status=0):
        process = subprocess.run([*self.inside, *map(str, command)], capture_output=True, text=True)
        assert process.returncode == status, process.stderr
        assert "Traceback" not in process.stderr
        return process

    def jobs(self, *filters):
        return self.call("squeue", "-h", "-o", "%i", *filters).stdout.split()

    def file(self, **changes):
        settings = {"system": "slurm", "jobs": 1, "cores": 2, "memory": "1GB", "host": "127.0.0.1"}
        settings |= {"walltime": "00:10:00", "log_directory": "job logs"} | changes
        (self.folder / "cluster.yaml").write_text(json.dumps(settings))
        return ("--cluster", "cluster.yaml")


@pytest.fixture(scope="module")
def inside():
    require("munged", "slurmctld", "slurmd", "sbatch", root=True)
    with contextlib.ExitStack() as stack:
        # Not pytest's own folder, whose path may be too long for a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder))
        (folder / "munge.key").write_bytes(os.urandom(64))
        enter = stack.enter_context(private_machine(folder, "node"))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv(
            "SLURM_CONF", f"{folder}/slurm.conf"
        )

        def start(*command):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            stack.enter_context(running(*enter, *command, **quiet))

        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        start("munged", "-F", "--force", f"--socket={folder}/munge.sock", *files)
        wait_for((folder / "munge.sock").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: b"idle" in subprocess.run([*enter, "sinfo"], capture_output=True).stdout)
        yield enter


@pytest.fixture
def slurm(inside, tmp_path):
    slurm = Slurm(inside, tmp_path)
    yield slurm
    slurm.call("scancel", "--user=root")
    wait_for(lambda: not slurm.jobs())


def test_run_replaces_a_lost_job_and_leaves_none(slurm, tmp_path, clean):
    config = slow_config(tmp_path, 1300)
    with running(*slurm.inside, *PIPELINE, "run", config, *slurm.file()) as launcher:
        wait_for_workers(2)
        [job] = slurm.jobs()
        script = slurm.call("scontrol", "write", "batch_script", job, "-").stdout
        slurm.call("scancel", job)
        wait_for(lambda: slurm.jobs() not in ([], [job]))
        errors = launcher.communicate()[1]
    assert (launcher.returncode, "Traceback" in errors) == (0, False), errors
    assert "tls://127.0.0.1" in script
    assert counts(pipeline.open_run("slow")) == clean(config)
    wait_for(lambda: not slurm.jobs(), 40)
    assert not list(tmp_path.rglob("*.pem"))


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_refused_job_gives_slurms_own_words(slurm, tmp_path, command):
    process = slurm.call(
        *PIPELINE, command, slow_config(tmp_path, 1), *slurm.file(queue="nosuch"), status=1
    )
    assert "sbatch refused the job" in process.stderr
    assert "invalid partition" in process.stderr


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_job_that_cannot_start_shows_its_output(slurm, tmp_path, command):
    options = slurm.file(python="/no/such/python")
    process = slurm.call(*PIPELINE, command, slow_config(tmp_path, 1), *options, status=1)
    assert "/no/such/python: No such file" in process.stderr


def test_a_submitted_run_outlives_the_wall_time_of_its_jobs(slurm, tmp_path, clean):
    config = slow_config(tmp_path, 6000)
    label = slurm.call(*PIPELINE, "submit", config, *slurm.file(walltime="00:01:00")).stdout.strip()
    first = wait_for_trials().submission.driver
    workers = slurm.jobs("--name=pipeline-worker")
    wait_for(lambda: set(slurm.jobs("--name=pipeline-worker")) - set(workers))
    wait_for(lambda: newest().submission.driver != first, 200)
    assert "TIMEOUT" in slurm.call("scontrol", "show", "job", first).stdout
    assert ": finished" in slurm.call(*PIPELINE, "status", label, "--watch").stdout
    assert counts(pipeline.open_run(label)) == clean(config)
    wait_for(lambda: not slurm.jobs(), 40)


def test_a_killed_driver_is_replaced_and_cancel_ends_every_job(slurm, tmp_path):
    slurm.call(*PIPELINE, "submit", slow_config(tmp_path, 60_000), *slurm.file(cores=1))
    before = wait_for_trials()
    slurm.call("scancel", "--signal=KILL", "--full", before.submission.driver)
    wait_for(lambda: newest().submission.driver != before.submission.driver)
    wait_for_trials(newest().progress.trials)
    assert "is cancelled" in slurm.call(*PIPELINE, "cancel", "slow").stderr
    wait_for(lambda: not slurm.jobs(), 90)
    assert newest().state == "cancelled"


def test_status_tells_a_waiting_job_from_a_lost_one(slurm, tmp_path):
    options = slurm.file(job_extra_directives=["--hold"])
    submit = (*PIPELINE, "submit", slow_config(tmp_path, 1), *options)
    assert "waits in the queue" in slurm.call(*submit).stderr
    assert ": queued" in slurm.call(*PIPELINE, "status").stdout
    slurm.call("scancel", *slurm.jobs())
    assert ": dead" in slurm.call(*PIPELINE, "status").stdout
    slurm.call(*submit)
    slurm.call(*PIPELINE, "cancel", "slow")
    assert (slurm.jobs(), newest().state) == ([], "cancelled")
