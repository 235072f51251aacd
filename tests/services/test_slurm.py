"""A real one-node Slurm, on loopback."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import sweep
from tests.helpers import ROOT, assert_same_study, command, running, sweeps_done, wait_for, write

pytestmark = pytest.mark.services

ONE_CHAIN = """
model = { name = "ising", L = 32, beta = 0.4 }
grid = { seeds = 1, start = "cold" }
run = { sweeps = 2e8, measure_every = 1000, checkpoint_seconds = 0.3 }
"""


def slurm(*arguments):
    return subprocess.check_output(list(map(str, arguments)), text=True).strip()


def jobs(name="dask-worker", states="all"):
    options = ["--states", states] if states != "all" else []
    return slurm("squeue", "--noheader", "--format=%i", "--name", name, *options).split()


@pytest.fixture(autouse=True)
def _one_small_job():
    """The shipped file, scaled down."""
    text = (ROOT / "cluster/slurm.toml").read_text().replace("jobs = 4", "jobs = 1")
    text = text.replace("cores = 16", "cores = 1").replace("16 GB", "1 GB")
    write("slurm.toml", f'{text}interface = "lo"\ndeath_timeout = 10\n')
    write("study.toml", ONE_CHAIN)
    yield
    for name in "sweep-driver", "dask-worker":
        slurm("scancel", "--name", name)
    wait_for(lambda: not jobs() and not jobs("sweep-driver"))


def wait_for_progress():
    before = sweeps_done("study.zarr")
    wait_for(lambda: sweeps_done("study.zarr") > before)


def assert_as_if_undisturbed():
    command("run", "study.toml", "--store", "calm.zarr", check=True)
    assert_same_study("study.zarr", "calm.zarr")


@pytest.mark.parametrize("cores", [1, 2])
def test_a_chain_outlives_six_cancelled_jobs(cores):
    write("slurm.toml", Path("slurm.toml").read_text().replace("cores = 1", f"cores = {cores}"))
    with running("run", "study.toml", "--cluster", "slurm.toml") as process:
        for _ in range(6):
            wait_for_progress()
            (job,) = jobs(states="RUNNING")
            keys = list(Path().glob(".dask-jobqueue*"))
            assert keys
            assert {key.stat().st_mode & 0o777 for key in keys} == {0o600}
            assert "tls://127.0.0.1" in slurm("scontrol", "write", "batch_script", job, "-")
            slurm("scancel", job)
            wait_for(lambda job=job: job not in jobs())
        _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    assert "Traceback" not in errors
    wait_for(lambda: not jobs())
    assert sorted(os.listdir()) == ["logs", "slurm.toml", "study.toml", "study.zarr"]
    assert_as_if_undisturbed()


def test_the_driver_requeues_itself():
    script = ROOT / "cluster/driver.sbatch"
    driver = slurm("sbatch", "--parsable", script, "study.toml", "--cluster", "slurm.toml")
    wait_for_progress()
    slurm("scancel", "--batch", "--signal=USR1", driver)  # as Slurm does before the walltime
    wait_for(lambda: jobs("sweep-driver", "PENDING"))
    assert sweep.open_results("study.zarr").status == "incomplete"
    # Skip the two-minute wait. Slurm refuses a job that starts in the second in which it ended.
    slurm("scontrol", "update", f"JobId={driver}", "StartTime=now+3")
    wait_for(lambda: not jobs("sweep-driver") and not jobs(), 400)
    log = Path(f"sweep-{driver}.log").read_text()
    assert re.search(r"(?s)Stopped\..*CPU time.* ok\n", log), log
    assert_as_if_undisturbed()


def test_orphaned_workers_exit():
    with running("run", "study.toml", "--cluster", "slurm.toml") as process:
        wait_for_progress()
        assert jobs()
        process.kill()
    wait_for(lambda: not jobs(), 90)


def test_a_job_that_the_queue_refuses():
    write("slurm.toml", Path("slurm.toml").read_text() + 'queue = "no-such-queue"\n')
    done = command("run", "study.toml", "--cluster", "slurm.toml")
    assert done.returncode == 1
    assert "cannot submit a job" in done.stderr
    assert "partition" in done.stderr
    assert "Traceback" not in done.stderr
