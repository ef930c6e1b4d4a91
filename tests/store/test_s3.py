"""A store on a real MinIO."""

import contextlib
import json
import secrets
import subprocess

import pytest
import s3fs
import xarray as xr

import pipeline
from pipeline.store.store import Store
from tests.support import (
    PIPELINE,
    SLOW,
    blocks_played,
    counts,
    free_port,
    match_config,
    newest,
    require,
    running,
    slow_config,
    wait_for,
    wait_for_trials,
)

pytestmark = pytest.mark.slow

USER, PASSWORD = "test-user-1994", "test-password-1994"


class Minio(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, free_port()

    def start(self):
        env = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD}
        env |= dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off")
        command = ("minio", "server", self.folder, "--address", f"127.0.0.1:{self.port}")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.enter_context(running(*command, env=env, **quiet))
        self.s3 = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
        wait_for(self._answers)

    def _answers(self):
        with contextlib.suppress(Exception):
            return self.s3.ls("") is not None


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    require("minio")
    with pytest.MonkeyPatch.context() as patch, Minio(tmp_path_factory.mktemp("minio")) as minio:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{minio.port}")
        patch.setenv("AWS_ACCESS_KEY_ID", USER)
        patch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        minio.start()
        yield minio


@pytest.fixture
def store(server, monkeypatch, _own_store):
    bucket = f"b{secrets.token_hex(4)}"
    server.s3.mkdir(bucket)
    monkeypatch.setenv("PIPELINE_STORE", f"s3://{bucket}/some prefix")
    return f"s3://{bucket}/some prefix"


def test_the_life_of_a_run(server, store, cli, clean):
    name = "paris [été]"
    first = pipeline.run(match_config(4096, name))
    assert counts(first) == clean(match_config(4096, name))
    assert counts(xr.open_datatree(first.encoding["source"], engine="zarr")) == counts(first)
    assert counts(pipeline.open_run(first.encoding["source"])) == counts(first)
    assert len(blocks_played(match_config(5120, name))) == 2
    assert [run["trials"] for run in json.loads(cli("ls", "--format", "json").stdout)] == [
        10240,
        8192,
    ]
    cli("verify", name)
    cli("rerun", name, "--to", f"{store}/copy")
    assert counts(pipeline.open_run(name, f"{store}/copy")) == counts(pipeline.open_run(name))

    stored = b"".join(server.s3.cat_file(path) for path in server.s3.find(store))
    assert not any(secret.encode() in stored for secret in (USER, PASSWORD))
    for run in Store().runs():
        cli("rm", run.label)
    cli("gc")
    left = [path for path in server.s3.find(store) if "/copy/" not in path]
    assert [path.rpartition("/")[2] for path in left] == [".format.json"]


def test_damage_is_named_and_made_good(server, store):
    config = match_config(3000)
    run = pipeline.run(config)
    server.s3.rm_file(f"{run.encoding['source']}/e/matches_counts/c/0/0")
    server.s3.pipe_file(server.s3.ls(f"{store}/.journal")[0], b"rot")
    with pytest.raises(pipeline.StoreError, match="e/matches_counts/c/0/0 is missing"):
        pipeline.open_run("bets")
    assert len(blocks_played(config)) == 6
    assert pipeline.open_run("bets").identical(run)


def test_a_killed_run_an_outage_and_two_launchers(server, store, tmp_path, clean):
    config = slow_config(tmp_path, 800)
    command = (*PIPELINE, "run", config, "--workers", 1)
    with running(*command, env=SLOW):
        wait_for_trials()
    wait_for(lambda: newest().state == "dead")
    kept = pipeline.open_run("slow", partial=True).attrs["trials"]
    with running(*command, env=SLOW) as one, running(*command, env=SLOW) as two:
        wait_for(lambda: [run.progress.trials > kept > 0 for run in Store().runs()] == [True] * 2)
        server.close()
        try:
            assert any("The store is away" in line for line in one.stderr)
        finally:
            server.start()
        assert [(each.communicate(), each.returncode)[1] for each in (one, two)] == [0, 0]
    assert counts(pipeline.open_run("slow")) == clean(config)


def test_errors_name_their_cause_and_no_secret(server, store, cli, tmp_path):
    config, closed = slow_config(tmp_path, 1), f"127.0.0.1:{free_port()}"
    for env, cause in [
        ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, "Check the credentials"),
        ({"AWS_ENDPOINT_URL": f"http://{closed}"}, "connect"),
        ({"AWS_ENDPOINT_URL": f"http://me:hunter2@{closed}"}, "credentials encoded in URL"),
        ({"PIPELINE_STORE": "s3://no-such-bucket/x"}, "bucket does not exist"),
        (
            {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "HOME": str(tmp_path)},
            "AWS_PROFILE",
        ),
    ]:
        errors = cli("run", config, status=1, env=env).stderr
        assert cause in errors
        assert "hunter2" not in errors
