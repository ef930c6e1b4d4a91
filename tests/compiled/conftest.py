import pytest

from pipeline.simulation.compiler import machine


@pytest.fixture(autouse=True)
def _new_leak_watch(monkeypatch):
    """The memory that earlier tests took to compile must not pass for a leak."""
    monkeypatch.setattr(machine, "_leaks", machine._LeakWatch())
