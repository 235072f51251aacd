"""Snapshots: what they hold, what they take, and that they resume like everything else."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import sweep

MODEL, GRID = {"name": "ising", "beta": 0.3}, {"L": [4, 64], "seeds": 1}
EVERY = {"measure_every": 2, "snapshot_every": 10}


def snapshots(store, L=64):
    return sweep.open_configurations(store, L=L, snapshots=True)


def test_each_snapshot_is_the_configuration_of_its_sweep(run):
    run(MODEL, GRID, "s.zarr", sweeps=12_000, **EVERY)
    run(MODEL, GRID, "plain.zarr", sweeps=12_000, measure_every=2)
    found, series = snapshots("s.zarr"), sweep.open_series("plain.zarr").sel(L=64)
    assert found.dims == ("seed", "start", "snapshot", "dim_0", "dim_1")
    assert found.chunks is not None
    assert found.sweep[[0, -1]].values.tolist() == [10, 12_000]
    assert np.array_equal(found.sum(["dim_0", "dim_1"]), series.M[..., 4::5])
    assert np.array_equal(found.isel(snapshot=-1), sweep.open_configurations("s.zarr", L=64))
    private = sum(p.stat().st_size for p in Path("s.zarr/_sweep").rglob("*") if p.is_file())
    assert private < 1.3 * found.size / 8


def test_they_extend_and_are_repaired(run):
    run(MODEL, GRID, "whole.zarr", sweeps=12_000, **EVERY)
    run(MODEL, GRID, "s.zarr", sweeps=6004, **EVERY)
    run(MODEL, GRID | {"start": "hot"}, "s.zarr", sweeps=12_000, **EVERY)
    assert snapshots("s.zarr").sel(start="cold")[:, 600:].isnull().all()
    next(Path("s.zarr/_sweep/chunks").glob("*/snapshots.0")).write_bytes(b"damaged")
    with pytest.raises(sweep.DamageError, match="L=64, seed=0"):
        snapshots("s.zarr").load()
    run(MODEL, GRID, "s.zarr", sweeps=12_000, **EVERY)
    for L in GRID["L"]:
        xr.testing.assert_identical(snapshots("s.zarr", L), snapshots("whole.zarr", L))


def test_vectors_are_kept_without_loss(run):
    run({"name": "xy", "L": 4, "beta": 1}, {"seeds": 1}, "s.zarr", sweeps=30, snapshot_every=3)
    found = snapshots("s.zarr", 4)
    assert np.array_equal(found.isel(snapshot=9), sweep.open_configurations("s.zarr"))


def test_refusals(run):
    with pytest.raises(sweep.InputError, match="not a multiple of measure_every"):
        run(MODEL, GRID, sweeps=100, measure_every=4, snapshot_every=10)
    run(MODEL, GRID, "s.zarr", sweeps=100)
    with pytest.raises(sweep.InputError, match="a run keeps them with snapshot_every"):
        snapshots("s.zarr")
    with pytest.raises(sweep.InputError, match="snapshot_every: the store has none"):
        run(MODEL, GRID, "s.zarr", sweeps=100, snapshot_every=10)
