"""Samples know whose they are: no history of a store makes one point show another's numbers."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sweep
from sweep.errors import ExpelledError
from sweep.models.built_in import BUILT_IN
from sweep.store.claim import Claim
from sweep.store.store import Store
from sweep.study.advance import Advance, Course
from sweep.study.context import Context
from tests.helpers import assert_same_study, modified

SWEEPS = 20_000  # a whole chunk, and part of another


@pytest.fixture
def ising(run):
    def ising(store, *betas, seed=(0,), sweeps=SWEEPS):
        grid = {"beta": betas, "seed": seed}
        if not os.path.exists(store):  # a short first run makes the chunks short
            run({"name": "ising", "L": 4}, grid, store, sweeps=100)
        return run({"name": "ising", "L": 4}, grid, store, sweeps=sweeps)

    return ising


@pytest.fixture
def assert_as_fresh(ising, made_once):
    def assert_as_fresh(store, *betas):
        ising(store, *betas)
        made_once(ising, "fresh.zarr", *betas)
        assert_same_study(store, "fresh.zarr")
        plain = xr.open_zarr(store, group="series", consolidated=False).sortby("beta")
        np.testing.assert_array_equal(plain.E, sweep.open_series("fresh.zarr").E)

    return assert_as_fresh


@pytest.mark.parametrize("ending", ["deleted", "released", "taken over"])
def test_a_task_of_a_dead_run_cannot_write(ising, ending):
    ising("s.zarr", 0.3)
    store = Store.open("s.zarr")
    job = Advance((Course(store.chains(store.manifest.point((0,)))[0], 3 * SWEEPS),), 1e-7)
    with Claim(store.files) as claim:
        context = replace(Context.of(store, BUILT_IN["ising"]), gate=claim.gate)
        if ending == "deleted":
            shutil.rmtree("s.zarr")
        elif ending == "released":
            claim.__exit__()
        else:
            claim._ended.set()
            claim._heart.join()
            os.remove(f"s.zarr/{claim.key}")
        ising("s.zarr", 0.5)
        before = modified("s.zarr")
        with pytest.raises(ExpelledError, match="taken over"):
            job.run(context, np.inf)
    assert modified("s.zarr") == before


@pytest.mark.parametrize(
    "keys", [["zarr.json"], ["_sweep/manifest"], ["zarr.json", "_sweep/manifest"]]
)
def test_an_older_manifest_is_put_back(ising, assert_as_fresh, keys):
    ising("s.zarr", 0.3)
    shutil.copytree("s.zarr", "older.zarr")
    ising("s.zarr", 0.3, 0.5)
    for key in keys:
        shutil.copy(f"older.zarr/{key}", f"s.zarr/{key}")
    chunks = modified("s.zarr", "series/?/c.*")
    assert_as_fresh("s.zarr", 0.2, 0.3, 0.5)
    assert len(keys) == 2 or chunks.items() <= modified("s.zarr").items()


def test_only_the_private_folder_is_copied(ising, assert_as_fresh):
    ising("s.zarr", 0.5)
    ising("s.zarr", 0.3, 0.5)
    shutil.copytree("s.zarr/_sweep", "copy.zarr/_sweep")
    assert_as_fresh("copy.zarr", 0.3, 0.5)


def test_two_copies_grow_apart_and_one_is_copied_over_the_other(ising):
    ising("a.zarr", 0.3)
    shutil.copytree("a.zarr", "b.zarr")
    ising("a.zarr", 0.5, sweeps=2 * SWEEPS)
    ising("b.zarr", 0.2)
    shutil.copytree("b.zarr", "a.zarr", dirs_exist_ok=True)
    ising("a.zarr", 0.3, sweeps=2 * SWEEPS)
    plain = xr.open_zarr("a.zarr", group="series", consolidated=False)
    assert plain.E.sel(beta=0.2)[..., SWEEPS:].isnull().all()
    for store in "a.zarr", "fresh.zarr":
        ising(store, 0.2, 0.3, 0.5, sweeps=2 * SWEEPS)
    assert_same_study("a.zarr", "fresh.zarr")


@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Object at _sweep")
@pytest.mark.parametrize(
    "harm",
    [
        lambda: os.remove("s.zarr/zarr.json"),
        lambda: os.remove("s.zarr/_sweep/manifest"),
        lambda: Path("s.zarr/zarr.json").write_text('{"attributes": {"sweep": {"form'),
        lambda: xr.Dataset({"mine": ("k", [1, 2])}, attrs={"by": "me"}).to_zarr("s.zarr", mode="a"),
        lambda: xr.Dataset({"mine": ("k", [1, 2])}).to_zarr("s.zarr", group="notes", mode="a"),
    ],
    ids=["no root", "no copy", "cut root", "append", "append a group"],
)
def test_nothing_is_lost_with_one_manifest(ising, assert_as_fresh, harm):
    expected = ising("s.zarr", 0.3)
    harm()
    mine, kept = modified("s.zarr", "**/mine/**/*"), modified("s.zarr", "_sweep/checkpoints/*/*")
    xr.testing.assert_identical(sweep.open_results("s.zarr"), expected)
    assert_as_fresh("s.zarr", 0.3, 0.4)
    assert (mine | kept).items() <= modified("s.zarr").items()
    assert Path("s.zarr/zarr.json").read_text().count('"checksum"') == 1
    assert Path("s.zarr/_sweep/manifest").exists()


@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Object at")
@pytest.mark.parametrize("group", ["series", "results"])
def test_a_users_array_in_our_groups_keeps_its_labels(ising, assert_as_fresh, group):
    ising("s.zarr", 0.4, 0.5)
    mine = (2 * ising("s.zarr", 0.3, 0.4, 0.5).energy).to_dataset(name="mine")
    mine.to_zarr("s.zarr", group=group, mode="a")
    with pytest.warns(UserWarning, match=f"now in {group}_kept_1"):
        assert_as_fresh("s.zarr", 0.2, 0.3, 0.4, 0.5)
    kept = xr.open_zarr("s.zarr", group=f"{group}_kept_1", consolidated=False)
    assert kept.mine.to_series().equals(mine.mine.to_series())
    assert "mine" not in xr.open_zarr("s.zarr", group=group, consolidated=False)


def test_a_record_of_chains_that_the_store_lacks_does_not_count(ising, assert_as_fresh):
    ising("s.zarr", 0.3)
    ising("more.zarr", 0.3, seed=(0, 7))
    shutil.copy("more.zarr/_sweep/records/0", "s.zarr/_sweep/records/0")
    assert sweep.open_results("s.zarr").status == "incomplete"
    assert_as_fresh("s.zarr", 0.3)


def test_without_any_manifest_nothing_is_touched(ising):
    ising("s.zarr", 0.3)
    for key in "zarr.json", "_sweep/manifest":
        os.remove(f"s.zarr/{key}")
    before = modified("s.zarr")
    with pytest.raises(sweep.DamageError, match="restore one from a copy"):
        ising("s.zarr", 0.5)
    assert modified("s.zarr") == before


BETAS, SEEDS = (0.2, 0.3, 0.4), (0, 1)
HISTORY = st.lists(
    st.tuples(st.sampled_from(BETAS), st.sampled_from(SEEDS), st.sampled_from([500, SWEEPS])),
    min_size=1,
    max_size=2,
)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(HISTORY, HISTORY, st.integers(0, 2**32))
def test_files_mixed_deleted_and_restored_at_random(ising, ours, theirs, seed):
    for store in "a.zarr", "b.zarr", "older.zarr":
        shutil.rmtree(store, ignore_errors=True)
    for store, history in ("a.zarr", ours), ("b.zarr", theirs):
        for beta, chain_seed, sweeps in history:
            ising(store, beta, seed=[chain_seed], sweeps=sweeps)
            if not os.path.exists("older.zarr"):
                shutil.copytree(store, "older.zarr")
    rng = np.random.default_rng(seed)
    for source in "b.zarr", "older.zarr", None:
        share = rng.choice([0.05, 0.5, 1] if source else [0, 0.05, 0.3])
        for path in sorted(modified(source or "a.zarr")):
            if rng.random() < share:
                (target := Path("a.zarr", *path.parts[1:])).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copy(path, target) if source else path.unlink()
    if not os.path.exists("fresh.zarr"):
        ising("fresh.zarr", *BETAS, seed=SEEDS)
    if any(Path("a.zarr", key).exists() for key in ("zarr.json", "_sweep/manifest")):
        ising("a.zarr", *BETAS, seed=SEEDS)
        assert_same_study("a.zarr", "fresh.zarr")
    else:
        with pytest.raises(sweep.DamageError, match="its manifest"):
            ising("a.zarr", *BETAS, seed=SEEDS)
