"""The store: how it opens, what it refuses, and how it survives damage."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import sweep
from sweep.models.built_in import BUILT_IN
from sweep.store import claim
from sweep.store.files import files_at
from sweep.store.store import Store
from sweep.study.context import Context
from sweep.study.sampling import sample_until
from tests.helpers import assert_agrees, assert_same_study, modified, write

GRID = {"beta": {"start": 0.40, "stop": 0.42, "num": 3}, "L": [4, 8], "seeds": 2}


@pytest.fixture
def study(run, made_once, long_tasks):
    """Runs a study whose chains have two whole chunks and part of a third."""

    def study(store="s.zarr", sweeps=40_000):
        for length in 1000, sweeps:
            found = run({"name": "ising", "L": 8}, {"beta": 0.4, "seeds": 2}, store, sweeps=length)
        return found

    for store in "reference.zarr", "s.zarr":
        made_once(study, store)
    return study


def test_results_and_series(run):
    lengths = {"sweeps": {4: 20_000, 8: 60_000}, "measure_every": {4: 1, 8: 2}}
    found = run("ising", GRID, "s.zarr", **lengths)
    assert found.energy.dims == ("beta", "L")
    assert found.temperature.sel(beta=0.4) == 2.5
    assert found.sweeps.sel(beta=0.41).values.tolist() == [20_000, 60_000]
    assert (found.starts_agree == 1).all()
    assert all(found[name].attrs["long_name"] for name in found.variables)
    assert found.energy_tau.attrs["units"] == "sweeps"

    series = sweep.open_series("s.zarr")
    assert series.E.dims == ("beta", "L", "seed", "start", "sample")
    assert series.E.chunks is not None
    assert series.sweep.sel(L=8)[-1] == 60_000
    assert series.E.sel(L=4)[..., 20_000:].isnull().all()
    point = found.sel(beta=0.42, L=4)
    alone = sweep.analyze(series.E.sel(beta=0.42, L=4) / 16, discard=point.discarded.item())
    assert alone.mean == pytest.approx(point.energy.item(), rel=1e-12)

    last = sweep.open_configurations("s.zarr", L=8)
    assert np.array_equal(last.sum(["dim_0", "dim_1"]), series.M.sel(L=8)[..., -1])
    diagnostics = sweep.open_diagnostics("s.zarr").sel(result="energy")
    assert (abs(diagnostics.by_start - found.energy) < 5 * diagnostics.by_start_err).all()
    assert diagnostics.improved.isel(level=slice(8)).notnull().all()


def test_plain_xarray_opens_the_same_data(run):
    run("ising", GRID, "s.zarr", sweeps=20_000)
    run("ising", {"beta": 0.3, "L": 8}, "s.zarr", sweeps=70_000)
    for group, ours in {"results": sweep.open_results, "series": sweep.open_series}.items():
        plain = xr.open_zarr("s.zarr", group=group, consolidated=False).sortby("beta")
        for name, expected in ours("s.zarr").data_vars.items():
            np.testing.assert_array_equal(plain[name].values.astype(expected.dtype), expected)
    assert sweep.open_results("s.zarr").status.sel(beta=0.3, L=4) == "not_requested"


def test_an_unresolved_tau_is_not_given(run):
    found = run({"name": "ising", "L": 4, "beta": 0.3}, sweeps=1e6, measure_every=100)
    assert found.status == "ok"
    assert found.energy_tau.isnull()


def test_reduce_again(study, cli):
    found = sweep.reduce("s.zarr", discard=5000, start="cold")
    assert_agrees(found, **sweep.exact.kaufman(8, 0.4))
    assert found.discarded == 5000
    assert found.starts_agree.isnull()
    assert (found.chains.item(), found.reduced_with.item()) == (2, "start=cold, discard=5000")
    assert sweep.reweight("s.zarr", beta=0.4).reduced_with == "start=cold, discard=5000"
    for options in ["results"], ["results", "--csv"], ["results", "--json"]:
        assert "start=cold, discard=5000" in cli(*options, "s.zarr").stdout
    xr.testing.assert_identical(found, sweep.open_results("s.zarr"))
    assert sweep.reduce("s.zarr", discard=10**6).status == "too_short"
    study()
    assert_same_study("s.zarr", "reference.zarr")


@pytest.mark.parametrize(
    ("model", "grid", "every", "message"),
    [
        ({"name": "xy", "L": 8}, {"beta": 0.4}, 1, "model.name"),
        ({"name": "ising", "L": 8, "lattice": "cubic"}, {"beta": 0.4}, 1, "model.lattice"),
        ({"name": "ising"}, {"beta": 0.4, "L": 8}, 1, "L: the store does not have it as an axis"),
        ({"name": "ising", "L": 8}, {"beta": 0.4}, 2, "run.measure_every"),
    ],
)
def test_another_study_is_not_mixed_in(run, study, model, grid, every, message):
    before = modified("s.zarr")
    with pytest.raises(sweep.InputError, match=message):
        run(model, grid, "s.zarr", sweeps=100, measure_every=every)
    assert modified("s.zarr") == before


@pytest.mark.parametrize("name", ["thesis.tex", "zarr.json"])
def test_a_foreign_folder_is_never_touched(run, name):
    os.mkdir("mine")
    write(f"mine/{name}", "{}")
    for store in "mine", f"mine/{name}":
        with pytest.raises(sweep.InputError, match=r"not a (sweep )?store"):
            run("gaussian", store=store, sweeps=100)
    assert [path.read_text() for path in Path("mine").iterdir()] == ["{}"]


def test_a_folder_that_a_file_browser_has_seen_is_still_empty(run):
    os.mkdir("s.zarr")
    write("s.zarr/.DS_Store", "")
    with pytest.raises(sweep.InputError, match="there is no store"):
        sweep.open_results("s.zarr")
    assert run("gaussian", store="s.zarr", sweeps=100).sweeps == 100


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


DAMAGE = {
    "flipped": flip_a_bit,
    "missing": Path.unlink,
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:40]),
    "another chain's": lambda path: shutil.copy("s.zarr/series/M/c.0.0.0.0", path),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("key", ["series/E/c.0.1.0.0", "series/M/c.0.1.0.1"])
def test_a_damaged_chunk_is_named_and_then_repaired(study, damage, key):
    DAMAGE[damage](Path("s.zarr", key))
    for read in lambda: sweep.open_series("s.zarr").load(), lambda: sweep.reduce("s.zarr"):
        with pytest.raises(sweep.DamageError, match=r"beta=0\.4, seed=1, start=cold"):
            read()
    others = modified("s.zarr", "series/?/c.0.0.*")
    study()
    assert_same_study("s.zarr", "reference.zarr")
    assert others.items() <= modified("s.zarr").items()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_named_and_then_repaired(study, damage):
    DAMAGE[damage](next(Path("s.zarr/_sweep/checkpoints").glob("*/40000-*")))
    with pytest.raises(
        sweep.DamageError, match=r"chain beta=0\.4, seed=\d, start=\w+: .*checkpoint"
    ):
        sweep.open_series("s.zarr").load()
    study()
    assert_same_study("s.zarr", "reference.zarr")


@pytest.mark.parametrize(
    "key", ["series/E/c.0.1.0.2", "series/E/zarr.json", "results/energy/c.0", "_sweep/records/0"]
)
def test_derived_files_are_restored(study, key):
    flip_a_bit(Path("s.zarr", key))
    study()
    assert_same_study("s.zarr", "reference.zarr")
    for group in "series", "results":
        found, expected = (
            xr.open_zarr(store, group=group, consolidated=False)
            for store in ("s.zarr", "reference.zarr")
        )
        xr.testing.assert_identical(found, expected)


def test_a_stale_task_that_finishes_last_rolls_nothing_back(study):
    store = Store.open("s.zarr")
    name = store.manifest.chain(store.manifest.point((0,)), (1, "cold"))
    stale = store.checkpoints().read(name, store.checkpoints().of(name)[-1])
    study(sweeps=50_000)
    with claim.Claim(store.files) as held:
        context = replace(Context.of(store, BUILT_IN["ising"]), gate=held.gate)
        for end in 20_000, 49_500:
            sample_until(context, context.checkpoints(), {name: stale}, end, np.inf, 1e-7)
    study("reference.zarr", 50_000)
    assert stale.samples == 1000
    assert_same_study("s.zarr", "reference.zarr")
    plain = xr.open_zarr("s.zarr", group="series", consolidated=False)
    assert np.array_equal(plain.E, sweep.open_series("reference.zarr").E)


def test_a_chain_keeps_two_checkpoints_whichever_bundles_it_rides_in(run):
    for seeds, sweeps in (1, 100), (2, 200), (4, 300), (3, 400), (4, 500), (4, 600):
        run({"name": "ising", "L": 4, "beta": 0.4}, {"seeds": seeds}, "s.zarr", sweeps=sweeps)
    kept = [path.name.partition("-")[0] for path in Path("s.zarr").glob("_sweep/checkpoints/*/*")]
    assert set(kept) == {"500", "600"}


def test_a_busy_store_is_refused(study):
    with claim.Claim(files_at("s.zarr")), pytest.raises(sweep.SweepError, match="is busy: process"):
        study()
    assert study().status == "ok"


def test_the_claim_of_a_dead_run_on_another_machine_lapses(study, monkeypatch):
    monkeypatch.setattr(claim, "SILENCE", 0.5)
    content = {"machine": ["elsewhere", ""], "pid": 1, "held": True, "beat": 3}
    write("s.zarr/_sweep/claims/0", json.dumps(content))
    assert study().status == "ok"
    assert not os.listdir("s.zarr/_sweep/claims")
