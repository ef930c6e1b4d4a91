"""A real `dask scheduler`, with real `dask worker` processes."""

import asyncio
import contextlib
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client, Security

import pipeline
from pipeline.clusters.dask.clients import RequestQueue, in_background
from pipeline.store.store import Store
from tests.support import (
    PIPELINE,
    SLOW,
    counts,
    free_port,
    is_open,
    match_config,
    newest,
    private_machine,
    require,
    running,
    slow_config,
    wait_for,
    wait_for_trials,
    wait_for_workers,
)
from tests.test_docs import blocks

pytestmark = pytest.mark.slow


class Cluster(contextlib.ExitStack):
    def __init__(self, folder, protocol="tcp", options=(), python=sys.executable):
        super().__init__()
        self.python = python
        self.folder, self.options, self.port = folder / "elsewhere", options, free_port()
        self.folder.mkdir(exist_ok=True)
        self.address = f"{protocol}://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start_scheduler()
        return self

    def start_scheduler(self):
        self.scheduler = self._start("scheduler", "--host", self.address)
        wait_for(lambda: is_open(self.port))

    def start_worker(self, prefix=(), nanny="--no-nanny", **env):
        options = ("--nthreads", 1, nanny, "--host", "127.0.0.1")
        return self._start("worker", self.address, *options, prefix=prefix, env=env)

    def wait_for_workers(self, count):
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)

    def _start(self, *command, prefix=(), env=None):
        http = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        process = running(
            *(*prefix, self.python, "-m", "dask", *command, *http, *self.options),
            env=SLOW | {"PIPELINE_STORE": "/nowhere"} | (env or {}),
            cwd=self.folder,
            stderr=subprocess.DEVNULL,
        )
        return self.enter_context(process)


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as started:
        yield started


def another_install(folder, fault):
    """A folder to put first on a worker's path, so that it has a package unlike ours."""
    copy = folder / fault / "pipeline"
    shutil.copytree(Path(pipeline.__file__).parent, copy)
    if fault == "missing":
        (copy / "__init__.py").write_text(
            "raise ModuleNotFoundError(\"No module named 'pipeline'\")"
        )
    elif fault in ("older", "unreleased"):
        shutil.rmtree(copy / "clusters")
        if fault == "older":
            (copy / "version.py").write_text("__version__ = '1.1.0'")
    else:
        with (copy / "games/match.py").open("a") as file:
            file.write("\nMatch.revision = 99\n")
    return str(copy.parent)


def test_workers_may_be_late_die_and_join_and_need_no_plugin_file(tmp_path, cluster, clean):
    config = slow_config(tmp_path, 700)
    expected = clean(config)
    with running(*PIPELINE, "run", config, "--cluster", cluster.address) as launcher:
        assert f"Waiting for workers to join {cluster.address}" in "".join(
            next(line for line in launcher.stderr if "Waiting" in line)
        )
        (tmp_path / "slow.py").unlink()
        first = cluster.start_worker()
        wait_for_trials()
        first.kill()
        for _ in range(2):
            cluster.start_worker()
        errors = launcher.communicate()[1]
    assert (launcher.returncode, "Traceback" in errors) == (0, False)
    assert counts(pipeline.open_run("slow")) == expected


def test_any_client_will_do_and_is_left_open_and_idle(cluster, clean):
    cluster.start_worker()
    config = match_config({"half_width": 1e-3, "max": 1e7})
    with Client(cluster.address, set_as_default=False) as client:
        assert counts(pipeline.run(config, client=client)) == clean(config)
        wait_for(
            lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        )


def test_a_request_for_each_of_many_workers_leaves_connections_for_the_rest(cluster):
    with Client(cluster.address, set_as_default=False) as client:
        queue = RequestQueue(client)
        slow = [queue.add(lambda: client.run_on_scheduler(asyncio.sleep, 600)) for _ in range(600)]
        wait_for(lambda: client.rpc.active >= 100)
        assert in_background(client, client.nthreads).result(60) == {}
        for request in slow:
            request.cancel()


