"""A real Slurm and a real Grid Engine, each of one node on a private network, used by `nobody`."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import SLOW, private_machine, require, running, wait_for

ROOT = Path(__file__).parents[2]
GRID_ENGINE = Path(os.environ.get("GRID_ENGINE_FILES", ROOT / ".servers/gridengine"))
"""Debian's gridengine packages, unpacked. `.ci/run` shows how."""
AS_NOBODY = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

SLURM_SETTINGS = """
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
PartitionName=debug Nodes=ALL Default=YES Hidden=YES MaxTime=INFINITE State=UP
"""


GRID_ENGINE_SETUP = """
files=$1 scratch=$2
for top in usr var etc; do
    mkdir -p $scratch/$top/{upper,work}
    mount -t overlay overlay /$top \\
        -o lowerdir=$files/$top:/$top,upperdir=$scratch/$top/upper,workdir=$scratch/$top/work
done
echo '127.0.0.1 node localhost' >/etc/hosts
useradd --system sgeadmin
cell=$SGE_ROOT/default spool=/var/spool/gridengine
mkdir -p $cell/common $spool/{qmaster/job_scripts,spooldb,execd} /var/run/gridengine
cp /usr/share/gridengine/default-bootstrap $cell/common/bootstrap
echo node >$cell/common/act_qmaster
chown -R sgeadmin $cell $spool /var/run/gridengine
setpriv --reuid=sgeadmin /usr/share/gridengine/scripts/init_cluster \\
    $SGE_ROOT default $spool/spooldb sgeadmin
"""
GRID_ENGINE_QUEUE = """
cd $1
qconf -as node
qconf -ssconf | sed -E 's/^(schedule_interval).*/\\1 0:0:2/' >scheduling
qconf -Msconf scheduling
qconf -sconf | sed -E '1d; s/^(min_[ug]id).*/\\1 0/' >global
qconf -Mconf global
qconf -sq | sed -E 's/^qname.*/qname all.q/; s/^hostlist.*/hostlist node/; s/^slots.*/slots 4/
    s/^(load_thresholds|pe_list).*/\\1 NONE/; s|^shell .*|shell /bin/csh|' >queue
qconf -Aq queue
"""


class BatchSystem:
    """`as_root` leads into its machine."""

    def __init__(self, name, as_root, cache):
        self.name, self.as_root, self._cache = name, as_root, cache

    def work_in(self, folder):
        settings = SLOW | {"HOME": folder, "USER": "nobody", "LOGNAME": "nobody"}
        settings |= {"PIPELINE_CACHE": self._cache, "SQUEUE_PARTITION": "another"}
        variables = (f"{name}={value}" for name, value in settings.items())
        self.inside = [*self.as_root, f"--wd={folder}", *AS_NOBODY, "env", *variables]
        self.folder = folder

    def call(self, *command, status=0):
        process = subprocess.run([*self.inside, *map(str, command)], capture_output=True, text=True)
        assert process.returncode == status, process.stderr
        assert "Traceback" not in process.stderr
        return process

    def administer(self, *command):
        return subprocess.check_output([*self.as_root, *map(str, command)], text=True)

    def jobs(self, name=""):
        """Ids, read without the code that is under test."""
        if self.name == "slurm":
            listing = self.administer("squeue", "--all", "-h", "-o", "%i %j")
        else:
            listing = self.administer("qstat", "-u", "*")
        lines = (line.split() for line in listing.splitlines() if name[:10] in line)
        return [words[0] for words in lines if words[0].isdigit()]

    def private_folders(self):
        return list(self.folder.glob("*/private-*"))

    def kill(self, *jobs):
        command = ("scancel",) if self.name == "slurm" else ("qdel",)
        subprocess.run([*self.as_root, *command, *jobs], capture_output=True)

    def file(self, **changes):
        settings = {"system": self.name, "jobs": 1, "cores": 2, "memory": "1GB"}
        settings |= {"host": "127.0.0.1", "walltime": "00:10:00", "log_directory": "job logs"}
        (self.folder / "cluster.yaml").write_text(json.dumps(settings | changes))
        return ("--cluster", "cluster.yaml")


@contextlib.contextmanager
def started(name):
    with contextlib.ExitStack() as stack:
        # Not pytest's own folder, whose path may be too long for a socket, and is closed to others.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        enter = stack.enter_context(private_machine(folder, "node"))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        _show_python_to_all(enter, folder)

        def start(*command):
            stack.enter_context(running(*enter, *command, **QUIET))

        (_start_slurm if name == "slurm" else _start_grid_engine)(enter, folder, start, patch)
        (folder / "cache").mkdir()
        shutil.chown(folder / "cache", "nobody")
        yield BatchSystem(name, enter, folder / "cache")


def _show_python_to_all(enter, scratch):
    """In the private machine, a closed folder above Python gives way to one with just that."""
    needed = {Path(each).resolve() for each in (sys.base_prefix, sys.prefix, ROOT)}
    closed = {each for path in needed for each in path.parents if not each.stat().st_mode & 1}
    for number, folder in enumerate(sorted(closed)):
        kept = {path.relative_to(folder).parts[0] for path in needed if folder in path.parents}
        script = (
            'mkdir "$2" && mount --rbind "$1" "$2" && mount -t tmpfs -o mode=755 tmpfs "$1" && '
            'for name in "${@:3}"; do mkdir "$1/$name" && mount --rbind "$2/$name" "$1/$name"; done'
        )
        arguments = (folder, scratch / f"closed-{number}", *kept)
        subprocess.run([*enter, "bash", "-ec", script, "-", *arguments], check=True)


def _start_slurm(enter, folder, start, patch):
    require("munged", "slurmctld", "slurmd", "sbatch", "setpriv")
    (folder / "slurm.conf").write_text(SLURM_SETTINGS.format(folder=folder))
    (folder / "munge.key").write_bytes(os.urandom(64))
    patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
    start("munged", "-F", "--force", f"--socket={folder}/munge.sock", *files)
    wait_for((folder / "munge.sock").exists)
    start("slurmctld", "-D")
    start("slurmd", "-D")
    wait_for(lambda: b"idle" in subprocess.run([*enter, "sinfo"], capture_output=True).stdout)


def _start_grid_engine(enter, folder, start, patch):
    require(str(GRID_ENGINE / "usr/lib/gridengine/sge_qmaster"), "tcsh", "setpriv")
    for name, value in {"SGE_ROOT": "/var/lib/gridengine", "SGE_CELL": "default"}.items():
        patch.setenv(name, value)
    (folder / "layers").mkdir()
    # Its pid files go to /run, and an overlay cannot write to every kind of file system.
    for place in ("/run", folder / "layers"):
        subprocess.run([*enter, "mount", "-t", "tmpfs", "tmpfs", place], check=True)
    setup = ("bash", "-ec", GRID_ENGINE_SETUP, "-", GRID_ENGINE, folder / "layers")
    subprocess.run([*enter, *setup], check=True, stdout=subprocess.DEVNULL)
    start("env", "SGE_ND=1", "/usr/lib/gridengine/sge_qmaster")
    wait_for(lambda: not subprocess.run([*enter, "qconf", "-sh"], **QUIET).returncode)
    subprocess.run([*enter, "bash", "-ec", GRID_ENGINE_QUEUE, "-", folder], check=True)
    start("env", "SGE_ND=1", "/usr/lib/gridengine/sge_execd")
