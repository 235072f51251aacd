"""Models of one's own."""

import dataclasses
import os
import shutil

import numba
import numpy as np
import pytest

import sweep
from sweep.study import driver
from tests.helpers import ROOT, assert_agrees, assert_same_study, command, write

SOURCE = """
import numpy as np
import sweep

WIDTH = 0.8

def step(x, p, rng):
    # A proposal in proportion to x is not symmetric: Q(y→x) / Q(x→y) = y / x.
    y = x[0] * np.exp(WIDTH * rng.normal())
    if sweep.accept(rng, np.exp(-p.rate * (y - x[0])) * y / x[0], p.rule):
        x[0] = y

model = sweep.Model(
    name="decay",
    parameters={"rate": float, "rule": "metropolis"},
    start=lambda p, start, rng: np.array([9.0 if start == "hot" else 0.1]),
    step=step,
    measure=lambda x, p: (x[0], x[0] ** 2),
    series=["x", "x2"],
    results={"mean": lambda m, p: m.x, "variance": lambda m, p: m.x2 - m.x**2},
)
"""
DECAY = {"name": "decay.py:model", "rate": 2}


def walk(**changes):
    def step(x, p, rng):
        x[0] = rng.random()

    parts = {"start": lambda *_: np.zeros(1), "step": step, "measure": lambda x, p: x[0]}
    return sweep.Model(**{"series": ["x"], **parts, **changes})


def test_an_asymmetric_proposal_with_both_rules(run):
    write("decay.py", SOURCE)
    found = run(DECAY, {"rule": ["metropolis", "barker"]}, sweeps=10_000)
    for rule in found.rule:
        assert_agrees(found.sel(rule=rule), mean=0.5, variance=0.25)


def test_the_shipped_numba_model_on_worker_processes():
    shutil.copy(ROOT / "workflows/blume_capel.py", ".")
    model = sweep.Workflow({"name": "blume_capel.py:model", "L": 4, "beta": 1}, run={"sweeps": 1})
    sweep.testing.check_model(model.model, L=4, beta=0.5)
    # With D far below 0 no spin is 0, which leaves the Ising model.
    text = 'model = { name = "blume_capel.py:model", L = 4, D = -40, beta = 0.3 }\nrun.sweeps = 2e4'
    assert command("run", write("study.toml", text)).returncode == 0
    exact = sweep.exact.enumerate_ising(4, 0.3)
    found = sweep.open_results("study.zarr")
    assert_agrees(found, energy=exact["energy"] - 40, binder=exact["binder"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.8", "0.9"),
        ("* y / x[0]", ""),
        ("9.0", "8.0"),
        ("** 2)", "** 3)"),
        ("metropolis", "barker"),
    ],
)
def test_changed_code_is_refused(run, old, new):
    write("decay.py", SOURCE)
    run(DECAY, store="s.zarr", sweeps=100)
    write("decay.py", SOURCE.replace(old, new))
    with pytest.raises(sweep.InputError, match="new store"):
        run(DECAY, store="s.zarr", sweeps=200)


def test_harmless_changes(run):
    write("decay.py", SOURCE)
    run(DECAY, store="s.zarr", sweeps=100)
    edited = SOURCE.replace("    # A pro", '    """One move."""\n\n    # The pro')
    write("decay.py", edited := edited.replace('"mean":', '"twice": lambda m, p: 2 * m.x, "mean":'))
    run(DECAY, store="s.zarr", sweeps=200)
    write("decay.py", edited.replace("WIDTH * rng.normal()", "rng.normal() * WIDTH"))
    found = run(DECAY, store="s.zarr", accept_code_change=True, sweeps=5000)
    assert_agrees(found, twice=1)
    run(DECAY, store="fresh.zarr", sweeps=5000)
    assert_same_study("s.zarr", "fresh.zarr")


