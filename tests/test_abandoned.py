"""A request that was left unfinished does not outlive the next run."""

import shutil

import pytest
import xarray as xr

import sweep
from tests.helpers import assert_same_study, interrupted_after, modified

MODEL = {"name": "ising", "L": 4}
ONE_CHAIN = {"beta": 0.2, "seeds": 1, "start": "hot"}


def abandon(run, grid, store="s.zarr", **lengths):
    with interrupted_after(1):
        run(MODEL, grid, store, checkpoint_seconds=0.01, **lengths)


def test_the_next_run_sets_it_aside_and_loses_nothing(run, cli):
    for store in "s.zarr", "clean.zarr":
        run(MODEL, {"beta": 0.3, "seeds": 1}, store, sweeps=20_000)
    abandon(run, ONE_CHAIN, sweeps=1e9)
    assert cli("results", "s.zarr").returncode == 3
    done = sweep.open_progress("s.zarr").done.sel(beta=0.2).item()
    assert done > 0

    for store in "s.zarr", "clean.zarr":
        run(MODEL, {"beta": 0.4, "seeds": 1}, store, sweeps=20_000)
    assert cli("results", "s.zarr").returncode == 0
    assert_same_study("s.zarr", "clean.zarr")
    plain = xr.open_zarr("s.zarr", group="series", consolidated=False)
    assert plain.sizes["sample"] == 20_000
    assert (plain.E.sel(beta=0.4).values == sweep.open_series("s.zarr").E.sel(beta=0.4)).all()

    again = {
        "model": MODEL,
        "grid": ONE_CHAIN,
        "run": {"sweeps": 1},
    }
    assert sweep.plan(again, "s.zarr").unfinished == 0
    found = run(MODEL, ONE_CHAIN, "s.zarr", sweeps=1)
    assert found.sweeps.item() == done


@pytest.mark.parametrize(
    "lengths", [{"sweeps": 1e9}, {"precision": {"energy": 1e-7}, "max_sweeps": 1e9}]
)
def test_an_abandoned_extension_gives_way_to_the_earlier_results(run, lengths):
    before = run(MODEL, {"beta": [0.3, 0.4], "seeds": 1}, "s.zarr", sweeps=500)
    abandon(run, {"beta": 0.3, "seeds": 1}, **lengths)
    assert sweep.open_results("s.zarr").status.sel(beta=0.3) == "incomplete"
    run(MODEL, {"beta": 0.4, "seeds": 1}, "s.zarr", sweeps=500)
    xr.testing.assert_identical(sweep.open_results("s.zarr"), before)
    assert sweep.open_series("s.zarr").sizes["sample"] < 1e8


def test_a_point_that_lacks_only_its_record_is_reduced_by_the_next_run(run):
    for store in "s.zarr", "clean.zarr":
        run(MODEL, ONE_CHAIN, store, sweeps=500)
    shutil.rmtree("s.zarr/_sweep/records")
    for store in "s.zarr", "clean.zarr":
        run(MODEL, ONE_CHAIN | {"beta": 0.3}, store, sweeps=500)
    assert_same_study("s.zarr", "clean.zarr")


def test_a_ladder_keeps_its_results_when_a_finer_precision_is_abandoned(run):
    grid, lengths = {"beta": [0.3, 0.4], "L": 4, "seeds": 1}, {"tempering": True, "max_sweeps": 1e9}
    before = run("ising", grid, "s.zarr", precision={"energy": 0.05}, **lengths)
    with interrupted_after(2):  # the stored chains are checked, and a step is stored
        run("ising", grid, "s.zarr", precision={"energy": 1e-7}, checkpoint_seconds=0.01, **lengths)
    run("ising", grid | {"L": 6}, "s.zarr", sweeps=10, tempering=True)
    after = sweep.open_results("s.zarr").sel(L=[4])
    assert (after.status == "ok").all()
    assert (after.sweeps >= before.sweeps).all()


def test_an_average_outlives_reducing_and_running_after_its_extension_is_abandoned(run):
    model, grid = MODEL | {"disorder": "bimodal"}, {"beta": 0.3, "realizations": 2000}
    before = run(model, grid, "s.zarr", sweeps=100)
    with interrupted_after(2):
        run(model, grid | {"realizations": 2}, "s.zarr", sweeps=1e9, checkpoint_seconds=0.01)
    run(model, {"beta": 0.4, "realizations": 2}, "s.zarr", sweeps=100)
    with pytest.warns(UserWarning, match=r"results at beta=0\.3 stay as they are"):
        xr.testing.assert_identical(sweep.reduce("s.zarr").sel(beta=[0.3]), before)

    checkpoints = modified("s.zarr", "_sweep/checkpoints/*/*")
    again = {"model": model, "grid": grid, "run": {"sweeps": 100}}
    assert not sweep.plan(again, "s.zarr").unfinished
    xr.testing.assert_identical(run(model, grid, "s.zarr", sweeps=100), before)
    assert modified("s.zarr", "_sweep/checkpoints/*/*") == checkpoints
    assert sweep.plan(again | {"run": {"sweeps": 200}}, "s.zarr").unfinished


def test_a_plan_counts_the_samples_that_are_set_aside(run):
    abandon(run, ONE_CHAIN, sweeps=1e9)
    files = [*modified("s.zarr", "series/*/c.*.*.*"), *modified("s.zarr", "_sweep/c*/*/[0-9]*")]
    other = {"model": MODEL, "grid": ONE_CHAIN | {"beta": 0.3}, "run": {"sweeps": 1}}
    old, new = (sweep.plan(other, store) for store in ("s.zarr", "new.zarr"))
    assert old.store_files - new.store_files == pytest.approx(len(files), abs=1)
    assert old.store_bytes - new.store_bytes > 0.9 * sum(path.stat().st_size for path in files) > 0


@pytest.mark.parametrize(("seed", "remedy"), [(0, "sweep reduce"), (1, r"seed = \[1\]")])
def test_series_are_not_dropped_before_they_are_in_the_results(run, seed, remedy):
    grid = {"beta": 0.2, "start": "hot"}
    run(MODEL, grid | {"seed": 0}, "s.zarr", sweeps=10)
    abandon(run, grid | {"seed": seed}, sweeps=1e9)
    run(MODEL, ONE_CHAIN | {"beta": 0.3}, "s.zarr", sweeps=10)
    with pytest.raises(sweep.InputError, match=remedy):
        sweep.drop("s.zarr", series=True, yes=True)
    found = run(MODEL, grid | {"seed": 1}, "s.zarr", sweeps=1) if seed else sweep.reduce("s.zarr")
    sweep.drop("s.zarr", series=True, yes=True)
    assert found.chains[0] == 2 or found.sweeps[0] > 10
