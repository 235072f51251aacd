"""The driver as a job of a real Slurm, through cluster/driver.sbatch."""

import os
import re
from pathlib import Path

import pytest

from tests.helpers import ROOT
from tests.services.helpers import executable, output, slurm_jobs, small_queue, wait_for

pytestmark = [pytest.mark.services, pytest.mark.usefixtures("slurm")]


def submit(*options):
    script = [ROOT / "cluster/driver.sbatch", "study.toml", "--cluster", small_queue("slurm.toml")]
    return output("sbatch", "--parsable", *options, *script)


def field(job, name):
    return re.search(rf"\b{name}=(\S+)", output("scontrol", "show", "job", job))[1]


def wait_for_end(job):
    wait_for(lambda: not slurm_jobs("sweep-driver") and not slurm_jobs())
    assert not list(Path().glob(".*"))
    return field(job, "JobState"), int(field(job, "Restarts"))


def test_the_walltime_requeues_it_again_and_again(study):
    def limit(minutes):
        output("scontrol", "update", f"JobId={job}", f"TimeLimit={minutes}")

    job = submit()
    study.wait_for_progress()
    limit(3)  # the signal comes two minutes before the end, or a little sooner
    wait_for(lambda: int(field(job, "Restarts")) >= 2 or not slurm_jobs("sweep-driver"))
    limit(60)  # a slow machine needs more than a minute to start and finish
    study.release()
    state, restarts = wait_for_end(job)
    log = Path(f"sweep-{job}.log").read_text()
    assert state == "COMPLETED", log
    assert restarts >= 2, log
    assert "Stopped." in log
    assert "Traceback" not in log, log
    study.assert_as_if_undisturbed()


def test_scancel_ends_the_study(study):
    job = submit()
    study.wait_for_progress()
    output("scancel", job)
    assert wait_for_end(job) == ("CANCELLED", 0)


@pytest.mark.parametrize(
    ("statuses", "state"),
    [([137, 0], "COMPLETED"), ([75, 75, 75, 75], "FAILED"), ([1], "FAILED")],
)
def test_only_a_passing_fault_is_tried_again_and_not_for_ever(statuses, state, monkeypatch):
    """In the place of `sweep` stands a command that ends with each status in turn."""
    fake = f"statuses=({' '.join(map(str, statuses))}); exit ${{statuses[SLURM_RESTART_COUNT]}}"
    executable("sweep", fake)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    assert wait_for_end(submit()) == (state, len(statuses) - 1)
