"""A chain's samples depend on its model, parameters, seed and start, and on nothing else."""

import itertools

import numpy as np
import pytest
import xarray as xr

import sweep
from sweep.models.built_in import BUILT_IN
from tests.helpers import assert_same_study, chain, command, ising_workflow, modified

ISING = {"L": 10, "beta": 0.4}
DISCRETE = [
    ("ising", ISING),
    ("ising", {"L": 50, "beta": 0.44, "correlation_length": True}),
    ("ising", {"L": 9, "beta": 0.2, "lattice": "cubic"}),
    ("ising", ISING | {"update": "random-site"}),
    ("ising", ISING | {"update": "wolff"}),
    ("ising", ISING | {"update": "swendsen-wang"}),
    ("potts", ISING | {"q": 3}),
    ("two-spin", {"p": 0.3}),
]
CONTINUOUS = [
    ("xy", ISING),
    ("xy", ISING | {"update": "swendsen-wang"}),
    ("heisenberg", ISING | {"update": "wolff"}),
    ("gas", {"beta": 1.0, "particles": 20, "L": 7.0}),
    ("gaussian", {}),
]


@pytest.mark.parametrize(("name", "values"), DISCRETE + CONTINUOUS, ids=str)
def test_built_in_models_replay_and_resume(name, values):
    sweep.testing.check_model(BUILT_IN[name], values)
    every, third = chain(name, **values).sample(30), chain(name, **values).sample(10, 3)
    assert all(np.array_equal(every[s][2::3], third[s]) for s in every if s != "accepted")


def test_chains_share_no_random_numbers():
    """At β = 0 a sweep's outcome is its random bits, so shared ones would show at once."""
    walkers = [
        chain("ising", seed, start, L=64, beta=beta)
        for seed, start, beta in itertools.product((1, 2), ("cold", "hot"), (0.0, 1e-12))
    ]
    flips = []
    for walker in walkers:
        before = walker.arrays[0].copy()
        walker.sample(1)
        flips.append((walker.arrays[0] * before).ravel())
    assert abs(np.corrcoef(flips) - np.eye(8)).max() < 4.5 / 64


def test_defaults_and_measurements_leave_the_stream_alone():
    plain = chain("ising", **ISING).sample(50)["E"]
    spelt = chain("ising", **ISING, lattice="square", correlation_length=True).sample(50)["E"]
    assert np.array_equal(plain, spelt)


def test_workers_and_checkpoints_make_no_difference():
    command("run", ising_workflow(2e5), "--workers", 1, "--store", "one.zarr", check=True)
    path = ising_workflow(2e5, more="checkpoint_seconds = 0.002")
    command("run", path, "--workers", 2, "--store", "two.zarr", check=True)
    assert_same_study("one.zarr", "two.zarr")


def test_the_rest_of_the_grid_makes_no_difference(run):
    run({"name": "ising", **ISING}, {"seed": 7, "start": "hot"}, "one.zarr", sweeps=500)
    run("ising", {"beta": [0.1, 0.4], "L": [10, 4], "seed": [7, 1]}, "many.zarr", sweeps=500)
    found = sweep.open_series("many.zarr").E.sel(**ISING, seed=7, start="hot")
    assert np.array_equal(found, sweep.open_series("one.zarr").E.squeeze())
    assert np.array_equal(found, chain("ising", 7, **ISING).sample(500)["E"])


def test_extended_is_the_same_as_in_one_go(run):
    grid = {"beta": [0.3, 0.4], "L": [4, 8], "seeds": 3}
    run("ising", grid, "whole.zarr", sweeps=140_000)
    run("ising", {"beta": 0.4, "L": 8, "seed": 2, "start": "hot"}, "grown.zarr", sweeps=70_000)
    first = modified("grown.zarr", "series/E/c.0.0.0.0.0")
    run("ising", grid | {"seeds": 1}, "grown.zarr", sweeps=1001)
    run("ising", grid, "grown.zarr", sweeps=140_000)
    assert_same_study("grown.zarr", "whole.zarr")
    assert first.items() <= modified("grown.zarr").items()


def test_nothing_is_recomputed_or_dropped(run):
    whole = run("ising", {"beta": [0.3, 0.4], "L": 8}, "s.zarr", sweeps=20_000)
    before = modified("s.zarr", "series/[EM]/c*") | modified("s.zarr", "_sweep/checkpoints/*/*")
    part = run("ising", {"beta": 0.4, "L": 8, "seeds": 1}, "s.zarr", sweeps=100)
    assert len(before) > 32
    assert before.items() <= modified("s.zarr").items()
    xr.testing.assert_identical(part, whole.sel(beta=[0.4]))
    xr.testing.assert_identical(sweep.open_results("s.zarr"), whole)
