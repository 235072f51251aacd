"""One MPI allocation, on loopback."""

import os
import subprocess

import pytest

from tests.helpers import (
    ROOT,
    SWEEP,
    assert_same_study,
    command,
    ising_workflow,
    sweeps_done,
    write,
)
from tests.services.helpers import PATIENCE, wait_for

pytestmark = pytest.mark.services


@pytest.fixture(autouse=True)
def _on_loopback(monkeypatch):
    monkeypatch.setenv("HYDRA_IFACE", "lo")
    monkeypatch.setenv("UCX_TLS", "self,sm")
    write("mpi.toml", (ROOT / "cluster/mpi.toml").read_text() + 'interface = "lo"\n')


def test_mpiexec():
    arguments = [*SWEEP, "run", ising_workflow(1e5), "--cluster", "mpi.toml"]
    done = subprocess.run(["mpiexec", "-n", "4", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert sorted(os.listdir()) == ["mpi.toml", "study.toml", "study.zarr"]
    assert done.stdout == command("run", "study.toml", "--store", "local.zarr").stdout
    assert_same_study("study.zarr", "local.zarr")


def test_the_batch_script():
    script = ["sbatch", "--wait", "--ntasks=3", ROOT / "cluster/mpi.sbatch"]
    subprocess.run([*script, ising_workflow(1e5), "--cluster", "mpi.toml"], check=True)
    assert command("results", "study.zarr").returncode == 0


def test_too_few_ranks():
    done = command("run", ising_workflow(100), "--cluster", "mpi.toml")
    assert done.returncode == 2
    assert "at least 3 ranks" in done.stderr


def test_a_signal_to_all_ranks_stops_the_run_in_good_order():
    path = ising_workflow(1e11, more="measure_every = 1000\ncheckpoint_seconds = 2")
    arguments = ["mpiexec", "-n", "4", *SWEEP, "run", path, "--cluster", "mpi.toml"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: sweeps_done("study.zarr"))
        finally:
            process.terminate()
        errors = process.communicate(timeout=PATIENCE)[1]
    assert "run the same again" in errors
    assert "Traceback" not in errors
    assert not os.listdir("study.zarr/_sweep/claims")
