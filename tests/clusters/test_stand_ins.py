"""What batch systems print, played back by scripts. PBS, Torque and LSF are tested only so."""

import importlib
import os
import re

import pytest

from pipeline import ClusterError
from pipeline.clusters.batch.queues import QUEUES, log_tail
from pipeline.clusters.spec import BatchSpec
from pipeline.runs.driver_job import _with_a_successor
from pipeline.runs.remote_driver import RunTicket
from pipeline.store.status import Progress, Status, Submission
from pipeline.store.store import Store
from tests.support import newest, wait_for

BANNER = "Welcome to Cluster3\n7\n3 nodes are down until 12.30\n"


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Put a program on the path that prints this, and notes its arguments in the file returned."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def program(name, answer="", status=0, details=""):
        (tmp_path / f"{name}.out").write_text(answer)
        (tmp_path / f"{name}.details").write_text(details)
        (tmp_path / name).write_text(
            '#!/bin/sh\necho "$@" >>"$0.calls"\nenv >"$0.env"\n'
            f'if [ "$1" = -f ]; then cat "$0.details"; else cat "$0.out"; fi\nexit {status}\n'
        )
        (tmp_path / name).chmod(0o755)
        return tmp_path / f"{name}.calls"

    return program


@pytest.mark.parametrize(
    ("system", "answer"),
    [
        ("slurm", "Submitted batch job 41\nYou have used 80% of 2 projects\n"),
        ("slurm", "41\n"),
        ("pbs", "41.head-1.example.org\nGoodbye 5\n"),
        ("pbs", "41\n"),
        ("sge", 'Your job 41 ("pipeline-worker") has been submitted\n'),
        ("sge", "41\n"),
        ("lsf", "Job <41> is submitted to default queue <normal2>.\n"),
    ],
)
def test_a_banner_is_not_taken_for_the_id(program, tmp_path, system, answer):
    program(QUEUES[system].submit_command, BANNER + answer)
    assert QUEUES[system].submit("", tmp_path) == "41"


@pytest.mark.parametrize("system", QUEUES)
def test_an_answer_without_an_id_is_an_error(program, tmp_path, system):
    program(QUEUES[system].submit_command, BANNER)
    with pytest.raises(ClusterError, match=r"did not say which job.*Welcome to Cluster3"):
        QUEUES[system].submit("", tmp_path)


def test_an_answer_with_two_ids_is_an_error(program, tmp_path):
    program("sbatch", "Submitted batch job 3\nSubmitted batch job 41\n")
    with pytest.raises(ClusterError, match="did not say which job"):
        QUEUES["slurm"].submit("", tmp_path)


def test_a_job_on_another_cluster_is_cancelled_there(program, tmp_path):
    program("sbatch", "Submitted batch job 42 on cluster far\n")
    calls = program("scancel")
    QUEUES["slurm"].cancel([QUEUES["slurm"].submit("", tmp_path)])
    assert calls.read_text() == "--clusters=far 42\n"


def test_a_stored_id_is_cancelled_only_if_the_queue_lists_it_as_a_driver(program):
    program("squeue", "3|R|None|thesis\n41|PD|Dependency|pipeline-driver\n")
    calls = program("scancel")
    QUEUES["slurm"].cancel_named(["3", "41", "50"], "pipeline-driver")
    assert calls.read_text() == "41\n"


def test_a_job_on_another_cluster_is_looked_for_there(program):
    calls = program("squeue", "CLUSTER: far\n42|PD|Priority|pipeline-driver\n")
    assert str(QUEUES["slurm"].jobs(["42@far"])["42@far"]) == "waiting (Priority)"
    assert calls.read_text().startswith("--clusters=far --all")


PBS = """
head:
                                                            Req'd  Req'd   Elap
Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time
--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----
1.head          me       workq    pipeline-d  41234   1   1    2gb 04:00 R 00:07
2.head          me       workq    pipeline-d    --    1   1    2gb 04:00 H   --
3.head          me       workq    pipeline-w    --    1  32   16gb 04:00 Q   --
"""
OPENPBS_20 = re.sub("pipeline-[dw]", "pipeline-*", PBS)
PBS_DETAILS = "".join(
    f"Job Id: {number}.head\n    Job_Name = {name}\n    Job_Owner = me@head\n\n"
    for number, name in enumerate(["pipeline-driver", "pipeline-driver", "pipeline-worker"], 1)
)
TORQUE = """
head.example.org:
                                                                   Req'd    Req'd       Elap
Job ID            Username Queue Jobname          SessID NDS TSK   Memory   Time    S   Time
----------------- -------- ----- ---------------- ------ --- ----- ------ --------- - ---------
1.head.example.or me       batch pipeline-driver   41234   1     1    2gb  04:00:00 R  00:07:12
2.head.example.or me       batch pipeline-driver     --    1     1    2gb  04:00:00 H       --
3.head.example.or me       batch pipeline-worker     --    1    32   16gb  04:00:00 Q       --
4.head.example.or me       batch pipeline-worker   41007   1    32   16gb  04:00:00 C       --
"""
LSF = """JOBID USER STAT  QUEUE  FROM_HOST EXEC_HOST JOB_NAME        SUBMIT_TIME
1     me   RUN   normal head      16*node7  pipeline-driver Dec 25 10:02
2     me   PSUSP normal head      -         pipeline-driver Dec 25 10:02
3     me   PEND  normal head                pipeline-worker Dec 25 10:03
4     me   EXIT  normal head      node2     pipeline-worker Dec 25 10:03
"""


