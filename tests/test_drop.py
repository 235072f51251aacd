"""Dropping points, and dropping only their series."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import sweep
from sweep.text import size_in_bytes
from tests.helpers import ROOT, assert_same_study, modified, write
from tests.kills import killed_at_each_write

GRID = {"beta": [0.3, 0.44], "L": [4, 6], "seeds": 1}
LENGTHS = {"sweeps": 20_000, "snapshot_every": 10_000}


@pytest.fixture
def study(run, long_tasks):
    """Runs a study whose chains have a whole chunk. Its first β is mistyped."""

    def study(store, **grid):
        for sweeps in 100, LENGTHS["sweeps"]:
            found = run("ising", GRID | grid, store, **LENGTHS | {"sweeps": sweeps})
        return found

    study("s.zarr", beta=[0.044, 0.3, 0.44])
    return study


def stored(store):
    """The files that hold samples."""
    return [*modified(store, "series/[EM]/c.*"), *modified(store, "_sweep/c*/**/*")]


def test_a_dropped_point_leaves_no_trace_and_does_not_come_back(study, cli):
    study("clean.zarr")
    shutil.copytree("s.zarr", "backup.zarr")
    sizes = {path: path.stat().st_size for path in stored("s.zarr")}
    shown = cli("drop", "s.zarr", "beta=0.044", "--yes")
    freed = sum(size for path, size in sizes.items() if not path.exists())
    assert f"frees at least {size_in_bytes(freed)}." in shown.stderr
    assert shown.returncode == 0
    assert "2 of the 6 points" in shown.stderr
    assert "beta=0.044, L=6: ok, 20,000 sweeps" in shown.stderr
    assert_same_study("s.zarr", "clean.zarr")
    assert len(stored("s.zarr")) == len(stored("clean.zarr"))
    plain = xr.open_zarr("s.zarr", group="series", consolidated=False).E
    assert plain.sel(beta=0.044).isnull().all()
    assert (plain.sel(beta=0.44).values == sweep.open_series("s.zarr").E.sel(beta=0.44)).all()

    shutil.copy("backup.zarr/zarr.json", "s.zarr")
    for folder in "checkpoints", "records":
        shutil.copytree(
            f"backup.zarr/_sweep/{folder}", f"s.zarr/_sweep/{folder}", dirs_exist_ok=True
        )
    study("s.zarr")
    assert_same_study("s.zarr", "clean.zarr")
    study("s.zarr", beta=0.044)
    assert_same_study("s.zarr", "backup.zarr")


def test_conditions_choose_the_points(study, run, cli):
    assert cli("drop", "s.zarr", "T=3.333333", "T=2.272727", "L=4", "--yes").returncode == 0
    gone = sweep.open_results("s.zarr").status == "not_requested"
    assert gone.values.tolist() == [[False, False], [True, False], [True, False]]
    sweep.drop("s.zarr", L=6, yes=True)
    found = run({"name": "ising", "update": "wolff"}, GRID | {"L": 6}, "s.zarr", sweeps=100)
    assert (found.sweeps == 100).all()


def test_nothing_goes_without_consent_or_for_a_wrong_condition(study, cli, monkeypatch):
    before = modified("s.zarr")
    for arguments, message in {
        "beta=0.3": "no terminal",
        "--series": "no terminal",
        "--yes": "say what to drop",
        "beta=4.4 --yes": "has 0.044, 0.3, 0.44, not 4.4",
        "beta=0,3 --yes": "should be a valid number",
        "bta=0.3 --yes": "did you mean 'beta'",
        "seed=0 --yes": "no such parameter",
        "0.3 --yes": "expected a condition",
        "lattice=square --yes": "would leave no point",
    }.items():
        monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
        shown = cli("drop", "s.zarr", *arguments.split())
        assert (shown.returncode, message in shown.stderr) == (2, True), shown.stderr
    for answer, status in ("\n", 1), ("", 1), ("y\n", 0):
        assert modified("s.zarr") == before
        monkeypatch.setattr("sys.stdin", terminal := io.StringIO(answer))
        terminal.isatty = lambda: True
        assert cli("drop", "s.zarr", "beta=0.3").returncode == status
    assert 0.3 not in sweep.open_results("s.zarr").beta


@pytest.mark.parametrize("disorder", [False, True])
def test_a_ladder_goes_only_as_a_whole(run, disorder):
    model = {"name": "ising"} | ({"disorder": "bimodal"} if disorder else {})
    grid = GRID | ({"realizations": 2} if disorder else {})
    run(model, grid, "s.zarr", sweeps=100, tempering=True)
    with pytest.raises(sweep.InputError, match="rung of a ladder"):
        sweep.drop("s.zarr", beta=0.3, yes=True)
    sweep.drop("s.zarr", L=4, yes=True)
    run(model, grid | {"L": 4, "beta": [0.2, 0.3]}, "s.zarr", sweeps=100, tempering=True)
    assert (sweep.open_results("s.zarr").sweeps == 100).sum() == 4


def test_without_series_the_results_stay_and_all_else_is_refused(study, run):
    def kept():
        last = sweep.open_configurations("s.zarr", L=6, beta=0.3)
        return last, sweep.open_configurations("s.zarr", True, L=6, beta=0.3).load()

    results, configurations, files = sweep.open_results("s.zarr"), kept(), stored("s.zarr")
    size = sum(path.stat().st_size for path in files)
    sweep.drop("s.zarr", series=True, L=6, yes=True)
    assert sweep.open_series("s.zarr").E.notnull().any(
        ["beta", "seed", "start", "sample"]
    ).values.tolist() == [True, False]
    with pytest.warns(UserWarning, match="3 of 6 points were dropped"):
        xr.testing.assert_identical(sweep.reduce("s.zarr"), results)
    sweep.drop("s.zarr", series=True, yes=True)
    assert sum(path.stat().st_size for path in stored("s.zarr")) < size / 10

    files = stored("s.zarr")
    study("s.zarr")
    for refused in (
        lambda: run("ising", GRID, "s.zarr", **LENGTHS | {"sweeps": 30_000}),
        lambda: run("ising", GRID | {"seeds": 2}, "s.zarr", **LENGTHS),
        lambda: sweep.reduce("s.zarr"),
        lambda: sweep.reweight("s.zarr", beta=0.3),
        lambda: sweep.critical("s.zarr"),
        lambda: sweep.derive("s.zarr", {"e": lambda mean, _: mean.e}),
        lambda: sweep.histogram("s.zarr", "e"),
        lambda: sweep.open_series("s.zarr"),
    ):
        with pytest.raises(sweep.InputError, match=r"series .*were dropped"):
            refused()
    assert stored("s.zarr") == files
    xr.testing.assert_identical(sweep.open_results("s.zarr"), results)
    for found, expected in zip(kept(), configurations, strict=True):
        xr.testing.assert_identical(found, expected)
    again = {"model": "ising", "grid": GRID, "run": LENGTHS}
    assert sweep.plan(again, "s.zarr").store_bytes < size / 2
    assert (study("s.zarr", beta=0.35).sweeps == 20_000).all()


@pytest.mark.parametrize("what", [{"beta": 0.3}, {"series": True}])
def test_a_drop_may_be_killed_at_any_write(run, what):
    for sweeps in 100, 17_000:
        before = run(
            {"name": "ising", "L": 4}, {"beta": [0.3, 0.4], "seeds": 1}, "s.zarr", sweeps=sweeps
        )

    def drop(store):
        sweep.drop(store, yes=True, **what)

    shutil.copytree("s.zarr", "done.zarr")
    drop("done.zarr")
    for store in killed_at_each_write(drop, "s.zarr"):
        found = sweep.open_results(store)
        xr.testing.assert_identical(found.sel(beta=0.4), before.sel(beta=0.4))
        assert not any("workflow" in advice for advice in found.advice.values)
        if 0.3 in found.beta:
            drop(store)
        xr.testing.assert_identical(sweep.open_results(store), sweep.open_results("done.zarr"))
        assert {path.relative_to(store) for path in stored(store)} == {
            path.relative_to(Path("done.zarr")) for path in stored("done.zarr")
        }


def test_a_store_of_format_1_is_upgraded_and_loses_only_that():
    shutil.unpack_archive(ROOT / "tests/data/format-1.zip", "s.zarr")
    before, series = sweep.open_results("s.zarr"), sweep.open_series("s.zarr").E.load()
    sweep.drop("s.zarr", beta=before.beta[0], yes=True)
    found, left = sweep.open_results("s.zarr"), sweep.open_series("s.zarr").E
    assert before.beta[0].item() not in found.beta
    xr.testing.assert_identical(found, before.sel(found.indexes))
    assert np.array_equal(left, series.sel(left.indexes), equal_nan=True)


def test_kept_results_are_never_shown_under_a_new_definition(run):
    def study(name, result):
        source = (ROOT / "tests/data/own_model.py").read_text()
        source = source.replace("step=step,", f'step=step, results={{"y": lambda m, p: {result}}},')
        return run(f"{write(name, source)}:model", {"k": 1, "seeds": 1}, "s.zarr", sweeps=2000)

    before = study("first.py", "m.x")
    sweep.drop("s.zarr", series=True, yes=True)
    with pytest.raises(sweep.InputError, match="results have been redefined"):
        study("second.py", "2 * m.x")
    xr.testing.assert_identical(study("first.py", "m.x"), before)


def test_a_repeated_drop_does_not_take_a_value_that_prints_alike(run):
    grid = {"beta": [0.4, 0.400000001, 0.5, 0.500000001], "seeds": 1}
    run({"name": "ising", "L": 4}, grid, "s.zarr", sweeps=10)
    for condition in {"beta": 0.400000001}, {"T": 2}:
        sweep.drop("s.zarr", yes=True, **condition)
        with pytest.raises(sweep.InputError, match=f"at {next(iter(condition))}=.*dropped already"):
            sweep.drop("s.zarr", yes=True, **condition)
    assert sweep.open_results("s.zarr").beta.values.tolist() == [0.4, 0.500000001]


def test_untrusted_results_do_not_become_final_in_silence(run, cli):
    run({"name": "ising", "L": 4}, {"beta": 0.4}, "s.zarr", sweeps=10)
    assert "cannot be trusted" in cli("drop", "s.zarr", "--series", "--yes").stderr
    assert "drop the point" in sweep.open_results("s.zarr").advice.item()


def test_a_workflow_is_not_taken_for_its_store():
    workflow = sweep.Workflow("gaussian", {}, {"sweeps": 10}, "s.zarr")
    with pytest.raises(sweep.InputError, match="expected a path or URL, not a Workflow"):
        sweep.drop(workflow, series=True)
