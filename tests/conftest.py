import importlib
import os
import signal
import subprocess
import sys

import pytest

import pipeline
from pipeline.config.loader import load_config
from tests.support import counts

# A shell starts background jobs with Ctrl-C ignored, and the commands tested would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("PIPELINE_STORE", str(tmp_path / "store"))


@pytest.fixture
def cli(tmp_path):
    """Run the real command in `tmp_path`, check its exit status, and return the process."""

    def run(*arguments, status=0, env=None, **options):
        process = subprocess.run(
            [sys.executable, "-m", "pipeline", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            **options,
        )
        assert process.returncode == status, process.stderr
        assert "Traceback" not in process.stderr
        return process

    return run


@pytest.fixture
def clean(tmp_path):
    """The counts that one undisturbed run of a config gives."""
    return lambda config: counts(pipeline.run(config, tmp_path / "clean", workers=1))


@pytest.fixture
def load_with(tmp_path):
    """Write files into a new folder, and load a config there that plays `toy` from toy.py."""

    def load_with(files, keys="game: toy", plugins="[toy.py]"):
        folder = tmp_path / f"project {len(list(tmp_path.iterdir()))}"
        config = f"plugins: {plugins}\nexperiments:\n  e: {{{keys}}}\n"
        for name, content in {**files, "c.yaml": config}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(folder / "c.yaml")

    return load_with


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a package out as an installer does."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))

    def install(package, source, helper="A = 4"):
        files = {
            f"{package}/__init__.py": "",
            f"{package}/games.py": source,
            f"{package}/helper.py": helper,
            f"{package}-1.dist-info/METADATA": f"Name: {package}\nVersion: 1\n",
            f"{package}-1.dist-info/entry_points.txt": f"[pipeline.plugins]\nx = {package}.games\n",
        }
        for name, content in files.items():
            (site / name).parent.mkdir(exist_ok=True)
            (site / name).write_text(content)
        importlib.invalidate_caches()
        return site

    return install