@pytest.mark.parametrize(
    ("system", "listing"), [("pbs", PBS), ("pbs", OPENPBS_20), ("pbs", TORQUE), ("lsf", LSF)]
)
def test_states_are_read_and_ended_jobs_are_left_out(program, system, listing):
    queue = QUEUES[system]
    program(queue.list_command[0], BANNER + listing, details=PBS_DETAILS)
    states = {job: each.state for job, each in queue.jobs(list("12347")).items()}
    assert states == {"1": "running", "2": "held", "3": "waiting"}
    calls = program(queue.cancel_command)
    queue.cancel_named(list("12347"), "pipeline-driver")
    assert calls.read_text() == "1 2\n"


def test_cancel_on_openpbs_20_removes_our_jobs_and_not_one_with_a_like_name(program, cli):
    details = PBS_DETAILS.replace("pipeline-driver", "pipeline-thesis", 1)
    program("qstat", OPENPBS_20, details=details)
    calls = program("qdel")
    stored_run(Submission(cluster="pbs", jobs=["1", "2"]), workers=["1", "3"])
    assert "is cancelled" in cli("cancel", "sweep").stderr
    assert calls.read_text() == "2\n3\n"


def test_cancel_copies_no_file_that_a_status_points_to_into_the_store(program, cli, tmp_path):
    program("squeue")
    (tmp_path / "notes-7").write_text("for my eyes only\n")
    stored_run(Submission(cluster="slurm", jobs=["7"], log_directory=str(tmp_path)))
    assert "is cancelled" in cli("cancel", "sweep").stderr
    assert (newest().state, newest().failures) == ("cancelled", [])


def stored_run(submission, workers=()):
    store, progress = Store(), Progress(jobs=dict.fromkeys(workers, "waiting"))
    store.create()
    store.write_status(
        Status(
            name="sweep",
            id="0123456789ab-012345",
            state="queued",
            submission=submission,
            progress=progress,
        )
    )


@pytest.mark.parametrize("system", ["pbs", "sge", "lsf"])
def test_a_system_that_may_show_the_environment_is_not_given_it(
    program, tmp_path, monkeypatch, system
):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hush")
    monkeypatch.setenv(f"{system.upper()}_SETTING", "needed")
    calls = program(QUEUES[system].submit_command, "Job <41> is submitted\n41\n")
    QUEUES[system].submit("", tmp_path)
    given = calls.with_suffix(".env").read_text()
    assert ("hush" in given, "_SETTING=needed" in given) == (False, True)


def test_an_empty_list_is_told_from_a_failure(program):
    program("bjobs", "No unfinished job found\n", 255)
    assert QUEUES["lsf"].jobs(["1"]) == {}
    program("bjobs", "LSF is down. Please wait ...\n", 255)
    assert QUEUES["lsf"].jobs(["1"]) is None


@pytest.mark.parametrize("system", QUEUES)
def test_the_commands_are_those_that_dask_jobqueue_knows(system):
    job = getattr(importlib.import_module(f"dask_jobqueue.{system}"), f"{system.upper()}Job")
    queue = QUEUES[system]
    assert (queue.submit_command, queue.cancel_command) == (job.submit_command, job.cancel_command)


def test_a_folder_with_a_jobs_number_in_its_name_is_not_its_output(tmp_path):
    (tmp_path / "private-c09fe3").mkdir()
    (tmp_path / "pipeline-worker-3.out").write_text("killed\n")
    (tmp_path / "pipeline-worker-33.out").write_text("another job\n")
    assert log_tail(tmp_path, "3") == f"Its output in {tmp_path} ends:\n  killed"


def test_a_refused_successor_is_submitted_again_until_it_is_taken(program, tmp_path, caplog):
    program("sbatch", "QOSMaxSubmitJobPerUserLimit", status=1)
    spec = BatchSpec("slurm", 1, 1, "1GB", 60, str(tmp_path))
    submission = Submission(cluster="slurm", jobs=["41"])
    with _with_a_successor(RunTicket("store", "name", "id", ""), spec, submission):
        assert "As yet no job would take over" in caplog.text
        (tmp_path / "accepts").write_text('#!/bin/sh\necho "$@" >"$0.accepted"\necho 42\n')
        (tmp_path / "accepts").chmod(0o755)
        (tmp_path / "accepts").replace(tmp_path / "sbatch")
        wait_for(lambda: submission.jobs == ["41", "42"])
    assert (tmp_path / "sbatch.accepted").read_text() == "--dependency=afterany:41\n"
