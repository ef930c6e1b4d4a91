"""The commands of a batch system: submit a job, see which are left, cancel some."""

import contextlib
import getpass
import os
import re
import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.clusters.batch.job_lists import (
    SLURM_FORMAT,
    Job,
    grid_engine_jobs,
    lsf_jobs,
    pbs_jobs,
    pbs_names,
    slurm_jobs,
)
from pipeline.util.errors import ClusterError

_SECONDS_FOR_AN_ANSWER = 45
_LOG_LINES = 8
_ALONE_AT_THE_END = r"^(?P<id>\d+)(?:\.\S+)?\s*\Z"
DRIVER, WORKER = "pipeline-driver", "pipeline-worker"
_NARROWING = ("SQUEUE_", "SCANCEL_", "LSB_BJOBS_FORMAT")
"""Variables that would hide some jobs from a command, or change what it prints."""
_NEEDED_TO_SUBMIT = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|TZ|TMPDIR|LD_LIBRARY_PATH|KRB5\w+"
    r"|(LC|SGE|PBS|LSF|LSB|EGO)_\w+"
)
"""All that a submit command gets of the environment, if it might show that to other users."""


class RefusedError(ClusterError):
    """A submission was refused, or got no answer. Another try may succeed."""


@dataclass(frozen=True)
class BatchQueue:
    """One batch system's commands, and how to read what they print.

    A job's id is its number, with `@cluster` if Slurm sent it to a cluster that it named.
    """

    submit_command: str
    answers: tuple[str, ...]
    """Patterns for the line that gives a new job's id. Sites print banners around that line."""
    cancel_command: str
    list_command: tuple[str, ...]
    """Lists a user's jobs, once the user's name is appended."""
    read_listing: Callable[[str], Iterable[Job]]
    after_options: tuple[str, ...]
    """Holds a job until the one with the number `{}` has ended, however it ends."""
    id_variable: str
    """The environment variable that tells a job its own number."""
    empty_listing: str | None = None
    """What the list command says, as an error, if there are no jobs."""
    keeps_the_environment_private: bool = False
    """Whether jobs inherit the environment unseen. If not, it reaches them through a file."""
    read_whole_names: Callable[[str], dict[str, str]] | None = None
    """Reads what the list command prints with `-f`, if it otherwise cuts names short."""

    def submit(self, script: str, folder: Path, after: str | None = None) -> str:
        """Submit a script, and return the new job's id. Its output goes to `folder`."""
        options = [each.format(number_of(after)) for each in self.after_options] if after else []
        # Leaving out `-V` is not enough: a site's or a user's defaults may add it.
        shown = None if self.keeps_the_environment_private else _NEEDED_TO_SUBMIT
        try:
            answer = _call([self.submit_command, *options], script, folder, shown)
        except OSError as error:
            raise ClusterError(f"Cannot run {self.submit_command}: {error}") from error
        except subprocess.TimeoutExpired as error:
            raise RefusedError(
                f"{self.submit_command} gave no answer in {_SECONDS_FOR_AN_ANSWER} s."
            ) from error
        if answer.returncode:
            said = (answer.stderr or answer.stdout).strip()
            raise RefusedError(f"{self.submit_command} refused the job: {said}")
        for pattern in self.answers:
            match list(re.finditer(pattern, answer.stdout, re.MULTILINE)):
                case [found]:
                    return "@".join(filter(None, [found["id"], found.groupdict().get("cluster")]))
                case [_, *_]:
                    break
        raise ClusterError(
            f"{self.submit_command} did not say which job it made, so look for one in the queue. "
            f"It said: {(answer.stdout + answer.stderr).strip() or 'nothing'}"
        )

    def jobs(self, ids: Collection[str], user: str | None = None) -> dict[str, Job] | None:
        """Return those of these jobs that are still in the queue, or None if it cannot be asked."""
        found: dict[str, Job] = {}
        for options, own in _by_cluster(ids):
            program, *arguments = self.list_command
            try:
                answer = _call([program, *options, *arguments, user or getpass.getuser()])
                said = answer.stdout + answer.stderr
                if answer.returncode and not (self.empty_listing and self.empty_listing in said):
                    return None
                listed = {job.id: job for job in self.read_listing(answer.stdout)}
            except (OSError, ValueError, subprocess.TimeoutExpired):
                return None
            found |= {job: listed[number_of(job)] for job in own if number_of(job) in listed}
        return found

    def cancel(self, ids: Collection[str]) -> None:
        """Cancel jobs that this process submitted. Any that survive end when they find no work."""
        for options, own in _by_cluster(ids):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                _call([self.cancel_command, *options, *map(number_of, own)])

    def ours(self, ids: Collection[str], name: str) -> list[str]:
        """Return those of these jobs that the queue lists as this user's, under this name.

        An id from a store needs this check: it may be stale, or written by another user.
        """
        names = {job: each.name for job, each in (self.jobs(ids) or {}).items()}
        if names and self.read_whole_names:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                whole = self.read_whole_names(_call([self.list_command[0], "-f", *names]).stdout)
                names = {job: whole.get(job, cut) for job, cut in names.items()}
        return [job for job in names if names[job] == name]

    def cancel_named(self, ids: Collection[str], name: str) -> None:
        """Cancel those of these jobs that are `ours`."""
        self.cancel(self.ours(ids, name))

    def explanation(self, job: str) -> str:
        """Return why a job is in error, a state that only Grid Engine has."""
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            said = _call([self.list_command[0], "-j", job]).stdout
            return " ".join(re.findall(r"(?m)^error reason\s+\d+:\s+(.*)", said))
        return ""

    def own_job(self, ids: Sequence[str]) -> str:
        """Return the id of the job that this process runs in, or the last of `ids` if unknown."""
        number = re.match(r"\d+", os.environ.get(self.id_variable, ""))
        if number is None:
            return ids[-1]
        _, at, cluster = ids[-1].partition("@")
        return f"{number[0]}{at}{cluster}"


