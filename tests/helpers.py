"""What several test files share."""

import contextlib
import math
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest
import xarray as xr

import sweep
from sweep.models.built_in import BUILT_IN
from sweep.models.bundle import Chain
from sweep.study.driver import Driver

ROOT = Path(__file__).parents[1]
BETA_C = math.log(1 + math.sqrt(2)) / 2
SWEEP = [sys.executable, "-m", "sweep"]

# Some 600 comparisons are made at this tolerance, so a sound sampler fails one in 1 run of 100.
SIGMAS = 4.5


# Results that are the mean of a series, each with the result that is the mean of its square.
SQUARES = {"abs_magnetization": "m2", "staggered_magnetization": "staggered_m2", "x": "x2"}
MOST_WIDENED = 1.5  # error over √(2τ · variance / n); each is uncertain by about 10%


def assert_agrees(found, ceiling=0.05, **expected):
    """An `ok` point whose results match the expected values within errors that mean something.

    No error may exceed `ceiling` times its expected value, or times 0.2 for a value nearer to 0.
    Where the results give a series' variance, its error must be what τ and the length imply.
    """
    assert found.status.item() == "ok", found.advice.item()
    for name, value in expected.items():
        error = found[f"{name}_err"].item()
        z = (found[name].item() - value) / error
        assert abs(z) < SIGMAS, f"{name} is {found[name].item()}, which is {z:.1f}σ from {value}"
        assert error < ceiling * max(abs(value), 0.2), f"the error of {name}, {error}, is too large"
    sweeps = (found.chains * (found.sweeps - found.discarded)).item()
    for name, variance in _variances(found).items():
        implied = math.sqrt(2 * found[f"{name}_tau"].item() * variance / sweeps)
        widened = found[f"{name}_err"].item() / implied
        assert not widened > MOST_WIDENED, f"the error of {name} is {widened:.1f} times too large"


def _variances(found):
    """The variance of single samples, for each result whose variance the others give."""
    variances = {
        name: (found[square] - found[name] ** 2).item()
        for name, square in SQUARES.items()
        if name in found and square in found
    }
    beta = np.asarray(found.coords.get("beta", found.attrs.get("beta", 0))).item()
    if beta and {"abs_magnetization", "susceptibility", "specific_heat"} <= set(found):
        # C = β² N var(e) and χ = β N var(|m|).
        ratio = (found.specific_heat / found.susceptibility).item() / beta
        variances["energy"] = ratio * variances["abs_magnetization"]
    return variances


def assert_same_study(store, expected):
    xr.testing.assert_identical(sweep.open_series(store), sweep.open_series(expected))
    xr.testing.assert_identical(sweep.open_results(store), sweep.open_results(expected))


@contextlib.contextmanager
def interrupted_after(jobs):
    """The run inside gets a Ctrl-C once so many jobs have advanced their chains."""
    advanced, calls = Driver._advanced, iter(range(jobs))

    def interrupted(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        advanced(*arguments)

    with mock.patch.object(Driver, "_advanced", interrupted), pytest.raises(KeyboardInterrupt):
        yield


def chain(model, seed=0, start="hot", **values):
    return Chain(BUILT_IN[model], values, seed, start)


def autoregressive(phi, shape, seed):
    """A stationary series of unit variance, with ρ(k) = φᵏ along the last axis."""
    from scipy.signal import lfilter

    noise = np.random.default_rng(seed).normal(size=shape)
    noise[..., 0] /= np.sqrt(1 - phi**2)
    return lfilter([np.sqrt(1 - phi**2)], [1, -phi], noise)


def write(path, text):
    Path(path).write_text(text, encoding="utf-8")
    return str(path)


def ising_workflow(sweeps, L=16, seeds=2, more="", path="study.toml"):
    grid = f"[grid]\nbeta = [0.3, 0.4]\nL = {L}\nseeds = {seeds}\n"
    return write(path, f'[model]\nname = "ising"\n{grid}[run]\nsweeps = {sweeps}\n{more}\n')


def command(*arguments, **options):
    """Run the command as a process of its own."""
    arguments = [*SWEEP, *map(str, arguments)]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=600, **options)


@contextlib.contextmanager
def running(*arguments, **options):
    """The command in the background. It is killed at the end, if it is still there."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([*SWEEP, *map(str, arguments)], **pipes, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def sweeps_done(store):
    try:
        return int(sweep.open_progress(store).done.sum())
    except sweep.InputError:
        return 0


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def modified(store, pattern="**/*"):
    """When each file was last written."""
    return {path: path.stat().st_mtime_ns for path in Path(store).glob(pattern) if path.is_file()}
