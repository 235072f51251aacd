"""Studies with disorder: what they store, how they extend, and a model of one's own."""

import dataclasses
import signal
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import sweep
from sweep.testing import check_model
from tests.helpers import (
    assert_agrees,
    interrupted_after,
    modified,
    running,
    sweeps_done,
    wait_for,
    write,
)

GLASS = {"name": "ising", "L": 4, "disorder": "bimodal"}
LADDER = {"beta": {"start": 0.3, "stop": 1.0, "num": 8}}


def assert_same_average(store, expected):
    for read in sweep.open_results, sweep.open_realizations:
        xr.testing.assert_identical(read(store, True), read(expected, True))


@pytest.mark.parametrize("tempering", [False, True])
def test_more_realizations_and_sweeps_compute_only_what_is_new(run, tempering):
    def study(store, realizations, sweeps):
        grid = LADDER | {"realizations": realizations}
        return run(GLASS, grid, store, sweeps=sweeps, tempering=tempering)

    study("whole.zarr", 600, 2000)
    study("s.zarr", 40, 730)
    study("s.zarr", 40, 2000)
    first = modified("s.zarr", "_sweep/checkpoints/*/200-*")
    assert (study("s.zarr", 600, 2000).realizations == 600).all()
    assert first.items() <= modified("s.zarr").items()
    assert_same_average("s.zarr", "whole.zarr")
    next(iter(first)).write_bytes(b"damaged")
    assert (study("s.zarr", 10, 100).chains == 1200).all()  # a smaller workflow drops nothing
    assert_same_average("s.zarr", "whole.zarr")
    sweep.reduce("s.zarr")
    assert_same_average("s.zarr", "whole.zarr")
    with pytest.raises(sweep.InputError, match="share an ordered start"):
        sweep.reduce("s.zarr", start="cold")
    assert not Path("s.zarr/series").exists()
    with pytest.raises(sweep.InputError, match="open_realizations"):
        sweep.open_series("s.zarr")


def test_a_kill_loses_nothing(client):
    path = write(
        "glass.toml",
        'model = { name = "ising", L = 4, lattice = "cubic", disorder = "bimodal" }\n'
        "grid = { beta = [0.3, 0.5, 0.7, 0.9], realizations = 200 }\n"
        "run = { sweeps = 2e5, tempering = true, checkpoint_seconds = 0.1 }",
    )
    with running("run", path, "--workers", 1) as process:
        wait_for(lambda: sweeps_done("glass.zarr"))
        process.send_signal(signal.SIGKILL)
    assert (sweep.open_results("glass.zarr").status == "incomplete").all()
    for store in "glass.zarr", "calm.zarr":
        sweep.run(path, store, client, progress=False)
    assert_same_average("glass.zarr", "calm.zarr")


def test_a_precision_adds_sweeps_and_then_realizations(run):
    grid = LADDER | {"realizations": 50}
    goal = {"precision": {"energy": 0.004}, "sweeps": 40, "max_sweeps": 1e6, "tempering": True}
    with interrupted_after(5):
        run(GLASS, grid, "s.zarr", **goal)
    for store in "s.zarr", "calm.zarr", "s.zarr":
        found = run(GLASS, grid, store, **goal)
    assert (found.energy_err <= 0.004).all()
    assert found.energy_err.max() > 0.002
    assert (found.sweeps > 40).all()
    assert (found.realizations > 50).all()
    assert_same_average("s.zarr", "calm.zarr")


def test_a_precision_gives_up_on_a_bottleneck_at_once(run):
    grid = {"beta": [0.05, 1.0], "realizations": 40}
    goal = {"precision": {"energy": 0.1}, "sweeps": 1000, "max_sweeps": 1e6, "tempering": True}
    found = run(GLASS | {"L": 8}, grid, max_realizations=1000, **goal)
    assert (found.status == "bottleneck").all()
    assert (found.realizations == 40).all()
    assert (found.sweeps == 1000).all()
    assert "max_" not in found.advice[0].item()


def test_a_precision_adds_nothing_for_a_result_that_is_alike_in_all_realizations(run):
    goal = {"precision": {"specific_heat": 0.1}, "sweeps": 1000, "max_sweeps": 1e6}
    found = run(GLASS, {"beta": 0, "realizations": 100}, max_realizations=500, **goal)
    assert found.realizations == 100
    assert "no error of specific_heat" in found.advice.item()


def test_a_precision_adds_nothing_for_a_result_that_is_lost_in_rounding(run):
    goal = {"precision": {"specific_heat": 0.1}, "sweeps": 8000, "max_sweeps": 1e6}
    model, grid = GLASS | {"L": 3, "lattice": "triangular"}, {"beta": [0.2, 0.5, 1, 2, 10]}
    grid["realizations"] = 200
    frozen = run(model, grid, max_realizations=500, tempering=True, **goal).sel(beta=10)
    assert (frozen.status, frozen.realizations, frozen.sweeps) == ("ok", 200, 8000)
    assert np.isnan(frozen.specific_heat)
    assert "no error of specific_heat" in frozen.advice.item()


