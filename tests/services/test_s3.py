"""A store in a real S3 server, on loopback."""

import os
import secrets

import pytest

import sweep
from benchmarks.faults import kill_and_rerun
from sweep.store.files import files_at
from tests.helpers import assert_same_study, command, ising_workflow, running, sweeps_done, wait_for

pytestmark = pytest.mark.services


@pytest.fixture
def url():
    assert os.environ["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
    assert os.environ["AWS_ACCESS_KEY_ID"] == "dummy"
    return f"s3://sweep/{secrets.token_hex(4)}/study.zarr"


def test_run_extend_repair_and_read(url):
    logs = [command("run", ising_workflow(n), "--store", url, check=True) for n in (1e4, 4e4)]
    files = files_at(url)
    files.open_gate("test")
    files.through("test").delete("series/E/c.0.0.0.0.1")
    files.close_gate("test")
    with pytest.raises(sweep.DamageError, match="seed=0, start=cold"):
        sweep.open_series(url).load()
    logs += [command("run", "study.toml", "--store", s, check=True) for s in (url, "local.zarr")]
    logs += [command(name, url, check=True) for name in ("status", "results", "reduce", "report")]
    assert_same_study(url, "local.zarr")

    secret = os.environ["AWS_SECRET_ACCESS_KEY"]
    assert not any(secret in log.stdout + log.stderr for log in logs)
    assert not any(secret.encode() in files.get(key) for key in files.walk(""))


def test_kills(url):
    path = ising_workflow(4e6, 32, more="measure_every = 100\ncheckpoint_seconds = 0.1")
    assert len(list(kill_and_rerun(path, url, ["all", "worker"], 1))) == 2
    command("run", path, check=True)
    assert_same_study(url, "study.zarr")


def test_a_busy_store_is_refused(url):
    path = ising_workflow(1e11, more="measure_every = 1000\ncheckpoint_seconds = 0.5")
    with running("run", path, "--store", url, "--workers", 1):
        wait_for(lambda: sweeps_done(url))
        assert "is busy" in command("run", path, "--store", url).stderr


def test_wrong_credentials_give_a_short_message_without_them(url):
    wrong = {"AWS_ACCESS_KEY_ID": "dummy-wrong", "AWS_SECRET_ACCESS_KEY": "dummy-wrong"}
    done = command("run", ising_workflow(100), "--store", url, env=os.environ | wrong)
    assert done.returncode == 1
    assert "credentials" in done.stderr
    assert "dummy" not in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_merge_from_and_into_a_bucket_and_drop_there(url, run):
    model, other = {"name": "ising", "L": 4}, url.replace("study", "other")
    for store, betas in (url, [0.3, 4.4]), (other, [0.4]), ("whole.zarr", [0.3, 0.4]):
        run(model, {"beta": betas, "seeds": 1}, store, sweeps=70_000)
    sweep.merge(other, url)
    sweep.drop(url, beta=4.4, yes=True)
    assert_same_study(url, "whole.zarr")
    sweep.drop(url, series=True, yes=True)
    assert not [key for key in files_at(url).walk("series/E") if "/c." in key]
    assert sweep.merge(url, "local.zarr").identical(sweep.open_results("whole.zarr"))