@pytest.mark.parametrize(
    ("fault", "message"),
    [("missing", "cannot import the pipeline package"), ("other", "game match revision 99, not 1")],
)
def test_unfit_workers_are_refused_at_first_and_passed_over_later(
    tmp_path, cluster, cli, clean, fault, message
):
    config, path = slow_config(tmp_path, 600), another_install(tmp_path, fault)
    unfit = cluster.start_worker(PYTHONPATH=path)
    cluster.wait_for_workers(1)
    for command in ("run", "submit"):
        assert message in cli(command, config, "--cluster", cluster.address, status=1).stderr
    assert unfit.poll() is None
    unfit.kill()

    cluster.start_worker()
    with running(*PIPELINE, "run", config, "--cluster", cluster.address) as launcher:
        wait_for_workers(1)
        cluster.start_worker(PYTHONPATH=path)
        errors = launcher.communicate()[1]
    assert launcher.returncode == 0, errors
    assert message in errors
    assert counts(pipeline.open_run("slow")) == clean(config)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("older", "has pipeline 1.1.0, not "), ("unreleased", "has another build of pipeline ")],
)
def test_a_worker_that_cannot_give_its_revisions_is_refused_by_its_version(
    tmp_path, cluster, fault, message
):
    cluster.start_worker(PYTHONPATH=another_install(tmp_path, fault))
    cluster.wait_for_workers(1)
    with pytest.raises(pipeline.ClusterError, match=f"{message}{pipeline.__version__}. Install"):
        pipeline.run(match_config(10), cluster=cluster.address)


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_cell_that_crashes_fails_alone_and_takes_no_worker_down(tmp_path, cluster, cli, command):
    worker = cluster.start_worker()
    cluster.wait_for_workers(1)
    config = slow_config(tmp_path, 3, ["none", "crash", "segfault"])
    options = ("--cluster", cluster.address, "--set", "sweep.seed=[1]")
    cli(command, config, *options, status=int(command == "run"))
    story = cli("status", "slow", "--watch", status=1).stdout
    assert "1/3 cells" in story
    assert "(fault=crash, seed=1): each process that played it from trial" in story
    assert "exited with the status 0" in story
    assert "(fault=segfault, seed=1): each process" in story
    assert worker.poll() is None


def test_an_unreachable_scheduler_is_named(tmp_path, cli):
    address = f"tcp://127.0.0.1:{free_port()}"
    errors = cli("run", slow_config(tmp_path, 1), "--cluster", address, status=1).stderr
    assert errors.startswith(f"error: Cannot reach a scheduler at {address}")


def test_losing_the_scheduler_ends_in_a_message_and_the_same_command_resumes(
    tmp_path, cluster, cli, clean
):
    config = slow_config(tmp_path, 400)
    command = ("run", config, "--cluster", cluster.address)
    cluster.start_worker()
    with running(*PIPELINE, *command) as launcher:
        wait_for_trials()
        cluster.scheduler.kill()
        errors = launcher.communicate(timeout=60)[1]
    assert (launcher.returncode, "Traceback" in errors) == (1, False)
    assert "is gone. Finished work is kept" in errors.splitlines()[-1]
    cluster.start_scheduler()
    cluster.start_worker(SECONDS_PER_BLOCK="0")
    cli(*command)
    assert counts(pipeline.open_run("slow")) == clean(config)


def test_tls(tmp_path, cli, clean):
    for name in ("ours", "theirs"):
        keys = Security.temporary()
        (tmp_path / f"{name}.pem").write_text(keys.tls_client_cert)
        (tmp_path / f"{name}.key").write_text(keys.tls_client_key)
    pem, key = tmp_path / "ours.pem", tmp_path / "ours.key"
    options = ("--tls-ca-file", pem, "--tls-cert", pem, "--tls-key", key)
    config = slow_config(tmp_path, 20)
    with Cluster(tmp_path, "tls", options) as cluster:
        cluster.start_worker()
        for name in ("ours", "theirs"):
            files = {"ca_file": f"{name}.pem", "cert": f"{name}.pem", "key": f"{name}.key"}
            (tmp_path / name).write_text(json.dumps({"address": cluster.address, "tls": files}))
        assert "TLS files" in cli("run", config, "--cluster", "theirs", status=1).stderr
        assert (
            "needs TLS files" in cli("run", config, "--cluster", cluster.address, status=1).stderr
        )
        cli("run", config, "--cluster", "ours")
        cli("submit", config, "--cluster", "ours", "--set", "trials=5e4")
        cli("status", "slow", "--watch")
    assert counts(pipeline.run(config)) == clean(config)


