"""Is work ever lost or changed? 300 times `kill -9`, against studies that ran undisturbed.

An argument gives another number of kills.
"""

import collections
import contextlib
import random
import shutil
import subprocess
import sys
import time

import psutil
import xarray as xr

import sweep
from benchmarks.common import SWEEP, command, scratch, show, write_workflow
from sweep.store.store import Store

VICTIMS = {"worker": 8, "client": 1, "all": 1}  # weights: a new client costs three processes
KILLS_PER_RUN = 25
# Each takes a few CPU seconds. The long chains have full chunks of samples, and many checkpoints.
STUDIES = {
    "long Ising chains, with snapshots": (
        {"name": "ising"},
        {"beta": [0.3, 0.4], "L": [24, 48], "seeds": 2},
        {"sweeps": 6e6, "measure_every": 40, "snapshot_every": 5000},
    ),
    "tiny Ising chains, several to a job": (
        {"name": "ising", "L": 8},
        {"beta": {"start": 0.1, "stop": 0.3, "num": 100}},
        {"sweeps": 2e5, "measure_every": 10},
    ),
    "XY in lanes, with snapshots": (
        {"name": "xy", "L": 8},
        {"beta": [0.5, 0.6, 0.7, 0.8], "seeds": 3},
        {"sweeps": 2e6, "measure_every": 25, "snapshot_every": 5000},
    ),
    "XY in lanes, with correlations": (
        {"name": "xy", "L": 8, "correlation_function": True},
        {"beta": [0.5, 0.6, 0.7, 0.8], "seeds": 3},
        {"sweeps": 5e5, "measure_every": 200},
    ),
}


def fraction_done(location):
    """What `open_progress` would give, at a small part of its cost."""
    try:
        store = Store.open(location)
    except sweep.InputError:
        return 0.0
    checkpoints, requested = store.checkpoints().survey(), store.manifest.requested
    chains = (name for key in requested for name in store.chains(store.manifest.point(key)))
    asked = sum(sum(request.lengths.values()) for request in requested.values())
    return sum(map(checkpoints.length, chains)) / asked


def kill_and_rerun(workflow, store, victims, seed):
    """Kill each of "worker", "client" or "all" at a random point of the study, and finish it.

    It yields each victim that was hit while the study was still running. A kill waits for new
    progress and takes the oldest worker, so that it hits one at work and not one that is starting.
    """
    rng, process, done = random.Random(seed), None, 0.0
    moments = sorted(rng.uniform(0, 0.7) for _ in victims)
    arguments = [*SWEEP, "run", workflow, "--store", store, "--workers", "2"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    try:
        for victim, moment in zip(victims, moments, strict=True):
            process = process or psutil.Popen(arguments, **quiet)
            while process.poll() is None and (
                fraction_done(store) <= max(moment, done) or not process.children()
            ):
                time.sleep(0.05)
            time.sleep(rng.uniform(0, 0.1))
            if process.poll() is not None:
                break
            workers = sorted(process.children(), key=lambda worker: worker.pid)
            chosen = {"worker": workers[:1], "client": [process], "all": [process, *workers]}
            for target in chosen[victim]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    target.kill()
            if victim != "worker":
                process.wait()
                process = None
            before, done = done, fraction_done(store)
            assert done >= before, "a kill has undone stored work"
            yield victim
        if process and process.wait() != 0:
            raise RuntimeError("the run did not outlive its workers")
    finally:
        if process and process.poll() is None:
            process.kill()
    if not process:
        command("run", workflow, "--store", store)


def contents(store, model, run):
    """All that a store gives back."""
    yield from (sweep.open_series(store), sweep.open_results(store, provisional=True))
    yield xr.open_zarr(store, group="series", consolidated=False)
    if "correlation_function" in model:
        yield sweep.open_arrays(store, provisional=True)
    for L in Store.open(store).manifest.axes.get("L", [model.get("L")]):
        yield sweep.open_configurations(store, L=L)
        if "snapshot_every" in run:
            yield sweep.open_configurations(store, snapshots=True, L=L)


def survived(kills, model, grid, run):
    """Disturb one run of a study after another, until so many kills have hit."""
    hits, runs = collections.Counter(), 0
    with scratch():
        run = run | {"checkpoint_seconds": 0.2}
        path = write_workflow("study.toml", model=model, grid=grid, run=run)
        command("run", path, "--store", "calm.zarr")
        while hits.total() < kills:
            count = min(kills - hits.total(), KILLS_PER_RUN)
            victims = random.Random(runs).choices(list(VICTIMS), VICTIMS.values(), k=count)
            hits.update(kill_and_rerun(path, "rough.zarr", victims, runs))
            stores = (contents(store, model, run) for store in ("rough.zarr", "calm.zarr"))
            for rough, calm in zip(*stores, strict=True):
                xr.testing.assert_identical(rough, calm)
            shutil.rmtree("rough.zarr")
            runs += 1
    return {"runs": runs, **{victim: hits[victim] for victim in VICTIMS}}


def main(kills=300):
    each = -(-kills // len(STUDIES))
    rows = [{"study": name, **survived(each, *study)} for name, study in STUDIES.items()]
    show("Kills, after which all samples, configurations and results were identical", rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
