"""Real processes that are killed, interrupted or out of space: the next run completes."""

import errno
import signal
import subprocess
import sys

import pytest

import sweep
from benchmarks.faults import kill_and_rerun
from sweep.errors import UnwritableError
from sweep.store.folders import Folder
from tests.helpers import (
    are_gone,
    assert_same_study,
    command,
    ising_workflow,
    running,
    sweeps_done,
    wait_for,
)

ENDLESS = {
    "sweeps": 1e11,
    "L": 32,
    "seeds": 1,
    "more": "measure_every = 1000\ncheckpoint_seconds = 0.2",
}


def test_killed_workers_and_clients(client):
    path = ising_workflow(1.5e7, 32, more="measure_every = 100\ncheckpoint_seconds = 0.05")
    sweep.run(path, "calm.zarr", client, progress=False)
    victims = list(kill_and_rerun(path, "study.zarr", ["worker", "client", "all", "worker"], 0))
    assert len(victims) == 4
    assert_same_study("study.zarr", "calm.zarr")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_loses_nothing(number):
    with running("run", ising_workflow(**ENDLESS), "--workers", 2) as process:
        done = wait_for(lambda: sweeps_done("study.zarr"))
        workers = process.children(recursive=True)
        process.send_signal(number)
        _, errors = process.communicate(timeout=30)
    wait_for(lambda: are_gone(workers), 10)
    assert len(workers) == 2
    assert sweeps_done("study.zarr") >= done
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert "run the same again" in errors
        assert "Traceback" not in errors


def test_a_running_study_can_be_watched_but_not_entered(cli):
    workflow = {"model": "ising", "grid": {"beta": 0.1, "L": 32}}
    sweep.run(workflow | {"run": {"sweeps": 1e6, "measure_every": 1000}}, "study.zarr", workers=1)
    with running("run", path := ising_workflow(**ENDLESS), "--workers", 1) as process:
        wait_for(lambda: sweeps_done("study.zarr") > 1e7)
        second, status = command("run", path), cli("status", "study.zarr")
        plain, provisional = (sweep.open_results("study.zarr", flag) for flag in (False, True))
    assert second.returncode == 1
    assert f"is busy: process {process.pid}" in second.stderr
    assert "of 200,000,000,000" in status.stdout
    assert (
        f"1 of 3 points are finished. The store is claimed by process {process.pid}"
        in status.stderr
    )
    assert list(plain.status.values.flat) == ["ok", "incomplete", "incomplete"]
    assert plain.energy.count() == 1
    assert provisional.energy.count() > 1


@pytest.mark.parametrize("writes", [0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89])
def test_the_disk_fills_in_the_middle_of_extending(run, made_once, monkeypatch, writes):
    grid, put, left = (
        {"beta": [0.3, 0.4], "L": [4, 6], "seeds": 1},
        Folder.put,
        iter(range(writes)),
    )

    def put_until_full(self, *arguments, **options):
        if next(left, None) is None:
            raise UnwritableError(errno.ENOSPC, "No space left on device", self.location)
        put(self, *arguments, **options)

    first = run("ising", {"beta": 0.4, "L": 4, "seeds": 1}, "s.zarr", sweeps=10_000)
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "put", put_until_full)
        with pytest.raises(sweep.SweepError, match="No space left"):
            run("ising", grid, "s.zarr", sweeps=20_000)
    kept = sweep.open_series("s.zarr").E.sel(first.indexes)[..., :10_000]
    assert kept.notnull().all()
    run("ising", grid, "s.zarr", sweeps=20_000)
    made_once(lambda store: run("ising", grid, store, sweeps=20_000), "calm.zarr")
    assert_same_study("s.zarr", "calm.zarr")


def test_a_signal_that_lands_in_a_finaliser_still_stops_the_command():
    code = """import signal, time
del signal.SIGALRM, signal.alarm  # as on Windows
from sweep.cli.signals import Signals
class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
signals = Signals()
try:
    Garbage()
    while True:
        time.sleep(0.05)
finally:
    signals.exit_if_received()"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=100)
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, b"")
