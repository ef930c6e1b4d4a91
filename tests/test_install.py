"""The package as users get it: from a wheel, from git, and through `scripts/run` in a clone."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import private_machine, require

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stderr
    return process


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    require("git")
    folder = tmp_path_factory.mktemp("clone") / "my clone"
    listed = call("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines()
    for name in listed:
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        call("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Empty at first: pip must find all that is needed from the package's own metadata."""
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", folder)
    return folder


def install(environment, source):
    pins = ROOT / "scripts/requirements.txt"
    call(environment / "bin/pip", "uninstall", "--yes", "card-dice-pipeline")
    call(environment / "bin/pip", "install", "--constraint", pins, source)
    return environment / "bin/pipeline"


def check_main_job(*run, **options):
    process = call(*run, "--set", "trials=1e6", "--format", "json", **options)
    rows = json.loads(process.stdout)
    [row] = [row for row in rows if (row["riffles"], row["metric"]) == (7, "win")]
    assert row["estimate"] == pytest.approx(0.7477, abs=0.002)
    return process.stderr


def test_a_wheel_runs_read_only_with_no_home(clone, environment, tmp_path):
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=clone)
    [wheel] = tmp_path.glob("*.whl")
    assert "pipeline/py.typed" in zipfile.ZipFile(wheel).namelist()
    command, work = install(environment, wheel), tmp_path / "my work"
    work.mkdir()
    with private_machine(tmp_path, "node") as enter:
        call(*enter, "mount", "--bind", "-o", "ro", environment, environment)
        inside = (*enter, f"--wd={work}", "env", "-i", f"HOME={environment}/home", command)
        call(*inside, "init", "--example", "high-low")
        assert check_main_job(*inside, "run", "high-low.yaml").count("Compiling") == 1
        call(*inside, "report", "high-low")
        refusal = subprocess.run([*inside, "export", "high-low", "x.parquet"], capture_output=True)
    assert (refusal.returncode, b"pip install pyarrow" in refusal.stderr) == (2, True)


def test_an_install_from_git_runs(clone, environment, tmp_path):
    command = install(environment, f"git+{clone.as_uri()}")
    call(command, "init", "--example", "high-low", cwd=tmp_path)
    check_main_job(command, "run", "high-low.yaml", cwd=tmp_path)


def test_the_run_script_sets_itself_up_once(clone):
    env = os.environ | {"PYTHON": sys.executable}
    run = ("scripts/run", "configs/high-low.yaml")
    assert "Installing" in check_main_job(*run, cwd=clone, env=env)
    assert "Installing" not in check_main_job(*run, cwd=clone, env=env)
