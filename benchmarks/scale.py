"""Many chains, long chains, and what checkpoints and the scheduler cost.

Arguments choose tables, and a number of chains may follow, as in
``python -m benchmarks.scale tiny=20000 long``. The table ``million`` takes about 20 minutes and
15 GB of disk, so it is made only when it is named.
"""

import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil

from benchmarks.common import SWEEP, race, sampler, scratch, show, write_workflow
from sweep.store.claim import Claim
from sweep.study.advance import Advance, Course
from sweep.study.context import Context
from sweep.study.publisher import Publisher
from sweep.study.run import plan

WORKERS = 2


def watched(*arguments):
    """Run a program, and note its time, its own CPU time, and the peaks of memory."""
    began, cpu, client, worker = time.perf_counter(), 0, 0, 0
    process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            cpu, client = sum(process.cpu_times()[:2]), max(client, process.memory_info().rss)
            worker = max([worker, *(child.memory_info().rss for child in process.children())])
        except psutil.NoSuchProcess:
            pass
        time.sleep(0.1)
    assert process.returncode in (0, 3), arguments
    memory = {"client MB": client / 1e6, "worker MB": worker / 1e6}
    return {"seconds": time.perf_counter() - began, "client CPU": cpu, **memory}


def watched_run(model, grid, run):
    """Run an Ising workflow into "s.zarr"."""
    path = write_workflow("s.toml", model={"name": "ising", **model}, grid=grid, run=run)
    return watched(*SWEEP, "run", path, "--workers", str(WORKERS))


def run_tiny(chains, sizes=(8,)):
    grid = {"beta": {"start": 0.1, "stop": 0.3, "num": chains // 8 // len(sizes)}, "L": list(sizes)}
    return watched_run({}, grid, {"sweeps": 1000})


def tiny_row(chains):
    with scratch() as folder:
        found = run_tiny(chains)
        files = sum(path.is_file() for path in folder.rglob("*"))
    each = {"ms per chain and worker": 1e3 * WORKERS * found["seconds"] / chains}
    return {"chains": chains, **found, **each, "files per chain": files / chains}


def million_rows(chains):
    """Each step has a process of its own. It takes two axes, as one has at most 100,000 values."""
    opening = {
        "open_results": "sweep.open_results('s.zarr')",
        "open_series, and load a point": "sweep.open_series('s.zarr').E[-1, -1].load()",
        "open_progress": "sweep.open_progress('s.zarr')",
    }
    with scratch():
        yield {"step": "run", **run_tiny(chains, sizes=(6, 8))}
        yield {"step": "reduce", **watched(*SWEEP, "reduce", "s.zarr", "--workers", str(WORKERS))}
        for step, code in opening.items():
            yield {"step": step, **watched(sys.executable, "-c", f"import sweep; {code}")}


def realizations_row(count):
    """Sixteen temperatures, run twice so that every block has both its checkpoints."""
    model = {"L": 4, "lattice": "cubic", "disorder": "bimodal", "correlation_length": True}
    grid = {"T": {"start": 1.0, "stop": 1.75, "num": 16}, "realizations": count}
    with scratch() as folder:
        runs = [watched_run(model, grid, {"sweeps": n, "tempering": True}) for n in (1000, 2000)]
        sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    most = {name: max(run[name] for run in runs) for name in runs[0]}
    return {"realizations": count, **most, "GB": sum(sizes) / 1e9, "files": len(sizes)}


def long_row():
    with scratch():
        return watched_run({"L": 8, "beta": 0.4}, {"seeds": 1}, {"sweeps": 1e8})


def checkpoint_row(L):
    """What it takes to end a task and begin the next, against the default minute between them."""
    with scratch():
        made = plan({"model": {"name": "ising", "L": L, "beta": 0.44}, "run": {"sweeps": 1e8}})
        with Claim(made.files) as claim:
            store = Publisher(claim.files, None, made.manifest).store
            context = replace(Context.of(store, made.model), gate=claim.gate)
            course = Course(store.chains(store.manifest.point(()))[0], 10**8)
            job, times = Advance((course,), 1.0).run(context, time.monotonic() + 2), []
            for _ in range(5):
                began = time.perf_counter()
                job = job.run(
                    context, 0
                )  # past its deadline, it samples as long as it took to set up
                times.append(time.perf_counter() - began)
    return {"L": L, "ms": 1e3 * np.median(times), "% of a minute": np.median(times) / 0.6}


def scheduler_row():
    """The client and the scheduler share one process, whose CPU time grows with the tasks."""
    model, grid = {"L": 64, "beta": 0.3}, {"seeds": 1}
    pace = race({0: sampler("ising", **model)})[0]
    run = {"sweeps": round(15 / pace), "measure_every": 10_000}
    runs = {}
    for seconds in 60, 0.01:
        with scratch():
            runs[seconds] = watched_run(model, grid, run | {"checkpoint_seconds": seconds})
    per_task = (runs[0.01]["client CPU"] - runs[60]["client CPU"]) / (2 * 15 / 0.01)
    return {
        "ms of CPU per task": 1e3 * per_task,
        "workers fed with one-minute tasks": 60 / per_task,
    }


TABLES = {
    "tiny": lambda chains=100_000: show("Tiny chains: L = 8, 1,000 sweeps", [tiny_row(chains)]),
    "realizations": lambda count=100_000: show("A glass", [realizations_row(count)]),
    "long": lambda: show("Two chains of 10⁸ samples", [long_row()]),
    "checkpoint": lambda: show("One checkpoint", map(checkpoint_row, (16, 256, 4096))),
    "scheduler": lambda: show("The scheduler's load", [scheduler_row()]),
    "million": lambda chains=10**6: show(f"A store of {chains:,} chains", million_rows(chains)),
}


def main(chosen):
    for name, *chains in (argument.split("=") for argument in chosen):
        TABLES[name](*map(int, chains))


if __name__ == "__main__":
    main(sys.argv[1:] or [name for name in TABLES if name != "million"])
