"""Faults of a file system, injected: those that pass change nothing, and the others are named."""

import builtins
import errno
import itertools
import json
import os
import random
import shutil
import socket
import time
from pathlib import Path

import pytest

import sweep
from sweep import retrying
from sweep.errors import ExpelledError, UnavailableError
from sweep.store import claim, folders
from sweep.store.claim import Claim
from sweep.store.files import files_at
from sweep.study.driver import Driver
from tests.helpers import assert_same_study, modified, write
from tests.test_reweighting_checks import oscillators

GRID = {"beta": [0.3, 0.4], "L": 4, "seeds": 1}


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_PAUSE", 1e-4)


@pytest.fixture
def inject(monkeypatch):
    """Calls `fault(name, path)` before each of the system calls on the store s.zarr."""

    def inject(fault):
        def faulty(name, real):
            def call(path, *arguments, **options):
                if "s.zarr" in str(path):
                    fault(name, str(path))
                return real(path, *arguments, **options)

            return call

        class System:
            def __getattr__(self, name):
                calls = "open", "stat", "scandir", "replace", "rename", "unlink", "makedirs"
                return faulty(name, getattr(os, name)) if name in calls else getattr(os, name)

        monkeypatch.setattr(folders, "os", System())
        monkeypatch.setattr(folders, "open", faulty("file", builtins.open), raising=False)

    return inject


def fail(number):
    raise OSError(number, os.strerror(number))


def test_a_study_on_a_failing_file_system(run, inject):
    chance, failed = random.Random(0), set()

    def flaky(name, _):
        if chance.random() < 0.15:
            failed.add(name)
            fail(chance.choice([errno.ESTALE, errno.EIO, errno.ESHUTDOWN]))

    inject(flaky)
    for store, sweeps in itertools.product(["s.zarr", "calm.zarr"], [1000, 2000]):
        run("ising", GRID, store, sweeps=sweeps)
    assert_same_study("s.zarr", "calm.zarr")
    assert failed >= {"open", "file", "stat", "scandir", "replace"}
    assert not [*Path("s.zarr").rglob(".writing*"), *Path("s.zarr/_sweep/tmp").iterdir()]


@pytest.mark.parametrize("number", [errno.EACCES, errno.EDQUOT, errno.EROFS])
def test_a_lasting_fault_of_a_worker_ends_the_run_at_once(run, inject, number):
    def refuse(name, path):
        if name == "file" and "/checkpoints/" in path:
            fail(number)

    inject(refuse)
    with pytest.raises(sweep.SweepError, match=f"^cannot write to .*: {os.strerror(number)}$"):
        run("ising", GRID, "s.zarr", sweeps=1000)


def test_a_job_is_moved_when_its_worker_gives_up(run, inject, monkeypatch):
    def stale(name, path):
        if name == "scandir" and "/checkpoints/" in path and next(faults, 0):
            fail(errno.ESTALE)

    faults = iter([1, 1])  # the first attempt, and the only further one
    monkeypatch.setattr(retrying, "PATIENCE", 0)
    inject(stale)
    assert run("ising", GRID, "s.zarr", sweeps=1000).sweeps.min() == 1000
    assert next(faults, None) is None
    faults = itertools.repeat(1)
    with pytest.raises(UnavailableError, match="Stale file handle; gave up"):
        run("ising", GRID, "s.zarr", sweeps=2000)


def test_an_outage_is_announced_and_has_its_own_exit_status(cli, inject, monkeypatch, overhear):
    _, records = overhear("sweep")
    monkeypatch.setattr(retrying, "PATIENCE", 0)
    inject(lambda *_: fail(errno.EIO))
    done = cli("status", "s.zarr")
    assert done.returncode == 75
    assert "s.zarr: Input/output error; gave up" in done.stderr

    monkeypatch.setattr(retrying, "PATIENCE", 600)
    faults = iter([1] * 10)
    inject(lambda *_: next(faults, 0) and fail(errno.EIO))
    assert files_at("s.zarr").get("zarr.json") is None
    (record,) = records
    assert record.getMessage() == f"Waiting for {os.path.abspath('s.zarr')}: Input/output error"


def test_one_slow_failure_is_announced_at_once(inject, monkeypatch, overhear):
    _, records = overhear("sweep")
    monkeypatch.setattr(retrying, "_QUIET_SECONDS", 0.01)
    faults = iter([1])
    inject(lambda *_: next(faults, 0) and (time.sleep(0.02), fail(errno.ETIMEDOUT)))
    assert files_at("s.zarr").get("zarr.json") is None
    assert ["timed out" in record.getMessage() for record in records] == [True]


def test_the_driver_says_once_what_workers_are_waiting_for(run, inject, overhear):
    def stale(name, path):
        if name == "file" and "/checkpoints/" in path and next(faults):
            fail(errno.ESTALE)

    faults = itertools.cycle([1] * 8 + [0])  # each point's checkpoint meets an outage
    inject(stale)
    _, records = overhear("sweep")
    run("ising", GRID, "s.zarr", sweeps=1000)
    messages = [record.getMessage() for record in records]
    own = f"Waiting for {os.path.abspath('s.zarr')}: Stale file handle"
    assert messages.count(own) > 1
    assert messages.count(f"A worker on {socket.gethostname()} says: {own}") == 1


