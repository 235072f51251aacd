"""Runs to a precision."""

import numpy as np
import pytest

import sweep
from tests.helpers import assert_agrees, assert_same_study, interrupted_after

MODEL, GRID = {"name": "ising", "L": 16}, {"beta": [0.2, 0.43]}
GOAL = {"precision": {"energy": 5e-4}, "max_sweeps": 1e7}


def test_time_goes_where_it_is_needed(run):
    found = run(MODEL, GRID, **GOAL)
    assert ((found.energy_err > 3e-4) & (found.energy_err <= 5e-4)).all()
    assert found.sweeps[1] > 10 * found.sweeps[0]
    for beta in GRID["beta"]:
        assert_agrees(found.sel(beta=beta), **sweep.exact.kaufman(16, beta))


@pytest.mark.parametrize("steps", [1, 3, 6])
def test_a_resumed_run_ends_as_an_undisturbed_one(run, made_once, steps):
    with interrupted_after(steps):
        run(MODEL, GRID, "s.zarr", **GOAL)
    for _ in range(2):
        run(MODEL, GRID, "s.zarr", **GOAL)
    made_once(lambda store: run(MODEL, GRID, store, **GOAL), "calm.zarr")
    assert_same_study("s.zarr", "calm.zarr")


def test_a_tighter_precision_extends(run):
    run(MODEL, GRID, "s.zarr", precision={"energy": 5e-3}, max_sweeps=1e7)
    assert (run(MODEL, GRID, "s.zarr", **GOAL).energy_err <= 5e-4).all()


def test_max_sweeps_is_a_limit_and_says_so(run):
    found = run(MODEL, {"beta": 0.43}, "s.zarr", precision={"energy": 1e-6}, max_sweeps=20_000)
    assert sweep.reduce("s.zarr").advice == found.advice
    assert (found.status.item(), found.sweeps.item()) == ("ok", 20_000)
    assert "max_sweeps" in found.advice.item()


def test_a_stuck_point_is_given_up(run):
    model = {"name": "ising", "L": 32, "beta": 3}
    found = run(model, {"seeds": 16}, precision={"energy": 1e-3}, max_sweeps=1e7, measure_every=4)
    assert found.energy.isnull()
    assert found.sweeps < 1e6
    assert "gave up" in found.advice.item()
    assert "wolff" in found.advice.item()


def test_a_short_run_goes_on_past_its_first_lucky_error(run):
    """Stopping at the first small error would favour runs that met no large fluctuation."""
    model, loose = MODEL | {"beta": 0.44}, {"precision": {"energy": 0.1}, "max_sweeps": 1e7}
    assert run(model, sweeps=1024).energy_err < 0.1
    assert run(model, sweeps=1024, **loose).sweeps == 2048
    assert run(model, sweeps=16384, **loose).sweeps == 16384


def test_a_heavy_tail_goes_on_too_but_only_if_it_is_the_goal(run):
    model, lengths = {"name": "ising", "L": 32, "beta": 0.47}, {"sweeps": 8192, "max_sweeps": 1e7}
    assert run(model, precision={"energy": 0.1}, **lengths).sweeps == 8192
    assert run(model, precision={"susceptibility": 100}, **lengths).sweeps == 16384


@pytest.mark.parametrize(("name", "reason"), [("lost", "not a finite"), ("still", "never changed")])
def test_a_precision_on_a_result_without_an_estimate_says_so(run, name, reason):
    def advance(state, p, rng, every, out):
        out.x[:], out.one[:] = rng.random(len(out.x)), 1

    model = sweep.Model(
        start=lambda *_: np.zeros(1),
        advance=advance,
        series=["x", "one"],
        results={
            "lost": lambda mean, p: np.sqrt(-mean.x),
            "still": lambda mean, p: mean.one,
            "x": lambda mean, p: mean.x,
        },
    )
    found = run(model, sweeps=256, precision={name: 1.0}, max_sweeps=1e6)
    assert_agrees(found, x=0.5)
    assert found[name].isnull()
    assert found.sweeps < 1e5
    assert f"{name} is withheld" in found.advice.item()
    assert reason in found.advice.item()
    assert f"not met, as there is no estimate of {name}" in found.advice.item()
