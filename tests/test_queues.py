"""Keeping jobs in a queue, against stand-ins for its commands."""

import contextlib
import os
import time
from pathlib import Path

import dask.config
import dask_jobqueue  # noqa: F401  # its default settings must be there before ours
import pytest

import sweep
from sweep import retrying
from sweep.execution import listings, queues
from sweep.execution.cluster_files import ClusterFile, cluster_pool
from sweep.execution.listings import LISTINGS
from tests.helpers import wait_for, write

LIMIT = "sbatch: error: QOSMaxSubmitJobPerUserLimit"
# A job is a file in queue/, which holds its state. A command fails if COMMAND.fault exists.
SLURM = {
    "sbatch": f"""[ "$(ls queue | wc -l)" -lt "$(cat limit)" ] || {{ echo {LIMIT} >&2; exit 1; }}
cp "$1" script; echo PD > new.$$; mv new.$$ queue/$$; echo "Submitted batch job $$" """,
    "squeue": 'for job in $(ls queue); do echo "$job,$(cat queue/$job)"; done',
    "scancel": 'rm -f "queue/$1"',
}


def fake(name, body):
    prelude = f"echo >> {name}.calls\n[ -e {name}.fault ] && . ./{name}.fault\n"
    Path(write(f"bin/{name}", f"#!/bin/sh\n{prelude}{body}\n")).chmod(0o755)


def calls(name):
    return len(Path(f"{name}.calls").read_text()) if os.path.exists(f"{name}.calls") else 0


def refuse(name, message):
    os.replace(write("fault", f"echo '{message}' >&2; exit 1"), f"{name}.fault")


def jobs():
    return set(os.listdir("queue"))


def set_state(job, state):
    os.replace(write("state", state), f"queue/{job}")


def after_more(name, count=3):
    before = calls(name)
    wait_for(lambda: calls(name) >= before + count)


@pytest.fixture(autouse=True)
def _a_quick_slurm(monkeypatch, tmp_path):
    os.mkdir("bin")
    os.mkdir("queue")
    write("limit", "99")
    for name, body in SLURM.items():
        fake(name, body)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    for name in "_TICK", "_GRACE", "_LISTING_INTERVAL":
        monkeypatch.setattr(queues, name, 0.02)
    monkeypatch.setattr(queues, "_FIRST_PAUSE", 1e-3)


@pytest.fixture
def announced(monkeypatch):
    reasons = []
    monkeypatch.setattr(retrying, "announce", lambda _, reason: reasons.append(reason))
    return reasons


@contextlib.contextmanager
def slurm(count, **options):
    options = {"cores": 1, "memory": "1 GB", "interface": "lo"} | options
    try:
        with cluster_pool(ClusterFile("dask_jobqueue.SLURMCluster", options, {"jobs": count})) as p:
            yield p
    finally:
        assert not list(Path().glob(".dask-jobqueue*"))
    assert not jobs()


def test_a_silent_queue_costs_no_job_its_place(monkeypatch, announced):
    with slurm(3) as pool:
        first = wait_for(lambda: len(jobs()) == 3 and jobs())
        refuse("squeue", "slurm_load_jobs error: Socket timed out on send/recv operation")
        after_more("squeue")
        with monkeypatch.context() as patch:
            patch.setattr(listings, "_SECONDS", 0.1)
            os.replace(write("fault", "exec sleep 60"), "squeue.fault")
            after_more("squeue")
            os.remove("squeue.fault")
        assert (jobs(), calls("scancel")) == (first, 0)
        set_state(ended := first.pop(), "CG")
        wait_for(lambda: len(jobs()) == 3 and ended not in jobs())
        assert jobs() > first
        pool.tend()
    assert sum("Socket timed out" in message for message in announced) == 1


def test_one_listing_serves_all_jobs(monkeypatch):
    monkeypatch.setattr(queues, "_LISTING_INTERVAL", 0.3)
    began = time.monotonic()
    with slurm(20):
        wait_for(lambda: len(jobs()) == 20)
        after_more("squeue", 2)
        assert calls("squeue") <= (time.monotonic() - began) / 0.3


