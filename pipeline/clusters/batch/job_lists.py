"""Reads each batch system's list of a user's jobs. Jobs that have ended are left out."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree import ElementTree

JobState = Literal["waiting", "held", "running", "suspended", "in error"]


class Job(NamedTuple):
    """A job in a queue. PBS may cut `name` short. `detail` is the system's reason for `state`."""

    id: str
    name: str
    state: JobState
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.state} ({self.detail})" if self.detail else self.state


SLURM_FORMAT = "%i|%t|%r|%j"

_SLURM_ENDED = ("BF", "CA", "CD", "DL", "F", "NF", "OOM", "TO")
_SLURM: dict[str, JobState] = {
    "PD": "waiting",
    "RQ": "waiting",
    "RH": "held",
    "S": "suspended",
    "ST": "suspended",
}
_PBS_ENDED = "CFX"
_PBS: dict[str, JobState] = {
    "R": "running",
    "E": "running",
    "H": "held",
    "S": "suspended",
    "U": "suspended",
}
_LSF_ENDED = ("DONE", "EXIT", "ZOMBI")
_LSF: dict[str, JobState] = {
    "PEND": "waiting",
    "PSUSP": "held",
    "USUSP": "suspended",
    "SSUSP": "suspended",
}


def slurm_jobs(listing: str) -> Iterator[Job]:
    for number, code, reason, name in re.findall(r"(?m)^(\d+)\|(\w+)\|([^|]*)\|(.*)", listing):
        if code not in _SLURM_ENDED:
            state = "held" if reason.startswith("JobHeld") else _SLURM.get(code, "running")
            yield Job(
                number, name, state, reason if state != "running" and reason != "None" else ""
            )


def pbs_jobs(listing: str) -> Iterator[Job]:
    """Read a listing of PBS or Torque: id, user, queue and name first, the state last but one."""
    for words in map(str.split, listing.splitlines()):
        number = re.match(r"\d+(?=\.|$)", words[0]) if len(words) > 6 else None
        if number and len(code := words[-2]) == 1 and code not in _PBS_ENDED:
            yield Job(number[0], words[3], _PBS.get(code, "waiting"))


def pbs_names(details: str) -> dict[str, str]:
    """Return each job's whole name by its number, from the output of `qstat -f`."""
    return dict(re.findall(r"(?m)^Job Id: (\d+).*\n(?:[ \t].*\n)*?\s+Job_Name = (.*)", details))


def grid_engine_jobs(listing: str) -> Iterator[Job]:
    """Read an XML listing, whose states are letters such as hqw. Raise ValueError if it is none."""
    try:
        root = ElementTree.fromstring(listing[max(listing.find("<?xml"), 0) :])
    except ElementTree.ParseError as error:
        raise ValueError(error) from None
    for job in root.iter("job_list"):
        letters = job.findtext("state", "")
        tests: dict[JobState, str] = {
            "in error": "E",
            "suspended": "sST",
            "running": "rt",
            "held": "h",
        }
        states = (state for state, own in tests.items() if set(own) & set(letters))
        state: JobState = next(states, "waiting")
        detail = letters if state == "in error" else ""
        yield Job(job.findtext("JB_job_number", ""), job.findtext("JB_name", ""), state, detail)


def lsf_jobs(listing: str) -> Iterator[Job]:
    """Read a listing of LSF: id, user and state first, and the name before a three-word date."""
    for words in map(str.split, listing.splitlines()):
        if len(words) > 7 and words[0].isdigit() and words[2] not in _LSF_ENDED:
            name = next((word for word in words[4:] if "pipeline-" in word), words[-4])
            yield Job(words[0], name, _LSF.get(words[2], "running"))
