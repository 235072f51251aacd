"""A crash, a hang or a print in a user's code stays where it happens."""

import json
import os
import signal
import sys
import time
import types
from pathlib import Path

import numpy as np
import pytest

import sweep
from sweep.execution import sandbox
from sweep.study import costs, stalls, trials
from tests.helpers import command, write
from tests.test_user_models import walk

ONE_CHAIN = {"seeds": 1, "start": "cold"}


def misbehaving(act, at=0):
    def step(x, p, rng):
        if p.k == at:
            act()
        x[0] = rng.random()

    return walk(parameters={"k": int}, step=step)


@pytest.mark.spawns
@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: signal.raise_signal(signal.SIGSEGV), "Segmentation fault"),
        (lambda: sys.exit(3), "SystemExit: 3"),
    ],
)
def test_a_crash_at_one_point_spares_the_others(run, act, message):
    """The worker of these tests is a thread of this very process."""
    with pytest.raises(sweep.SweepError, match=f"k=0, seed=0, start=cold: .*{message}"):
        run(misbehaving(act), {"k": [0, 1], **ONE_CHAIN}, "s.zarr", sweeps=3000)
    assert list(sweep.open_results("s.zarr").status) == ["incomplete", "ok"]


@pytest.mark.parametrize(("number", "killed"), [(signal.SIGKILL, True), (signal.SIGABRT, False)])
def test_only_a_kill_from_outside_is_worth_another_try(number, killed):
    with pytest.raises(sandbox.DiedError) as died:
        sandbox.call(number, signal.raise_signal)
    assert died.value.killed == killed


def test_a_hang_waits_for_the_other_points_and_a_slow_chain_is_never_failed(run, monkeypatch):
    """The point k = 0 hangs for as long as no other has a result."""
    records = str(Path("s.zarr/_sweep/records").resolve())

    def hang():
        while not (os.path.isdir(records) and os.listdir(records)):
            time.sleep(0.05)

    monkeypatch.setattr(stalls, "PATIENCE_SECONDS", 1.0)
    monkeypatch.setattr(trials, "LIMIT_SECONDS", 1.0)
    grid = {"k": [0, 1], **ONE_CHAIN}
    found = run(misbehaving(hang), grid, "s.zarr", sweeps=3000, checkpoint_seconds=0.1)
    assert list(found.status) == ["ok", "ok"]


def test_a_model_that_outlasts_its_trial_is_planned_as_slow(monkeypatch):
    monkeypatch.setattr(trials, "LIMIT_SECONDS", 0.2)
    model = misbehaving(lambda: time.sleep(60))
    with sandbox.closing():
        assert costs.sweep_seconds(model, [{"k": 0}], "cold") == [0.2]


def test_many_kinds_of_points_take_few_trials(monkeypatch):
    tried = []
    monkeypatch.setattr(
        trials.Trials, "run", lambda *arguments: tried.append(arguments) or (1e-3, 0)
    )
    model = walk(parameters={"word": str, "pair": tuple})
    points = [{"word": "w" * 300 + str(k), "pair": [k, [1]]} for k in range(500)]
    assert np.allclose(costs.sweep_seconds(model, points, "cold"), 1e-3)
    assert len(tried) <= 16


def test_a_measurement_is_not_charged_to_every_sweep(monkeypatch):
    clock = [0.0]  # only the model moves it, so the machine's load cannot

    def spend(seconds):
        clock[0] += seconds
        return 0.0

    monkeypatch.setattr(trials, "time", types.SimpleNamespace(thread_time=lambda: clock[0]))
    monkeypatch.setattr(trials, "is_built_in", lambda _: True)  # so it runs in this process
    model = walk(step=lambda *_: spend(1e-5), measure=lambda *_: spend(8e-3))
    often, seldom = costs.sweep_seconds(model, [{}, {}], "cold", [1, 100])
    assert (often, seldom) == pytest.approx((1e-5 + 8e-3, 1e-5 + 8e-5))


NOISY = """
import os
import numpy as np
import sweep

def noisy(function):
    def wrapped(*arguments):
        print("noise")
        os.write(1, b"raw noise")
        return function(*arguments)
    return wrapped

def step(x, p, rng):
    x[0] = rng.random()

model = sweep.Model(
    start=noisy(lambda *_: np.zeros(1)), step=step, measure=lambda x, p: x[0], series=["x"],
    check=noisy(lambda p: None), describe=noisy(lambda p: ""),
    observables=noisy(lambda s, p: s), results={"y": noisy(lambda mean, p: mean.x)},
)
noisy(int)()
"""


@pytest.mark.spawns
def test_prints_go_to_standard_error(run, capfd):
    write("m.py", NOISY)
    run("m.py:model", ONE_CHAIN, "w.zarr", sweeps=3000)
    printed = capfd.readouterr()
    assert (printed.out, "raw noise" in printed.err) == ("", True)
    write("w.toml", 'model.name = "m.py:model"\nrun.sweeps = 3000')
    assert json.loads(command("results", "w.toml", "--json").stdout)[0]["status"] == "ok"


def test_an_exit_in_the_model_file_is_a_message():
    write("m.py", "import sys\nsys.exit(0)")
    with pytest.raises(sweep.InputError, match=r"SystemExit: 0 \(line 2"):
        sweep.Workflow("m.py:model", run={"sweeps": 1})


@pytest.mark.spawns
def test_an_idle_child_does_not_answer_twice_where_sigterm_is_ignored():
    """A batch script's ``trap '' TERM`` is inherited. Every later reply would be another call's."""
    code = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); "
    code += "from sweep.execution import sandbox; sandbox._IDLE_SECONDS = 0.05"
    with sandbox.closing():
        sandbox.call(code, exec)
        child = sandbox._threads.child
        assert child.process.wait(timeout=120) == -signal.SIGKILL
        assert sandbox.call(code, len) == len(code)
