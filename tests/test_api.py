import asyncio
import subprocess
import sys

import pytest
import xarray as xr

import pipeline
from tests.support import counts, match_config


def test_the_public_names():
    assert dir(pipeline) == [
        *("Batch", "ClusterError", "ConfigError", "Decks", "Game", "InputError", "Mean"),
        *("Observable", "PipelineError", "Probability", "Random", "Shuffle", "SimulationError"),
        *("StoreError", "Trial", "__version__", "open_run", "run"),
    ]
    assert all(getattr(pipeline, name) for name in dir(pipeline))


def test_importing_the_package_loads_no_library():
    script = "import sys, pipeline; print(sys.modules.keys() & {'numpy', 'pydantic', 'typer'})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_path_and_a_mapping_give_the_same_run(tmp_path):
    (tmp_path / "bets.yaml").write_text("experiments: {e: {game: match, deck_size: [8, 13]}}")
    from_file = pipeline.run(tmp_path / "bets.yaml", store=tmp_path / "a")
    assert isinstance(from_file, xr.DataTree)
    assert counts(from_file) == counts(pipeline.run(match_config(1e6), store=tmp_path / "b"))
    assert pipeline.open_run("bets", store=tmp_path / "a").identical(from_file)


def test_it_runs_inside_an_event_loop_as_in_a_notebook():
    async def cell():
        return pipeline.run(match_config(100))

    assert asyncio.run(cell())["e"].trials.sum() == 200


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"config": {"experiments": {"e": {"game": "poker"}}}}, "ConfigError", "unknown game"),
        ({"config": "no-such.yaml"}, "ConfigError", "no-such.yaml"),
        ({"workers": 0}, "InputError", "1 or more"),
        ({"client": "tcp://head:8786"}, "InputError", "must be a dask.distributed.Client"),
        ({"store": "gs://bucket"}, "InputError", "a folder or s3://"),
    ],
)
def test_bad_input_raises_the_packages_own_errors(arguments, kind, message):
    with pytest.raises(getattr(pipeline, kind), match=message):
        pipeline.run(**{"config": match_config(1)} | arguments)


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(pipeline.InputError, match="`pip install s3fs`"):
        pipeline.open_run("bets", store="s3://bucket")
