"""Workers in a real one-node Grid Engine."""

import os
from xml.etree import ElementTree

import pytest

from tests.helpers import command
from tests.services.helpers import output, small_queue, wait_for

pytestmark = pytest.mark.services


def jobs():
    """The slots of each job in the queue."""
    listed = ElementTree.fromstring(output("qstat", "-xml")).iter("job_list")
    return {job.findtext("JB_job_number"): int(job.findtext("slots")) for job in listed}


def test_a_job_waits_its_turn_and_is_replaced_when_deleted(study):
    file = small_queue("sge.toml", {"smp 16": "smp 2"}, cores=2)
    output("qmod", "-d", "all.q")
    with study.running("--cluster", file):
        try:
            (job,) = study.wait_for(jobs)
        finally:
            output("qmod", "-e", "all.q")
        study.wait_for_progress()
        assert jobs() == {job: 2}
        output("qdel", job)
        study.wait_for(lambda: jobs() and job not in jobs())
        study.finish()
    wait_for(lambda: not jobs())
    assert sorted(os.listdir()) == ["braked.py", "logs", "sge.toml", "study.toml", "study.zarr"]
    study.assert_as_if_undisturbed()


def test_a_job_that_the_queue_refuses(study):
    done = command(
        "run", "study.toml", "--cluster", small_queue("sge.toml", {"smp 16": "absent 1"})
    )
    assert done.returncode == 1
    assert "cannot submit a job" in done.stderr
    assert "parallel environment" in done.stderr
    assert "Traceback" not in done.stderr