QUEUES = {
    "slurm": BatchQueue(
        "sbatch",
        (
            r"^Submitted batch job (?P<id>\d+)(?: on cluster (?P<cluster>\S+))?",
            r"^(?P<id>\d+)(?:;(?P<cluster>\S+))?\s*\Z",
        ),
        "scancel",
        # Without --all, an ordinary user sees no job in a hidden partition.
        ("squeue", "--all", "-h", "-o", SLURM_FORMAT, "-u"),
        slurm_jobs,
        ("--dependency=afterany:{}",),
        "SLURM_JOB_ID",
        keeps_the_environment_private=True,
    ),
    "pbs": BatchQueue(
        "qsub",
        (r"^(?P<id>\d+)\.[\w.-]*[A-Za-z][\w.-]*\s*$", _ALONE_AT_THE_END),
        "qdel",
        ("qstat", "-u"),
        pbs_jobs,
        ("-W", "depend=afterany:{}"),
        "PBS_JOBID",
        read_whole_names=pbs_names,
    ),
    "sge": BatchQueue(
        "qsub",
        (r"^Your job (?P<id>\d+) ", _ALONE_AT_THE_END),
        "qdel",
        ("qstat", "-xml", "-s", "prs", "-u"),
        grid_engine_jobs,
        ("-hold_jid", "{}"),
        "JOB_ID",
    ),
    "lsf": BatchQueue(
        "bsub",
        (r"^Job <(?P<id>\d+)> is submitted",),
        "bkill",
        ("bjobs", "-w", "-u"),
        lsf_jobs,
        ("-w", "ended({})"),
        "LSB_JOBID",
        "No unfinished job found",
    ),
}


def number_of(job: str) -> str:
    return job.partition("@")[0]


def _by_cluster(ids: Collection[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the options that reach each Slurm cluster, with its jobs."""
    for cluster in dict.fromkeys(job.partition("@")[2] for job in ids):
        own = [job for job in ids if job.partition("@")[2] == cluster]
        yield [f"--clusters={cluster}"] if cluster else [], own


def log_tail(folder: Path, job: str) -> str:
    """Return a sentence that says where a job's output is, followed by its last lines."""
    job = number_of(job)
    lines: list[str] = []
    for path in sorted(folder.glob(f"*{job}*")):
        if job in re.findall(r"\d+", path.name):
            # Private folders and other users' files may have that number in their names too.
            with contextlib.suppress(OSError):
                lines += path.read_text(errors="replace").splitlines()
    if not lines:
        return f"It left no output in {folder}."
    return "\n  ".join([f"Its output in {folder} ends:", *lines[-_LOG_LINES:]])


def _call(
    command: list[str],
    script: str = "",
    folder: Path | None = None,
    variables: re.Pattern[str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run a command with the environment, or with only those of its `variables` that match."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_NARROWING) and (variables is None or variables.fullmatch(name))
    }
    return subprocess.run(
        command,
        input=script,
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_SECONDS_FOR_AN_ANSWER,
        check=False,
    )
