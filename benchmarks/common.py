"""Timers, scratch stores and tables for the benchmarks."""

import contextlib
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import llvmlite.binding
import numba
import pandas as pd
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

import sweep
from sweep.models.built_in import BUILT_IN
from sweep.models.bundle import Chain

BETA_C = {"square": math.log(1 + math.sqrt(2)) / 2, "cubic": 0.221654626}
ROOT = Path(__file__).parents[1]
SWEEP = [sys.executable, "-m", "sweep"]


def hardware():
    name = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    features = numba.config.CPU_FEATURES or llvmlite.binding.get_host_cpu_features().flatten()
    widest = next((x for x in ("avx512f", "avx2", "neon") if f"+{x}" in features), "no AVX2")
    return f"{name}, {widest}, {CPU_COUNT} cores, numba {numba.__version__}"


def show(title, rows):
    """Print rows (dicts, or a table) under a title."""
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format, na_rep="-")
    print(f"\n## {title}\n{hardware()}\n\n{table}", flush=True)


def race(runs, at_least=0.02, rounds=15, quantile=0.0):
    """For each name, the CPU seconds of each of the `count` things that its `run(count)` does.

    They take turns, so that a noisy machine treats all alike. By default the best round counts.
    """
    counts = {}
    for name, run in runs.items():
        run(count := 1)
        while (took := cpu_seconds(run, count)[0]) < at_least:
            count = int(count * min(8, 1.3 * at_least / max(took, 1e-6))) + 1
        counts[name] = count
    times = [{k: cpu_seconds(runs[k], n)[0] / n for k, n in counts.items()} for _ in range(rounds)]
    return pd.DataFrame(times).quantile(quantile).to_dict()


def cpu_seconds(function, *arguments):
    """The CPU seconds of a call, and what it returns."""
    began = time.process_time()
    result = function(*arguments)
    return time.process_time() - began, result


def wall_seconds(function, *arguments, **options):
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began


def sampler(model, **values):
    """The function that makes so many sweeps of a chain, and measures after each."""
    return Chain(BUILT_IN[model], values).sample


@contextlib.contextmanager
def scratch():
    """Work in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield Path(folder)


def run(model, grid, lengths, **where):
    """The results of a workflow, whose store is thrown away."""
    with scratch():
        return sweep.run({"model": model, "grid": grid, "run": lengths}, progress=False, **where)


@contextlib.contextmanager
def local_client():
    """Workers that serve many runs."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def write_workflow(path, **sections):
    """Save a workflow whose values are numbers, words, lists, or tables of those."""

    def value(x):
        if isinstance(x, dict):
            return "{ " + ", ".join(f"{k} = {value(v)}" for k, v in x.items()) + " }"
        return json.dumps(x)

    Path(path).write_text("".join(f"{name} = {value(x)}\n" for name, x in sections.items()))
    return str(path)


def command(*arguments, **options):
    """Run ``sweep``, and return the seconds that it took."""
    began = time.perf_counter()
    done = subprocess.run([*SWEEP, *map(str, arguments)], capture_output=True, **options)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr.decode())
    return time.perf_counter() - began


def near(beta, count):
    """Values of β that are the same for physics, but give independent chains."""
    return [round(beta, 7) + k * 1e-10 for k in range(count)]