def test_the_manuals_keys_and_examples_work_and_the_client_opens_no_port(tmp_path, cli):
    require("openssl", "bash")
    page = Path(__file__).parents[2] / "docs/clusters.md"
    setup = re.findall(r"(?m)^\$ (\(umask.*|options=.*)", page.read_text())
    script = "\n".join([*setup, "echo $options"])
    options = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True).split()
    options = [str(tmp_path / each) if each == "keys.pem" else each for each in options]
    with Cluster(tmp_path, "tls", options) as cluster:
        cluster.start_worker()
        files = {
            title: code.replace("tls://10.0.0.1:8786", cluster.address)
            for _, title, code in blocks(page)
        }
        (tmp_path / "scheduler.yaml").write_text(files["scheduler.yaml"])
        cli("run", slow_config(tmp_path, 1), "--cluster", "scheduler.yaml")
        no_ports = "import os, socket\nsocket.socket.listen = lambda *_: os._exit(3)\n"
        command = [sys.executable, "-c", no_ports + files["on_a_cluster.py"]]
        assert 0.3 < float(subprocess.check_output(command, cwd=tmp_path)) < 0.7


def test_a_submitted_run_outlives_its_launcher_and_many_drivers(tmp_path, cluster, cli, clean):
    config = slow_config(tmp_path, 1500)
    worker = cluster.start_worker()
    cluster.wait_for_workers(1)
    label = cli("submit", config, "--cluster", cluster.address).stdout.strip()
    assert "already under way" in cli("submit", config, "--cluster", cluster.address).stderr
    # dask itself gives up on a task after three deaths.
    for stop in [signal.SIGKILL] * 4 + [signal.SIGTERM]:
        wait_for(lambda: newest().process and newest().process.pid == worker.pid)  # noqa: B023
        wait_for_trials(newest().progress.trials)
        worker.send_signal(stop)
        worker = cluster.start_worker()
    cluster.start_worker(SECONDS_PER_BLOCK="0")
    wait_for(lambda: newest().state == "finished")
    assert [run.label for run in Store().runs()] == [label]
    assert counts(pipeline.open_run(label)) == clean(config)


def test_python_takes_a_schedulers_address(tmp_path, cluster, clean):
    config = match_config(5000)
    cluster.start_worker()
    assert counts(pipeline.run(config, cluster=cluster.address)) == clean(config)
    assert pipeline.verify("bets", cluster=cluster.address).trials == 10_000
    again = pipeline.rerun("bets", to=tmp_path / "again", cluster=cluster.address)
    assert counts(again) == clean(config)


def test_cancel_keeps_the_work_and_submit_resumes(tmp_path, cluster, cli, clean):
    config = slow_config(tmp_path, 600)
    submit = ("submit", config, "--cluster", cluster.address)
    cluster.start_worker()
    cluster.wait_for_workers(1)
    cli(*submit)
    wait_for_trials()
    cli("cancel", "slow")
    [record] = json.loads(cli("status", "--format", "json").stdout)
    assert (record["state"], 0 < record["progress"] < 1) == ("cancelled", True)
    cli(*submit)
    assert ": finished" in cli("status", "slow", "--watch").stdout
    assert counts(pipeline.open_run("slow")) == clean(config)
    assert "It is finished" in cli(*submit).stderr


def test_status_shows_a_submitted_runs_failures(tmp_path, cluster, cli):
    cluster.start_worker()
    cluster.wait_for_workers(1)
    cli("submit", slow_config(tmp_path, 100, ["none", "raise"]), "--cluster", cluster.address)
    story = cli("status", "slow", "--watch", status=1).stdout
    assert "3/6 cells" in story
    assert "Failure: e (fault=raise, seed=1)" in story


def test_workers_without_the_store_can_run_but_not_submit(tmp_path, cluster, cli):
    config, store = slow_config(tmp_path, 5), tmp_path / "store"
    store.mkdir()
    with private_machine(tmp_path, "node") as (nsenter, target, *_):
        other_disks = (nsenter, target, "--mount")
        subprocess.run([*other_disks, "mount", "-t", "tmpfs", "tmpfs", store], check=True)
        cluster.start_worker(prefix=other_disks)
        cluster.wait_for_workers(1)
        errors = cli("submit", config, "--cluster", cluster.address, status=1).stderr
        assert "cannot write to the store" in errors
        assert Store().runs() == []
        cli("run", config, "--cluster", cluster.address)
