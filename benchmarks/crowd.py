"""What many workers cost the one driver that they connect to.

``python -m benchmarks.crowd 1000`` runs a study on so many real Dask workers, over TLS, with the
driver under a soft limit of 1,024 open files. To fit on a small machine, the workers share a few
processes, in each of which they take turns on one thread.
"""

import asyncio
import functools
import logging
import os
import resource
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.config
import distributed
import psutil
from dask_jobqueue.core import Job, JobQueueCluster

from benchmarks.common import ROOT, SWEEP, scratch, show, write_workflow
from sweep.execution.pool import NO_DASHBOARD, QUIET

PROCESSES = 4
CHAINS_PER_WORKER = 4
QUIET_SECONDS = 15  # several heartbeats, which are 6 s apart at 1,000 workers
PATIENCE = 600  # seconds


class CrowdJob(Job):
    """A job without a queue: one process of this machine, which runs `serve`."""

    config_name = "local"
    cancel_command = "kill"

    def __init__(self, *arguments, **options):  # it is abstract
        super().__init__(*arguments, **options)

    async def _submit_job(self, _):
        arguments = [*shlex.split(self._command_template), "--nworkers", str(self.worker_processes)]
        return str(subprocess.Popen(arguments, start_new_session=True).pid)

    def job_script(self):
        return ""


class Crowd(JobQueueCluster):
    job_cls = CrowdJob


class Tally(distributed.WorkerPlugin):
    """Notes the worker's name for each task that it finishes."""

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **_):
        if (start, finish) == ("executing", "memory"):
            note("tasks", self.worker.name)


def note(file, name):
    with open(file, "a") as opened:
        print(name, file=opened)


def noted(file):
    return Path(file).read_text().split() if Path(file).exists() else []


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)


async def serve(address, *arguments):
    """Be the workers of one job. They compute nothing until the file "go" is there."""

    def option(name):
        return arguments[arguments.index(f"--{name}") + 1]

    dask.config.set(QUIET)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    keys = {f"tls_worker_{part}": option(f"tls-{part}") for part in ("cert", "key")}
    security = distributed.Security(tls_ca_file=option("tls-ca-file"), **keys)
    thread = ThreadPoolExecutor(1)
    thread.submit(wait_for, Path("go").exists)
    options = {"host": "127.0.0.1", "nthreads": 1, "memory_limit": 0, "executor": thread}
    options |= {"security": security, "dashboard_address": NO_DASHBOARD, "local_directory": "."}
    workers = []
    for number in range(int(option("nworkers"))):
        name = f"{option('name')}-{number}"
        workers.append(await distributed.Worker(address, name=name, plugins=(Tally(),), **options))
        note("connected", name)
    await workers[0].finished()
    os._exit(0)


def measure(workers, open_files=1024, quiet_seconds=QUIET_SECONDS):
    """Run "study.toml" into "study.zarr", and return what it cost the driver."""
    grid = {
        "beta": {"start": 0.2, "stop": 0.3, "num": workers * CHAINS_PER_WORKER // 2},
        "seeds": 1,
    }
    lengths = {"sweeps": 4e4, "measure_every": 40, "checkpoint_seconds": 0.01}
    write_workflow("study.toml", model={"name": "ising", "L": 64}, grid=grid, run=lengths)
    options = {"cores": workers // PROCESSES, "memory": "1 TB", "interface": "lo"}
    options["shebang"] = "none"  # the configuration "local" lacks it
    options["worker_command"] = __spec__.name
    cluster = {"class": f"{__spec__.name}.Crowd", "jobs": PROCESSES, "options": options}
    write_workflow("crowd.toml", **cluster)

    limits = open_files, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with psutil.Popen(
        [*SWEEP, "run", "study.toml", "--cluster", "crowd.toml"],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.DEVNULL,
        preexec_fn=functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, limits),
    ) as driver:
        try:
            found = watch(driver, workers, quiet_seconds)
            assert driver.wait(PATIENCE) in (0, 3)
        finally:
            if driver.poll() is None:
                driver.terminate()
    return found


def watch(driver, workers, quiet_seconds):
    """First the workers only send their heartbeats. Then they get through the study."""
    peaks = {"open files": 0, "MB": 0}

    def look():
        """The driver's CPU time, and the tasks done so far."""
        peaks["open files"] = max(peaks["open files"], driver.num_fds())
        peaks["MB"] = max(peaks["MB"], driver.memory_info().rss / 1e6)
        return sum(driver.cpu_times()[:2]), len(noted("tasks"))

    wait_for(lambda: len(noted("connected")) >= workers or driver.poll() is not None)
    assert driver.poll() is None, "the driver has ended"
    connected, _ = look()
    time.sleep(quiet_seconds)
    waited, _ = last = look()
    idle = (waited - connected) / quiet_seconds
    Path("go").touch()
    while driver.status() != psutil.STATUS_ZOMBIE:
        last = look()
        time.sleep(0.5)
    cpu, tasks = last
    return {
        "workers": len(noted("connected")),
        "that ran a task": len(set(noted("tasks"))),
        **peaks,
        "tasks": tasks,
        "ms of CPU per task": 1e3 * (cpu - waited) / tasks,
        "% of a core while waiting": 100 * idle,
    }


if __name__ == "__main__":
    if "--name" in sys.argv:
        asyncio.run(serve(*sys.argv[1:]))
    with scratch():
        show("A crowd of workers", [measure(int(sys.argv[1]) if sys.argv[1:] else 1000)])
