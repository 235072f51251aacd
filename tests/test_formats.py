"""Stores of earlier formats. The kept ones must never be written again: they stand for users'."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import sweep
from sweep.store.folders import Folder
from tests.helpers import ROOT, assert_agrees, chain, modified

ISING = {"beta": 0.4, "L": 4, "seeds": 1}


def unpacked(name="format-1"):
    shutil.unpack_archive(ROOT / f"tests/data/{name}.zip", "old.zarr")
    return "old.zarr"


def assert_whole(store):
    expected = json.loads((ROOT / "tests/data/format-1.json").read_text())
    results, series = sweep.open_results(store), sweep.open_series(store)
    assert results.status.values.tolist() == expected["status"]
    for name in "energy", "binder_err", "m2_tau":
        np.testing.assert_array_equal(results[name], np.array(expected[name], float))
    assert series.E.count() == expected["samples"]
    assert [series.E.sum(), series.M.sum()] == expected["sums"]
    assert sweep.open_configurations(store, L=4).sum() == expected["spins"]
    assert sweep.open_diagnostics(store).improved.notnull().any()
    assert xr.open_zarr(store, group="series", consolidated=False).E.sum() == expected["sums"][0]


def test_format_1_opens_whole_without_a_write():
    before = modified(store := unpacked())
    assert_whole(store)
    assert sweep.open_progress(store).done.sum() > 0
    assert sweep.reweight(store, beta=0.4).energy.notnull().any()
    assert sweep.report(store).stat().st_size > 10_000
    assert modified(store) == before


def test_format_1_is_reduced_again():
    found = sweep.reduce(store := unpacked()).sel(beta=0.4, L=4)
    assert_agrees(found, **sweep.exact.kaufman(4, 0.4))
    assert not list(Path(store).glob("_sweep/chains/*/*"))


def test_format_1_is_continued_bit_for_bit(run):
    run("ising", ISING, store := unpacked(), sweeps=20_000)
    found = sweep.open_series(store).E.sel(beta=0.4, L=4, seed=0, start="hot")
    assert np.array_equal(found, chain("ising", L=4, beta=0.4).sample(20_000)["E"])


@pytest.mark.parametrize("model", ["potts", "xy"])
def test_format_1_of_a_changed_sampler_serves_all_but_extending(run, model):
    store, grid = f"{unpacked('format-1-magnets')}/{model}", {"beta": [0.5], "seeds": 1}
    model = {"name": model, "L": 4} | ({"q": 3} if model == "potts" else {})
    written = {
        group: xr.open_zarr(store, group=group, consolidated=False).load()
        for group in ("results", "series")
    }
    before = modified(store)
    assert np.array_equal(sweep.open_results(store).energy_err, written["results"].energy_err)
    assert sweep.report(store, "report.html").stat().st_size > 10_000
    for more, sweeps in ({}, 2000), ({"seeds": 2}, 1000), ({"beta": [0.6]}, 1000):
        with pytest.raises(sweep.InputError, match="can be read but not extended"):
            run(model, grid | more, store, sweeps=sweeps)
    assert modified(store) == before

    for found in run(model, grid, store, sweeps=1000), sweep.reduce(store):
        assert found.status.item() == "ok"
        np.testing.assert_allclose(found.energy, written["results"].energy, rtol=1e-12)
    assert np.array_equal(sweep.open_series(store).E, written["series"].E)


def test_an_upgrade_may_be_cut_short_at_any_write(monkeypatch):
    put, store = Folder.put, unpacked()
    for allowed in range(100):
        left = iter(range(allowed))

        def put_until_full(self, key, content, durable=False, left=left):
            if "claims" not in key and next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            put(self, key, content, durable)

        with monkeypatch.context() as patch:
            patch.setattr(Folder, "put", put_until_full)
            with pytest.raises((OSError, sweep.SweepError), match="No space"):
                sweep.reduce(store)
        assert_whole(store)
        if Path(store, "_sweep/manifest").exists():
            break
    assert 3 < allowed < 99


def test_an_upgrade_syncs_each_checkpoint_before_it_deletes_the_old(monkeypatch):
    """After a power cut, the chains of a changed sampler could not be made again."""
    put, synced = Folder.put, {}

    def noting(self, key, content, durable=False):
        synced[key] = durable
        put(self, key, content, durable)

    monkeypatch.setattr(Folder, "put", noting)
    sweep.reduce(unpacked())
    assert {durable for key, durable in synced.items() if "checkpoints" in key} == {True}


@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Object at _sweep")
def test_format_1_outlives_its_only_manifest(run):
    expected = sweep.open_results(store := unpacked())
    xr.Dataset({"mine": ("k", [1.0, 2.0])}).to_zarr(store, mode="a")
    assert "sweep" not in json.loads(Path(store, "zarr.json").read_text())["attributes"]
    assert_whole(store)
    xr.testing.assert_identical(sweep.open_results(store), expected)
    run("ising", ISING, store, sweeps=20_000)
    found = sweep.open_series(store).E.sel(beta=0.4, L=4, seed=0, start="hot")
    assert np.array_equal(found, chain("ising", L=4, beta=0.4).sample(20_000)["E"])


def test_a_later_format_is_refused(run):
    run("gaussian", store="s.zarr", sweeps=100)
    path = Path("s.zarr/zarr.json")
    path.write_text(path.read_text().replace('"format": 2', '"format": 99'))
    with pytest.raises(sweep.InputError, match="upgrade sweep"):
        sweep.open_results("s.zarr")


@pytest.mark.parametrize("name", ["plain", "vectors", "glass"])
def test_format_2_opens_whole_and_goes_on(name, client):
    """Version 0.2.0 wrote these stores, from the workflows beside them."""
    store = f"{unpacked('format-2')}/{name}"
    workflow, before = json.loads(Path(f"{store}.json").read_text()), modified(store)
    written = xr.open_zarr(store, group="results", consolidated=False).load()
    xr.testing.assert_equal(sweep.open_results(store).energy_err, written.energy_err)
    assert written.energy.notnull().any()
    assert modified(store) == before

    workflow["run"]["sweeps"] *= 2
    longer, whole = (sweep.run(workflow, x, client, progress=False) for x in (store, "whole.zarr"))
    assert longer.sweeps.max() == 2 * written.sweeps.max()
    xr.testing.assert_allclose(longer.energy, whole.energy, rtol=1e-12)