def _heat_bath(spin, p, rng):
    spin[0] = 1 if rng.random() < (1 + np.tanh(p.beta * p.quenched[0])) / 2 else -1


SPIN = sweep.Model(
    parameters={"beta": float},
    disorder=lambda p, rng: rng.uniform(0, 2, 1),
    start=lambda p, start, rng: np.array([1 if start == "cold" else -1]),
    step=_heat_bath,
    measure=lambda spin, p: -p.quenched[0] * spin[0],
    series=["H"],
    measure_pair=lambda spin, other, p: spin[0] * other[0],
    pair_series=["q"],
    hamiltonian=lambda series, p: series.H,
)


def test_a_spin_of_ones_own_in_a_random_field(run):
    grid = {"beta": [0.5, 1], "realizations": 100}
    found = run(SPIN, grid, "s.zarr", sweeps=400, measure_every=2, tempering=True)
    fields = np.linspace(0, 2, 20_001)
    for beta in grid["beta"]:
        m = np.tanh(beta * fields)
        assert_agrees(found.sel(beta=beta), ceiling=0.2, H=-(fields * m).mean(), q=(m**2).mean())
    each = sweep.open_realizations("s.zarr").H
    assert each.dims == ("beta", "realization")
    assert np.corrcoef(each)[0, 1] > 0.9  # a realization has the same field at every β


def test_the_hamiltonian_of_a_model_with_disorder_is_tested_too(run):
    wrong = dataclasses.replace(SPIN, hamiltonian=lambda series, p: series.H / 16)
    with pytest.raises(sweep.InputError, match="cannot be tempered"):
        run(wrong, {"beta": [0.5, 1], "realizations": 4}, sweeps=100, tempering=True)


def test_check_model_takes_a_model_with_disorder():
    check_model(SPIN, beta=0.5)
    wrong = dataclasses.replace(SPIN, hamiltonian=lambda series, p: series.H / 16)
    with pytest.raises(AssertionError, match="hamiltonian"):
        check_model(wrong, beta=0.5)


@pytest.mark.parametrize(
    ("model", "grid", "options", "message"),
    [
        (GLASS, {"beta": 1}, {}, "realizations: it is missing"),
        ({"name": "ising", "L": 4}, {"beta": 1, "realizations": 5}, {}, "has no disorder"),
        (GLASS, {"beta": 1, "realizations": 1e7}, {}, "grid.realizations"),
        (GLASS, {"beta": 1, "realizations": 5, "start": "hot"}, {}, "two replicas"),
        (GLASS, {"beta": 1, "realizations": 5}, {"snapshot_every": 10}, "not kept with disorder"),
    ],
)
def test_refusals(run, model, grid, options, message):
    with pytest.raises(sweep.InputError, match=message):
        run(model, grid, sweeps=100, **options)


@pytest.mark.parametrize(
    ("model", "start", "refused"),
    [
        (GLASS | {"disorder": "random-field", "field": 0.5}, "cold", True),
        (GLASS | {"p": 0.9}, "cold", True),
        (GLASS | {"p": 0.9}, "hot", False),
        (GLASS, "cold", False),
        (SPIN, "hot", True),
        (dataclasses.replace(SPIN, start=lambda p, _, rng: rng.choice([-1, 1], 1)), "cold", False),
    ],
)
def test_replicas_may_not_all_begin_in_one_ordered_state(run, model, start, refused):
    grid = {"beta": 1, "realizations": 4, "start": start, "seeds": 2}
    if refused:
        with pytest.raises(sweep.InputError, match="all replicas begin in the same"):
            run(model, grid, sweeps=100)
    else:
        assert run(model, grid, sweeps=100).realizations == 4


@pytest.mark.parametrize("tempering", [False, True])
def test_disorder_must_be_drawn_from_rng(run, tempering):
    wrong = dataclasses.replace(SPIN, disorder=lambda p, rng: np.random.default_rng().random(1))
    with pytest.raises(sweep.InputError, match="take every random number from rng"):
        run(wrong, {"beta": [0.5, 1], "realizations": 4}, sweeps=100, tempering=tempering)


def test_the_status_says_that_it_sums_over_blocks(run, cli):
    run(GLASS, {"beta": 1, "realizations": 600}, "s.zarr", sweeps=100)
    shown = cli("status", "s.zarr")
    assert "200 of 200" in shown.stdout
    assert "blocks of realizations" in shown.stderr
