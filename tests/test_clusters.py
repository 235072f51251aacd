"""Where chains run: what is safe by default, and what is checked before computing."""

import contextlib
import http.client
import json
import os
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import sweep
from sweep.execution.cluster_files import read_cluster_file
from tests.helpers import (
    ROOT,
    assert_same_study,
    command,
    ising_workflow,
    running,
    sweeps_done,
    wait_for,
    write,
)

LONG = {"sweeps": 1e11, "seeds": 1, "more": "measure_every = 1000\ncheckpoint_seconds = 0.2"}
LOCAL = 'class = "distributed.LocalCluster"\nworkers = 1\n'


def answer(port):
    """What one of our own ports says to a stranger."""
    with contextlib.suppress(OSError, http.client.HTTPException):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=180)
        connection.request("GET", "/health")
        return connection.getresponse().status
    anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
    with anyone.wrap_socket(socket.create_connection(("127.0.0.1", port), 180)) as secured:
        try:
            return secured.recv(1) or "refused"
        except (ssl.SSLError, ConnectionError):
            return "refused"


@pytest.mark.parametrize("options", [("--workers", 1), ("--cluster", "local.toml")])
def test_only_loopback_and_nothing_for_strangers(options):
    write("local.toml", LOCAL)
    with running("run", ising_workflow(**LONG), *options) as process:
        wait_for(lambda: sweeps_done("study.zarr"))
        family = [process, *process.children(recursive=True)]
        found = [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]
        assert {address.ip for address in found} == {"127.0.0.1"}
        assert {answer(address.port) for address in found} == {"refused", 404}
        process.terminate()
        process.communicate(timeout=60)
    assert sorted(os.listdir()) == ["local.toml", "study.toml", "study.zarr"]


def test_a_cluster_without_tls_must_be_called_insecure():
    path, options = ising_workflow(5000), "[options]\nsecurity = false\n"
    refused = command("run", path, "--cluster", write("a.toml", LOCAL + options))
    assert refused.returncode == 2
    assert "insecure = true" in refused.stderr
    assert not os.path.exists("study.zarr")
    allowed = command(
        "run", path, "--cluster", write("b.toml", f"{LOCAL}insecure = true\n{options}")
    )
    assert allowed.returncode == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("workers = 1", "class: it is missing"),
        ('class = "no_such.Cluster"\nworkers = 1', "cannot import no_such.Cluster"),
        (LOCAL + "job = 2", "did you mean 'jobs'?"),
        (LOCAL + "jobs = 2", "workers, jobs"),
    ],
)
def test_bad_cluster_files(cli, text, message):
    done = cli("run", ising_workflow(100), "--cluster", write("cluster.toml", text))
    assert done.returncode == 2
    assert message in done.stderr
    assert not os.path.exists("study.zarr")


def test_shipped_cluster_files_can_be_read():
    assert len([read_cluster_file(path) for path in ROOT.glob("cluster/*.toml")]) == 6


@pytest.fixture
def remote():
    """Starts a user's own scheduler, and a worker that first runs some code."""
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            os.makedirs("node", exist_ok=True)
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *arguments, *local],
                cwd="node",
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(lambda: process.poll() is None and process.kill())
            return process

        def listening_at():
            with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
                return json.loads(Path("node/scheduler.json").read_text())["address"]

        def remote(code="pass"):
            scheduler = start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
            address = wait_for(listening_at)
            write("node/setup.py", code)
            start("worker", address, "--nthreads", "1", "--no-nanny", "--preload", "setup.py")
            return address, scheduler

        yield remote


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import sweep.version; sweep.version.__version__ = '0.0.1'", "another version of sweep"),
        ("import sys; sys.modules['sweep'] = None", "another version of sweep"),
        (
            "import sweep.store.folders as f\n"
            "f.Folder.__init__ = lambda self, *_, **__: vars(self).update(location='elsewhere')",
            "cannot see the store",
        ),
    ],
)
def test_unfit_workers_are_caught_before_they_compute(remote, cli, code, message):
    done = cli("run", ising_workflow(1000), "--scheduler", remote(code)[0])
    assert done.returncode == 1
    assert message in done.stderr
    assert sweeps_done("study.zarr") == 0
    assert not os.path.exists("node/elsewhere")


def test_a_worker_needs_no_copy_of_a_users_model(remote, run):
    os.mkdir("mine")
    write("mine/helper.py", "def kick(rng):\n    return rng.normal()\n")
    code = """import numpy as np, sweep, helper
def step(x, p, rng):
    x[0] = x[0] / 2 + helper.kick(rng)
model = sweep.Model(
    start=lambda *_: np.zeros(1), step=step, measure=lambda x, p: x[0], series=["x"]
)"""
    workflow = {"model": f"{write('mine/walk.py', code)}:model", "run": {"sweeps": 2000}}
    assert sweep.run(workflow, scheduler=remote()[0]).status == "ok"


def test_a_killed_scheduler_ends_the_run_and_the_next_completes(remote, client):
    address, scheduler = remote()
    path = ising_workflow(1e7, 32, 1, "measure_every = 100\ncheckpoint_seconds = 0.05")
    with running("run", path, "--scheduler", address) as process:
        wait_for(lambda: sweeps_done("study.zarr"))
        scheduler.kill()
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "scheduler was lost" in errors
    assert "Traceback" not in errors
    for store in "study.zarr", "calm.zarr":
        sweep.run(path, store, client)
    assert_same_study("study.zarr", "calm.zarr")


def test_a_script_needs_no_main_guard():
    code = """import sweep
print("once")
found = sweep.run({"model": "gaussian", "grid": {"step": 2}, "run": {"sweeps": 1e4}})
print(found.status.item())"""
    found = subprocess.check_output([sys.executable, write("script.py", code)], text=True)
    assert found.split() == ["once", "ok"]