def test_a_store_runs_no_code(run):
    write("decay.py", SOURCE + "open('imported', 'w').close()")
    expected = run(DECAY, store="s.zarr", sweeps=3000)
    os.remove("imported")
    assert sweep.open_results("s.zarr").identical(expected)
    assert sweep.open_series("s.zarr").x.count() == 8 * 3000
    with pytest.raises(sweep.InputError, match="name its workflow"):
        sweep.reduce("s.zarr")
    assert not os.path.exists("imported")
    assert sweep.reduce("s.zarr", workflow={"model": DECAY, "run": {"sweeps": 1}}).identical(
        expected
    )


@pytest.mark.parametrize("compile", [lambda function: function, numba.njit])
@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (lambda x, p: (1.0, 2.0), r"seed=0, start=cold: 'measure' must return 1 number.*\(2,\)"),
        (lambda x, p: np.ones((2, 2)), r"seed=0, start=cold: .*shape \(2, 2\)"),
        (lambda x, p: np.nan if x[0] > 0.99 else 1.0, r"seed=0, start=cold: .* x = NaN, by sweep"),
    ],
)
def test_bad_measurements_name_the_chain(run, compile, measure, message):
    model = walk(step=compile(walk().step), measure=compile(measure))
    with pytest.raises(sweep.InputError, match=message):
        run(model, {"seeds": 1, "start": "cold"}, sweeps=5000)


def test_one_failing_chain_does_not_stop_the_rest(run):
    model = walk(parameters={"k": int}, measure=lambda x, p: x[0] + 1 // p.k)
    message = r"k=0, seed=0, .*ZeroDivisionError.*line \d+, in <lambda>"
    with pytest.raises(sweep.SweepError, match=message):
        run({"name": model}, {"k": [0, 1, 2]}, "s.zarr", sweeps=1000)
    assert list(sweep.open_results("s.zarr").status) == ["incomplete", "ok", "ok"]


def test_the_error_does_not_depend_on_which_chain_fails_first(run, monkeypatch):
    in_order = driver.bundles
    monkeypatch.setattr(driver, "bundles", lambda *given, **more: [*in_order(*given, **more)][::-1])
    model = walk(parameters={"k": int}, measure=lambda x, p: x[0] + 1 // (p.k // 2))
    with pytest.raises(sweep.SweepError, match=r"k=0, seed=0, start=cold: .*\(and 15 more\)"):
        run({"name": model}, {"k": [0, 1, 2]}, sweeps=1000)


def test_check_model_finds_hidden_randomness_and_hidden_state():
    remembered = [0.0]

    def start(*_):
        remembered[0] = 0.0
        return np.zeros(1)

    def unseeded(x, p, rng):
        x[0] = np.random.random()

    def forgetful(x, p, rng):
        x[0] = remembered[0] = remembered[0] + rng.random()

    sweep.testing.check_model(walk())
    with pytest.raises(AssertionError, match="does not replay"):
        sweep.testing.check_model(walk(step=unseeded))
    with pytest.raises(AssertionError, match="does not resume"):
        sweep.testing.check_model(dataclasses.replace(walk(step=forgetful), start=start))


@pytest.mark.parametrize(
    ("source", "message"),
    [("1 / 0", "decay.py: ZeroDivisionError.*line 1"), ("", "no sweep.Model named 'model'")],
)
def test_bad_model_files(run, source, message):
    write("decay.py", source)
    with pytest.raises(sweep.InputError, match=message):
        run(DECAY, sweeps=10)


def test_one_table_never_mixes_two_definitions_of_a_result(run):
    def scaled(factor):
        return {"name": walk(parameters={"k": int}, results={"y": lambda m, p: factor * m.x})}

    run(scaled(1), {"k": [1, 2], "seeds": 1}, "s.zarr", sweeps=2000)
    run(scaled(10), {"k": [2], "seeds": 1}, "s.zarr", sweeps=2000)
    for k in 1, 2:
        assert_agrees(sweep.open_results("s.zarr").sel(k=k), y=5)
