"""A study that lasts for as long as a test needs it to, and the files that we ship."""

import contextlib
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil

import sweep
from tests.helpers import ROOT, SWEEP, assert_same_study, command, write

PATIENCE = 400  # seconds, for any one event on a busy machine

MODEL = """
import os
import time

import numpy as np

import sweep


def step(x, p, rng):
    if os.path.exists({brake!r}):
        time.sleep(0.02)
    x[0] = 0.5 * x[0] + rng.normal()


model = sweep.Model(
    start=lambda p, start, rng: np.zeros(1), step=step, measure=lambda x, p: x[0], series=["x"]
)
"""
WORKFLOW = """
model = { name = "braked.py:model" }
grid = { seeds = 1 }
run = { sweeps = 1e5, checkpoint_seconds = 1 }
"""


def wait_for(condition):
    """Ask twice a second, which leaves the CPU to what we are waiting for."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.5)
    return value


def output(*arguments):
    return subprocess.check_output(list(map(str, arguments)), text=True, timeout=PATIENCE).strip()


def executable(path, script):
    Path(write(path, f"#!/bin/bash\n{script}\n")).chmod(0o755)


def kill_with_children(pid):
    parent = psutil.Process(pid)
    for process in parent, *parent.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def shipped(name, changes):
    """Copy a file of cluster/ into this folder, with the changes that a user would make."""
    text = (ROOT / "cluster" / name).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return write(name, text)


def small_queue(name, changes=(), jobs=1, cores=1):
    """A shipped file for a job queue, scaled down, and with its workers on loopback."""
    small = {
        "jobs = 4": f"jobs = {jobs}",
        "cores = 16": f"cores = {cores}",
        "16 GB": f"{2 * cores} GB",
        '# interface = "ib0"': 'interface = "lo"',
    }
    return shipped(name, small | dict(changes))


def slurm_jobs(name="dask-worker", states="PENDING,RUNNING,COMPLETING"):
    """The jobs that were submitted from this folder, since other tests share the queue."""
    listed = output("squeue", "--noheader", "--format=%i %Z", "--name", name, "--states", states)
    return [
        job for job, folder in map(str.split, listed.splitlines()) if Path(folder) == Path.cwd()
    ]


class BrakedStudy:
    """Two chains in "study.toml", which crawl until they are released, and then end in a second.

    So no machine is too fast for a test, and little CPU time is spent while it waits.
    """

    def __init__(self):
        self.store = "study.zarr"
        self._process = None
        self._brake = Path(write("brake", "")).absolute()
        write("braked.py", MODEL.format(brake=str(self._brake)))
        write("study.toml", WORKFLOW)

    @contextlib.contextmanager
    def running(self, *arguments, program=SWEEP):
        """`sweep run` in the background. It is killed at the end, if it is still there."""
        arguments = [*program, "run", "study.toml", "--store", self.store, *map(str, arguments)]
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as self._process:
            try:
                yield self._process
            finally:
                self._process.kill()

    def wait_for(self, condition):
        """Wait, but fail at once, and with its message, if the run has ended."""

        def holds():
            if self._process and self._process.poll() is not None:
                raise AssertionError(f"the run has ended: {self._process.communicate()[1]}")
            return condition()

        return wait_for(holds)

    def wait_for_progress(self, of=np.any):
        before = self._done()
        self.wait_for(lambda: of(self._done() > before))

    def release(self):
        self._brake.unlink()

    def finish(self):
        """Let the run end, which it must do without a complaint."""
        self.release()
        _, errors = self._process.communicate(timeout=PATIENCE)
        assert self._process.returncode == 0, errors
        assert "Traceback" not in errors, errors

    def assert_as_if_undisturbed(self):
        command("run", "study.toml", "--store", "calm.zarr", check=True)
        assert_same_study(self.store, "calm.zarr")

    def _done(self):
        try:
            return sweep.open_progress(self.store).done.values.ravel()
        except sweep.InputError:  # there is no store yet
            return np.zeros(2)