def test_a_job_that_loses_its_workers_stays_while_the_queue_holds_it(monkeypatch):
    replacers, enter = [], queues.Replacer.__enter__
    monkeypatch.setattr(queues.Replacer, "__enter__", lambda x: replacers.append(x) or enter(x))
    with slurm(1, cores=2) as pool:
        (job,) = jobs()
        set_state(job, "R")
        workers = pool.client.cluster.scheduler_info["workers"]
        workers["address"] = {"name": "sweep-0-1"}
        wait_for(lambda: replacers[0]._jobs["sweep-0"].has_worked)
        del workers["address"]
        after_more("squeue")
        set_state(job, "PD")  # preempted, and back in the queue
        after_more("squeue")
        monkeypatch.setattr(queues, "_IDLE_LIMIT", 0)
        after_more("squeue")
        assert jobs() == {job}
        set_state(job, "R")  # but it never brings a worker
        wait_for(lambda: jobs() - {job})
        assert job not in jobs()


@pytest.mark.parametrize("limit", [0, 1])
def test_a_limit_on_submitted_jobs_is_waited_out(limit, announced):
    write("limit", str(limit))
    with slurm(2) as pool:
        after_more("sbatch")
        assert len(jobs()) == limit
        pool.tend()
        os.replace(write("raised", "9"), "limit")
        wait_for(lambda: len(jobs()) == 2)
    assert announced == [LIMIT]


def test_a_wrong_option_is_reported_at_once():
    refuse("sbatch", "sbatch: error: invalid partition specified: x")
    with pytest.raises(sweep.SweepError, match=r"cannot submit a job: .*partition"), slurm(5):
        pass
    assert calls("sbatch") == 1


def test_a_refusal_of_a_script_that_was_accepted_may_pass(monkeypatch):
    with slurm(1) as pool:
        refuse("sbatch", "sbatch: error: Required partition not available (inactive or drain)")
        set_state(*jobs(), "CG")
        after_more("sbatch")
        pool.tend()
        monkeypatch.setattr(retrying, "PATIENCE", 0)
        with pytest.raises(sweep.SweepError, match=r"cannot submit a job: .*drain"):
            wait_for(lambda: not pool.tend())


def test_jobs_that_never_bring_a_worker():
    fake("squeue", "true")
    with slurm(1) as pool, pytest.raises(sweep.SweepError, match="see the job logs"):
        wait_for(lambda: not pool.tend())


def test_the_sites_settings_are_kept(tmp_path):
    os.mkdir("shared")
    site = {
        "job-script-prologue": ["module load python"],
        "python": "/site/python",
        "worker-extra-args": ["--lifetime", "55m"],
        "scheduler-options": {"contact_address": "tls://127.0.0.1:1", "dashboard_address": ":8787"},
        "shared-temp-directory": str(tmp_path / "shared"),
        "cores": 4,
    }
    file = ClusterFile(
        "dask_jobqueue.SLURMCluster", {"memory": "1 GB", "interface": "lo"}, {"n": 7}
    )
    with (
        dask.config.set({f"jobqueue.slurm.{name}": value for name, value in site.items()}),
        cluster_pool(file) as pool,
    ):
        assert pool.tend() == 8
        assert [key.stat().st_mode & 0o777 for key in Path("shared").iterdir()] == [0o600] * 3
        assert pool.client.cluster.scheduler.http_server.address == "127.0.0.1"
    script = Path("script").read_text()
    for part in "module load python\n", "/site/python -m", "--lifetime 55m", "--nworkers 4":
        assert part in script
    assert "tls://127.0.0.1:1 " in script
    assert not os.listdir("shared")


PRINTED = {
    "pbs": """
server:
Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time
--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----
11.server       user     workq    dask-work*   4242   1  16   15gb 02:00 R 00:03
12.server       user     workq    dask-work*    --    1  16   15gb 02:00 Q   --
13.server       user     workq    dask-work*   4243   1  16   15gb 02:00 E 02:00""",
    "sge": """job-ID  prior   name       user  state submit/start at     queue     slots
---------------------------------------------------------------------------
     11 0.55500 dask-worke user  r     01/04/2027 10:00:00 all.q@n1      1
     12 0.00000 dask-worke user  qw    01/04/2027 10:00:00               1
     13 0.00000 dask-worke user  Eqw   01/04/2027 10:00:00               1""",
    "lsf": """JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME
11      user    RUN   normal     login       16*n1       dask-worker Jan  4 10:00
12      user    PEND  normal     login          -        dask-worker Jan  4 10:00""",
    "htcondor": "11.0 2\n12.0 1\n13.0 5",
}


@pytest.mark.parametrize("kind", PRINTED)
def test_the_listings_of_other_queues(kind):
    fake(LISTINGS[kind].command.split()[0], f"cat {write('printed', PRINTED[kind])}")
    found = {job.removesuffix(".0"): state for job, state in LISTINGS[kind].read().items()}
    assert found == {"11": "running", "12": "waiting"}
