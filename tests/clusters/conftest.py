import tempfile
from pathlib import Path

import pytest

from tests.clusters.batch_systems import started
from tests.support import wait_for


@pytest.fixture(scope="module", params=["slurm", "sge"])
def machine(request):
    with started(request.param) as system:
        yield system


@pytest.fixture
def batch(machine, monkeypatch, _own_store):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        monkeypatch.setenv("PIPELINE_STORE", f"{folder}/store")
        machine.work_in(Path(folder))
        yield machine
        while jobs := machine.jobs():
            machine.kill(*jobs)
            wait_for(lambda: not set(jobs) & set(machine.jobs()))
