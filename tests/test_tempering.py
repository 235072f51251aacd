"""Parallel tempering without disorder, through whole runs."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import sweep
from sweep.models import tempering
from tests.helpers import assert_agrees, assert_same_study, interrupted_after

ISING, LADDER = {"name": "ising", "L": 4}, {"beta": [0.2, 0.3, 0.4, 0.5], "seeds": 1}


def test_every_rung_agrees_with_kaufman(run):
    found = run(ISING, LADDER, "s.zarr", sweeps=2e4, tempering=True)
    for beta in LADDER["beta"]:
        assert_agrees(found.sel(beta=beta), **sweep.exact.kaufman(4, beta))
    assert (found.round_trips > 50).all()
    assert ((found.swap_rate[:-1] > 0.3) & (found.swap_rate[:-1] < 0.9)).all()
    assert sweep.reduce("s.zarr").identical(found)


def test_a_wrong_swap_rule_fails_that_test(run, monkeypatch):
    right = tempering.swap_ratio
    monkeypatch.setattr(tempering, "swap_ratio", lambda betas, energies: right(betas, -energies))
    found = run(ISING, LADDER, sweeps=4000, tempering=True, swap_every=1)
    with pytest.raises(AssertionError, match="σ from"):
        assert_agrees(found.sel(beta=0.5), **sweep.exact.kaufman(4, 0.5))


@pytest.mark.parametrize(("every", "swap_every"), [(1, 10), (4, 6)])
def test_a_ladder_extends_and_is_repaired_bit_for_bit(run, every, swap_every):
    model = {"name": "xy", "L": 3}
    options = {"tempering": True, "measure_every": every, "swap_every": swap_every}
    run(model, LADDER, "whole.zarr", sweeps=1200, **options)
    for sweeps in 333, 700:
        run(model, LADDER, "s.zarr", sweeps=sweeps, checkpoint_seconds=0.01, **options)
    sorted(Path("s.zarr/_sweep/checkpoints").glob(f"*/{700 // every}-*"))[-1].unlink()
    run(model, LADDER, "s.zarr", sweeps=1200, **options)
    assert_same_study("s.zarr", "whole.zarr")


def test_a_damaged_chunk_of_one_rung_is_replayed_and_seeds_are_added(run):
    grid, options = {"beta": [0.3, 0.4], "start": "hot"}, {"tempering": True, "swap_every": 100}
    run(ISING, grid | {"seeds": 2}, "whole.zarr", sweeps=7e4, **options)
    run(ISING, grid | {"seeds": 1}, "s.zarr", sweeps=7e4, **options)
    Path("s.zarr/series/E/c.1.0.0.0").write_bytes(b"damaged")
    run(ISING, grid | {"seeds": 2}, "s.zarr", sweeps=7e4, **options)
    assert_same_study("s.zarr", "whole.zarr")


def test_arrays_and_snapshots_stay_by_beta(run):
    model, grid = ISING | {"correlation_function": True}, {"beta": [0.2, 0.4], "seeds": 1}
    found = run(model, grid, "s.zarr", sweeps=4000, tempering=True, snapshot_every=10)
    correlation = sweep.open_arrays("s.zarr").correlation.values
    np.testing.assert_allclose(-2 * correlation[:, 0, 1], found.energy, rtol=0.02)
    spins = sweep.open_configurations("s.zarr", snapshots=True)
    np.testing.assert_array_equal(
        spins.values.sum(axis=(-2, -1)), sweep.open_series("s.zarr").M.values[..., 9::10]
    )


def test_a_resumed_run_to_a_precision_ends_as_an_undisturbed_one(run):
    goal = {"precision": {"energy": 0.008}, "max_sweeps": 1e6, "tempering": True}
    with interrupted_after(3):
        run(ISING, LADDER, "s.zarr", **goal)
    for store in "s.zarr", "calm.zarr", "s.zarr":
        found = run(ISING, LADDER, store, **goal)
    assert (found.energy_err <= 0.008).all()
    assert_same_study("s.zarr", "calm.zarr")


def test_a_precision_gives_up_on_a_bottleneck_at_once(run):
    goal = {"precision": {"energy": 0.01}, "sweeps": 4000, "max_sweeps": 1e6, "tempering": True}
    found = run(ISING | {"L": 16}, {"beta": [0.1, 0.6], "seeds": 1}, **goal)
    assert (found.status == "bottleneck").all()
    assert (found.sweeps == 4000).all()
    assert "max_sweeps" not in found.advice[0].item()


def _start(p, start, rng):
    return np.array([2.0 if start == "hot" else -1.0]), np.array([p.beta])


def _step(state, p, rng):
    x, beta = state  # a table that belongs to its rung, and must not travel
    new = x[0] + rng.normal()
    if sweep.accept(rng, np.exp(beta[0] * (x[0] ** 2 - new**2))):
        x[0] = new


WELL = sweep.Model(
    parameters={"beta": float},
    start=_start,
    step=_step,
    measure=lambda state, p: state[0][0] ** 2,
    series=["H"],
    hamiltonian=lambda series, p: series.H,
)


def test_a_model_of_ones_own(run):
    found = run(WELL, {"beta": [0.5, 1, 2], "seeds": 1}, sweeps=15_000, tempering=True)
    for beta in found.beta.values:
        assert_agrees(found.sel(beta=beta), H=0.5 / beta)


def test_the_hamiltonian_is_tested_at_every_value_of_an_axis_and_in_an_extension(run):
    def hamiltonian(series, p):
        return series.H / p.wrong_by

    model = dataclasses.replace(
        WELL, parameters={"beta": float, "wrong_by": float}, hamiltonian=hamiltonian
    )
    run(model, {"beta": [0.5, 1], "wrong_by": [1]}, "s.zarr", sweeps=100, tempering=True)
    for store in "s.zarr", "new.zarr":
        with pytest.raises(sweep.InputError, match=r"wrong_by.*16.*cannot be tempered"):
            run(model, {"beta": [0.5, 1], "wrong_by": [1, 16]}, store, sweeps=100, tempering=True)


def test_a_part_of_the_configuration_must_not_stay_with_its_rung(run):
    def start(p, start, rng):
        return tuple(rng.normal(size=(2, 1)) / np.sqrt(2 * p.beta))

    def step(state, p, rng):
        state[0][:], state[1][:] = start(p, "hot", rng)

    two = dataclasses.replace(
        WELL, start=start, step=step, measure=lambda state, p: np.square(state).sum()
    )
    grid = {"beta": [0.5, 1], "seeds": 1}
    with pytest.raises(sweep.InputError, match="travelling"):
        run(two, grid, sweeps=100, tempering=True)
    found = run(dataclasses.replace(two, travelling=2), grid, sweeps=3000, tempering=True)
    assert_agrees(found.sel(beta=1), H=1)


def test_refusals(run):
    wrong = dataclasses.replace(WELL, hamiltonian=lambda series, p: series.H / 16)
    with pytest.raises(sweep.InputError, match="cannot be tempered"):
        run(wrong, {"beta": [0.5, 1]}, sweeps=100, tempering=True)
    with pytest.raises(sweep.InputError, match="no hamiltonian"):
        run(dataclasses.replace(WELL, hamiltonian=None), LADDER, sweeps=100, tempering=True)
    with pytest.raises(sweep.InputError, match="2 to 256 values of beta"):
        run(ISING, {"beta": 0.3}, sweeps=100, tempering=True)
    run(ISING, LADDER, "s.zarr", sweeps=100, tempering=True)
    for grid, options, message in [
        ({"beta": [0.2, 0.3]}, {"tempering": True}, "another ladder"),
        (LADDER, {}, "was run with it"),
        (LADDER, {"tempering": True, "swap_every": 5}, "the store has 10"),
    ]:
        with pytest.raises(sweep.InputError, match=message):
            run(ISING, grid, "s.zarr", sweeps=100, **options)
