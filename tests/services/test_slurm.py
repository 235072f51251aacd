"""Workers in a real one-node Slurm."""

import os
from pathlib import Path

import pytest

from tests.helpers import command
from tests.services.helpers import output, slurm_jobs, small_queue, wait_for

pytestmark = [pytest.mark.services, pytest.mark.usefixtures("slurm")]


# Dask gives up on a task whose workers have died four times.
@pytest.mark.parametrize(("cores", "cancelled"), [(1, 5), (2, 1)])
def test_chains_outlive_cancelled_jobs(study, cores, cancelled):
    file = small_queue("slurm.toml", cores=cores)
    with study.running("--cluster", file):
        for _ in range(cancelled):
            study.wait_for_progress()
            (job,) = study.wait_for(lambda: slurm_jobs(states="RUNNING"))
            keys = list(Path().glob(".dask-jobqueue*"))
            assert {key.stat().st_mode & 0o777 for key in keys} == {0o600}
            assert "tls://127.0.0.1" in output("scontrol", "write", "batch_script", job, "-")
            output("scancel", job)
            study.wait_for(lambda job=job: job not in slurm_jobs())
        study.finish()
    wait_for(lambda: not slurm_jobs())
    assert sorted(os.listdir()) == ["braked.py", "logs", "slurm.toml", "study.toml", "study.zarr"]
    study.assert_as_if_undisturbed()


def test_orphaned_workers_exit(study):
    with study.running("--cluster", small_queue("slurm.toml")) as process:
        study.wait_for_progress()
        assert slurm_jobs()
        process.kill()
    wait_for(lambda: not slurm_jobs())


def test_a_job_that_the_queue_refuses(study):
    file = small_queue("slurm.toml", {'# queue = "standard"': 'queue = "no-such-queue"'})
    done = command("run", "study.toml", "--cluster", file)
    assert done.returncode == 1
    assert "cannot submit a job" in done.stderr
    assert "partition" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(Path().glob(".dask-jobqueue*"))
