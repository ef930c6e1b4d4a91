"""No container engine is needed: the services' own commands run as processes."""

import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pipeline
from tests.clusters.onlooker import answering, ports
from tests.support import counts, private_machine, require, running, wait_for

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
DASHBOARD = "docker-compose.dashboard.yml"


def services_of(*files):
    require("docker-compose")
    options = (f"--file={name}" for name in ("docker-compose.yml", *files))
    command = ["docker-compose", *options, "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))["services"]


def published(services):
    return [
        (port["host_ip"], port["target"])
        for each in services.values()
        for port in each.get("ports", [])
    ]


def test_only_a_dashboard_that_is_asked_for_is_published():
    assert published(services_of()) == []
    assert published(services_of(DASHBOARD)) == [("127.0.0.1", 8787)]


def test_nothing_is_root_and_the_services_share_their_volumes():
    services = services_of()
    assert {each["user"] for each in services.values()} == {"65532:65532"}
    assert not services["worker"].keys() & {"ports", "container_name"}, "these prevent --scale"
    assert "worker" not in services["launcher"]["depends_on"], "`run` would undo --scale"
    for name in ("worker", "launcher"):
        volume = services[name]["volumes"][0]
        assert volume["source"] == "results"
        assert volume["target"] == services[name]["environment"]["PIPELINE_STORE"]
    for each in services.values():
        assert ("keys", "/keys") in [(own["source"], own["target"]) for own in each["volumes"]]
    # A new volume belongs to the owner of that folder in the image.
    [owned] = re.findall(r"--owner pipeline (.*)", (ROOT / "Dockerfile").read_text())
    assert {"/keys", "/results"} <= set(owned.split())


@pytest.mark.parametrize("files", [(), (DASHBOARD,)], ids=["default", "dashboard"])
def test_a_sweep_runs_through_the_services_and_needs_their_keys(files, tmp_path, monkeypatch):
    require("openssl")
    (volume := tmp_path / "keys").mkdir()
    services = json.loads(
        re.sub(r"(?<=[ \"])/keys\b", str(volume), json.dumps(services_of(*files)))
    )
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    with private_machine(tmp_path, "scheduler") as enter, contextlib.ExitStack() as stack:

        def inside(name):
            settings = services[name]["environment"] | {"PIPELINE_STORE": tmp_path / "store"}
            return [
                *enter,
                f"--wd={ROOT}",
                "env",
                *map("{}={}".format, settings, settings.values()),
            ]

        def is_healthy(name):
            command = services[name]["healthcheck"]["test"][1:]
            return subprocess.run([*inside(name), *command], capture_output=True).returncode == 0

        made = set()
        for _ in range(2):
            subprocess.run([*inside("keys"), *services["keys"]["command"]], check=True)
            made |= {(each.read_text(), each.stat().st_mode & 0o777) for each in volume.iterdir()}
        assert [mode for _, mode in made] == [0o600], "made once, and private"

        for name in ("scheduler", "worker"):
            assert not is_healthy(name)
            for _ in range(2 if name == "worker" else 1):
                command = services[name]["command"]
                stack.enter_context(running(*inside(name), *command, stderr=subprocess.DEVNULL))
            wait_for(lambda: is_healthy(name))  # noqa: B023
        launcher = services["launcher"]["entrypoint"] + services["launcher"]["command"]
        subprocess.run([*inside("launcher"), *launcher, "--set", "trials=2e6"], check=True)

        # A container's loopback is its own. Its other addresses are open to the host's users.
        exposed = {port for port, address in ports(enter).items() if address != "127.0.0.1"}
        assert 8786 in exposed
        assert answering(enter, exposed) == ({8787} if files else set())
        if files:
            page = "import urllib.request as w; print(w.urlopen('http://scheduler:8787/status').read())"
            assert b"bokeh" in subprocess.check_output([*enter, "python", "-c", page]).lower()
    here = ["pipeline", "run", ROOT / "configs/high-low.yaml", "--set", "trials=2e6"]
    subprocess.run([*here, "--store", tmp_path / "clean"], check=True)
    assert counts(pipeline.open_run("high-low")) == counts(
        pipeline.open_run("high-low", tmp_path / "clean")
    )
