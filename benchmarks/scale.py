"""Many chains, long chains, and what checkpoints and the scheduler cost."""

import subprocess
import time

import numpy as np
import psutil

from benchmarks.common import SWEEP, race, sampler, scratch, show, write_workflow
from sweep.study.advance import Advance
from sweep.study.context import Context
from sweep.study.run import plan

WORKERS = 2


def watched(model, grid, run):
    """Run a workflow, and note its time, the client's CPU time, and the peaks of memory."""
    with scratch() as folder:
        path = write_workflow("s.toml", model={"name": "ising", **model}, grid=grid, run=run)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        began, client, worker = time.perf_counter(), 0, 0
        process = psutil.Popen([*SWEEP, "run", path, "--workers", str(WORKERS)], **quiet)
        while process.poll() is None:
            try:
                cpu, client = sum(process.cpu_times()[:2]), max(client, process.memory_info().rss)
                worker = max([worker, *(child.memory_info().rss for child in process.children())])
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.1)
        seconds = time.perf_counter() - began
        assert process.returncode in (0, 3)
        files = sum(path.is_file() for path in folder.rglob("*"))
    memory = {"client MB": client / 1e6, "worker MB": worker / 1e6}
    return {"seconds": seconds, "client CPU": cpu, **memory, "files": files}


def many_chains_row(chains):
    grid = {"beta": {"start": 0.1, "stop": 0.3, "num": chains // 8}}
    found = watched({"L": 8}, grid, {"sweeps": 1000})
    each = {"ms per chain and worker": 1e3 * WORKERS * found["seconds"] / chains}
    return {"chains": chains, **found, **each, "files per chain": found["files"] / chains}


def checkpoint_row(L):
    """What it takes to end a task and begin the next, against the default minute between them."""
    with scratch():
        model = {"name": "ising", "L": L, "beta": 0.44}
        made = plan({"model": model, "run": {"sweeps": 1e8}})
        context = Context.of(made.store, made.model)
        name = made.store.manifest.chain(made.store.manifest.point(()), (0, 0))
        job, times = Advance(name, 10**8, 1.0).run(context, time.monotonic() + 2), []
        for _ in range(5):
            began = time.perf_counter()
            job = job.run(context, 0)  # a deadline in the past leaves time for one sample
            times.append(time.perf_counter() - began)
    return {"L": L, "ms": 1e3 * np.median(times), "% of a minute": np.median(times) / 0.6}


def scheduler_row():
    """The client and the scheduler share one process, whose CPU time grows with the tasks."""
    model, grid = {"L": 64, "beta": 0.3}, {"seeds": 1}
    pace = race({0: sampler("ising", **model)})[0]
    run = {"sweeps": round(15 / pace), "measure_every": 10_000}
    few, many = (watched(model, grid, run | {"checkpoint_seconds": s}) for s in (60, 0.01))
    per_task = (many["client CPU"] - few["client CPU"]) / (2 * 15 / 0.01)
    return {
        "ms of CPU per task": 1e3 * per_task,
        "workers fed with one-minute tasks": 60 / per_task,
    }


def main():
    show("Tiny chains: L = 8, 1,000 sweeps", map(many_chains_row, (10_000, 100_000)))
    show(
        "Two chains of 10⁸ samples", [watched({"L": 8, "beta": 0.4}, {"seeds": 1}, {"sweeps": 1e8})]
    )
    show("One checkpoint", map(checkpoint_row, (16, 256, 4096)))
    show("The scheduler's load", [scheduler_row()])


if __name__ == "__main__":
    main()