def test_the_child_that_runs_a_users_model_is_heard_too(run, overhear):
    def advance(state, p, rng, every, out):
        retrying.announce("the store", "it is away")
        out.H[:] = rng.normal(size=len(out.H))

    _, records = overhear("sweep")
    run(oscillators(advance=advance), {"beta": 1, "seeds": 1}, sweeps=100)
    said = f"A worker on {socket.gethostname()} says: Waiting for the store: it is away"
    assert said in [record.getMessage() for record in records]


@pytest.mark.timeout(100)
def test_ctrl_c_does_not_wait_for_an_outage_to_end(inject, monkeypatch):
    def interrupt_during_an_outage():
        with Claim(files_at("s.zarr")):
            inject(lambda *_: fail(errno.EIO))
            raise KeyboardInterrupt

    monkeypatch.setattr(retrying, "BRIEF_PATIENCE", 0)
    with pytest.raises(KeyboardInterrupt):
        interrupt_during_an_outage()


def test_a_rename_that_succeeds_but_says_otherwise(monkeypatch):
    def sent_twice(source, target):
        monkeypatch.setattr(os, "replace", real)
        real(source, target)
        real(source, target)

    files, real = files_at("s.zarr").through("run"), os.replace
    files.open_gate("run")
    monkeypatch.setattr(os, "replace", sent_twice)
    files.put("key", b"content")
    assert files.get("key") == b"content"


def test_renames_stay_in_one_folder(run, monkeypatch):
    def noting(source, target):
        renames.append((Path(source).parent, Path(target).parent))
        real(source, target)

    renames, real = [], os.replace
    for name in "replace", "rename":
        monkeypatch.setattr(os, name, noting)
    run("ising", GRID, "s.zarr", sweeps=1000)
    assert len(renames) > 10
    assert all(source == target for source, target in renames)


@pytest.mark.parametrize("ending", ["deleted", "taken over"])
@pytest.mark.parametrize("asleep_before", ["open", "file", "stat", "replace"])
def test_a_writer_that_sleeps_through_the_end_of_its_run(inject, ending, asleep_before):
    def sleep(name, _):
        if name == asleep_before and next(once, 0):
            if ending == "deleted":
                shutil.rmtree("s.zarr")
            new.open_gate("new")
            new.close_gate("old")
            new.put("a/key", b"new")

    old, new = (files_at("s.zarr").through(gate) for gate in ("old", "new"))
    old.open_gate("old")
    old.put("a/key", b"first")
    once = iter([1])
    inject(sleep)
    with pytest.raises(ExpelledError):
        old.put("a/key", b"late")
    assert new.get("a/key") == b"new"
    assert os.listdir("s.zarr/a") == ["key"]


def test_the_next_run_removes_what_a_killed_writer_left(monkeypatch):
    files = files_at("s.zarr").through("dead")
    files.open_gate("dead")
    with monkeypatch.context() as killed:
        killed.setattr(os, "replace", lambda *_: None)
        files.put("a/key", b"half")
    Path("s.zarr/_sweep/tmp/dead/garbled").write_bytes(b"\0\xff")
    assert len(os.listdir("s.zarr/a")) == 1
    assert files.names("a") == list(files.walk("a")) == []
    with Claim(files):
        assert not os.listdir("s.zarr/a")


def test_a_clone_of_this_machine_is_another_machine():
    with Claim(files := files_at("s.zarr")) as held:
        ours = json.loads(files.get(held.key))
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    dead = json.dumps(ours | {"pid": 2**22 + 1})
    write("s.zarr/_sweep/claims/0", dead)
    assert not claim.holders(files)
    write("s.zarr/_sweep/claims/0", dead.replace(boot, "another boot"))
    assert claim.holders(files)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("taken over", r"another run has taken over .*s.zarr \(process 7 on there\)"),
        ("finished", r"another run has taken over .*s.zarr \(it has ended since\)"),
        ("deleted", "s.zarr was moved or deleted during the run"),
    ],
)
def test_a_run_that_loses_its_store(run, monkeypatch, event, message):
    def lose_the_store(driver):
        files = driver.store.files
        files.close_gate(files.gate)
        if event == "taken over":
            write("s.zarr/_sweep/claims/0", json.dumps({"machine": ["there"], "pid": 7}))
        if event == "deleted":
            shutil.rmtree("s.zarr")
        before.update(modified("s.zarr"))
        real(driver)

    before, real = {}, Driver.run
    monkeypatch.setattr(Driver, "run", lose_the_store)
    with pytest.raises(sweep.SweepError, match=message) as raised:
        run("ising", GRID, "s.zarr", sweeps=1000)
    assert type(raised.value) is sweep.SweepError  # exit status 1, so that nothing requeues it
    assert modified("s.zarr") == before
