"""What a batch run's jobs need and other users must not see: its TLS keys and the environment."""

import contextlib
import os
import re
import secrets
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from pipeline.clusters.batch.queues import QUEUES
from pipeline.clusters.spec import BatchSpec
from pipeline.util.errors import ClusterError
from pipeline.util.extras import require_extra

_KEYS, _ENVIRONMENT = "keys.pem", "environment"
_SET_FOR_EACH_JOB = re.compile(
    r"(SGE|PBS|LSB|LSF|LS|JOB|PE)_\w+|ARC|ENVIRONMENT|HOST(NAME)?|N(CPUS|HOSTS|QUEUES|SLOTS)|QUEUE"
    r"|REQNAME|REQUEST|RESTARTED|TMP(DIR)?|CUDA_VISIBLE_DEVICES|OMP_NUM_THREADS|KRB5CCNAME"
    r"|(BASH|SHELL)OPTS|E?UID|PPID|(OLD)?PWD|SHLVL|_"
)
"""Variables of the batch system and of bash. A job's own value wins over the submitter's."""


class PrivateFolder:
    """A run's folder in the log directory, which only its user can enter."""

    def __init__(self, log_directory: str, run_id: str) -> None:
        self.path = Path(log_directory, f"private-{run_id}")
        self.keys = self.path / _KEYS

    def create(self, spec: BatchSpec) -> None:
        """Make the folder, with new keys and this process's environment."""
        require_extra("jobqueue", "A batch system")
        files = {_KEYS: new_keys()} if spec.tls else {}
        if not QUEUES[spec.system].keeps_the_environment_private:
            files[_ENVIRONMENT] = "\n".join(_exports(os.environ))
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.path.mkdir(0o700)
            for name, text in files.items():
                (self.path / name).touch(0o600)
                (self.path / name).write_bytes(os.fsencode(text))
        except OSError as error:
            raise ClusterError(
                f"Cannot write to the log directory {self.path.parent}: {error}"
            ) from error

    def opening_lines(self) -> list[str]:
        """Return the lines with which a job's script loads the submitter's environment.

        They check the folder's owner: a job may start after the folder was removed, and another
        user could have made one of the same name.
        """
        problem = f"This run has ended, or this node does not see its folder {self.path}."
        return [
            f"cd {shlex.quote(str(self.path))} && [ -O . ] ||",
            f"    {{ echo {shlex.quote(problem)} >&2; exit 1; }}",
            f"[ ! -e {_ENVIRONMENT} ] || . ./{_ENVIRONMENT}",
        ]

    def remove(self) -> None:
        """Remove only the files that `create` writes, since the path may come from a store."""
        with contextlib.suppress(OSError):
            if not self.path.is_symlink():
                for name in (_KEYS, _ENVIRONMENT):
                    (self.path / name).unlink(missing_ok=True)
                self.path.rmdir()


@contextlib.contextmanager
def temporary_folder(spec: BatchSpec) -> Iterator[PrivateFolder]:
    """Make a private folder that is removed after the block, or if this process is killed."""
    folder = PrivateFolder(spec.log_directory, secrets.token_hex(8))
    # The shell waits for a line or the end of its input. Its own session shields it from Ctrl-C.
    command = ["/bin/sh", "-c", 'read -r line; command -p rm -rf -- "$0"', str(folder.path)]
    remover = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    try:
        folder.create(spec)
        yield folder
    finally:
        remover.communicate(b"\n")


def new_keys() -> str:
    """Return a private key and a certificate that is its own authority, as one PEM text."""
    from distributed import Security

    keys = Security.temporary().get_tls_config_for_role("worker")
    return f"{keys['key']}{keys['cert']}"


def _exports(environment: Mapping[str, str]) -> Iterator[str]:
    """Yield lines of bash that set these variables, and exported functions such as `module`."""
    for name, value in environment.items():
        if function := re.fullmatch(r"BASH_FUNC_([\w.:-]+)(?:%%|\(\))", name):
            yield f"eval {shlex.quote(f'{function[1]} {value}')} && export -f {function[1]}"
        elif re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            unless_set = f'[ -n "${{{name}+set}}" ] || ' * bool(_SET_FOR_EACH_JOB.fullmatch(name))
            yield f"{unless_set}export {name}={shlex.quote(value)}"
