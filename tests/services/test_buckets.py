"""A store in a real S3 server, and in Azurite, on loopback."""

import base64
import os

import psutil
import pytest

import sweep
from sweep.store.files import files_at
from tests.helpers import assert_same_study, command, ising_workflow
from tests.services.helpers import kill_with_children

pytestmark = pytest.mark.services

SECRETS = {"s3": "AWS_SECRET_ACCESS_KEY", "az": "AZURE_STORAGE_ACCOUNT_KEY"}


@pytest.fixture(params=SECRETS)
def url(request, new_url):
    return new_url(request.param)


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

    secret = os.environ[SECRETS[url[:2]]]
    assert not any(secret in log.stdout + log.stderr for log in logs)
    assert not any(secret.encode() in files.get(key) for key in files.walk(""))


def test_a_busy_store_is_refused_and_a_killed_run_goes_on(url, study):
    study.store = url
    with study.running("--workers", 1) as process:
        study.wait_for_progress()
        assert "is busy" in command("run", "study.toml", "--store", url).stderr
        kill_with_children(process.pid)
    with study.running("--workers", 1) as process:
        study.wait_for_progress()
        for worker in psutil.Process(process.pid).children():
            kill_with_children(worker.pid)
        study.finish()
    study.assert_as_if_undisturbed()


def test_wrong_credentials_give_a_short_message_without_them(url):
    secret = base64.b64encode(b"dummy-wrong").decode()
    wrong = {"AWS_ACCESS_KEY_ID": "dummy-wrong", SECRETS[url[:2]]: secret}
    done = command("run", ising_workflow(100), "--store", url, env=os.environ | wrong)
    assert done.returncode == 1
    assert "credentials" in done.stderr
    assert "dummy" not in done.stderr
    assert secret not in done.stderr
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
