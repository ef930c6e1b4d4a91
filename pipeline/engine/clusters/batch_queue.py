"""The commands of a batch system: submit a job, see which are left, cancel some."""

import contextlib
import getpass
import re
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import ClusterError

_SECONDS_FOR_AN_ANSWER = 60
_LOG_LINES = 8


@dataclass(frozen=True)
class BatchQueue:
    submit_command: str
    cancel_command: str
    list_command: tuple[str, ...]
    """Prints a line that starts with the id of each of a user's jobs; the user's name follows."""
    after_options: tuple[str, ...]
    """Holds a job until the one with the id `{}` has ended, however it ends."""

    def submit(self, script: str, folder: Path, after: str | None = None) -> str:
        """The new job's id. Its output goes to `folder`."""
        options = [option.format(after) for option in self.after_options] if after else []
        try:
            folder.mkdir(parents=True, exist_ok=True)
            answer = _call([self.submit_command, *options], script, folder)
        except OSError as error:
            raise ClusterError(f"Cannot run {self.submit_command}: {error}") from error
        except subprocess.TimeoutExpired as error:
            raise ClusterError(f"{self.submit_command} gave no answer: {error}") from error
        job = re.search(r"\d+", answer.stdout)
        if answer.returncode or not job:
            said = (answer.stderr or answer.stdout).strip()
            raise ClusterError(f"{self.submit_command} refused the job: {said}")
        return job[0]

    def jobs(self, user: str | None = None) -> set[str] | None:
        """The user's jobs that wait or run; None if the batch system cannot be asked from here."""
        try:
            answer = _call([*self.list_command, user or getpass.getuser()])
        except (OSError, subprocess.TimeoutExpired):
            return None
        return None if answer.returncode else set(re.findall(r"(?m)^\s*(\d+)", answer.stdout))

    def cancel(self, jobs: Collection[str]) -> None:
        """Jobs that this misses end by themselves, once they find nothing to do."""
        if jobs:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                _call([self.cancel_command, *jobs])


QUEUES = {
    "slurm": BatchQueue(
        "sbatch", "scancel", ("squeue", "-h", "-o", "%i", "-u"), ("--dependency=afterany:{}",)
    ),
    "pbs": BatchQueue("qsub", "qdel", ("qstat", "-u"), ("-W", "depend=afterany:{}")),
    "sge": BatchQueue("qsub", "qdel", ("qstat", "-u"), ("-hold_jid", "{}")),
    "lsf": BatchQueue("bsub", "bkill", ("bjobs", "-u"), ("-w", "ended({})")),
}


def last_words(folder: Path, job: str) -> str:
    """Where a job's output is, with the end of it."""
    logs = [
        path for path in sorted(folder.glob(f"*{job}*")) if job in re.findall(r"\d+", path.name)
    ]
    lines = [line for log in logs for line in log.read_text(errors="replace").splitlines()]
    if not lines:
        return f"It left no output in {folder}."
    return "\n  ".join([f"Its output in {folder} ends:", *lines[-_LOG_LINES:]])


def _call(
    command: list[str], script: str = "", folder: Path | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        input=script,
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_SECONDS_FOR_AN_ANSWER,
        check=False,
    )
