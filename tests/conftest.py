import os
import signal
import subprocess
import sys

import pytest

import pipeline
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
