"""Is work ever lost or changed? Fifty times `kill -9`, against a study that ran undisturbed."""

import collections
import contextlib
import random
import subprocess
import time

import psutil
import xarray as xr

import sweep
from benchmarks.common import SWEEP, command, scratch, show, write_workflow


def fraction_done(store):
    try:
        progress = sweep.open_progress(store)
    except sweep.InputError:
        return 0.0
    return float(progress.done.sum() / progress.asked.sum())


def kill_and_rerun(workflow, store, victims, seed):
    """Kill each of "worker", "client" or "all" at a random point of the study, and finish it.

    It yields each victim that was hit while the study was still running.
    """
    rng, process = random.Random(seed), None
    moments = sorted(rng.uniform(0, 0.7) for _ in victims)
    arguments = [*SWEEP, "run", workflow, "--store", store, "--workers", "2"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    try:
        for victim, moment in zip(victims, moments, strict=True):
            process = process or psutil.Popen(arguments, **quiet)
            while process.poll() is None and (
                fraction_done(store) <= moment or not process.children()
            ):
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 0.1))
            if process.poll() is not None:
                break
            workers = process.children()
            chosen = {"worker": workers[:1], "client": [process], "all": [process, *workers]}
            for target in chosen[victim]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    target.kill()
            if victim != "worker":
                process.wait()
                process = None
            yield victim
        if process and process.wait() != 0:
            raise RuntimeError("the run did not outlive its workers")
    finally:
        if process and process.poll() is None:
            process.kill()
    command("run", workflow, "--store", store)


def main():
    grid = {"beta": [0.3, 0.4, 0.42], "L": [24, 48]}
    lengths = {"sweeps": 3e7, "measure_every": 100, "checkpoint_seconds": 0.1}
    victims = random.Random(0).choices(["worker", "client", "all"], k=60)
    with scratch():
        path = write_workflow("study.toml", model={"name": "ising"}, grid=grid, run=lengths)
        command("run", path, "--store", "calm.zarr")
        hits = collections.Counter(kill_and_rerun(path, "rough.zarr", victims, 0))
        for read in sweep.open_series, sweep.open_results:
            xr.testing.assert_identical(read("rough.zarr"), read("calm.zarr"))
    show("Kills, after which the series and results were identical", [hits])


if __name__ == "__main__":
    main()
