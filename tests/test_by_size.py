"""Updates and temperatures that differ by size, in one store."""

import pytest
import xarray as xr

import sweep
from tests.helpers import modified, write

MODEL = {"name": "ising", "update": {4: "metropolis", 8: "wolff"}}
BETAS = {4: [0.38, 0.44, 0.5], 8: {"start": 0.42, "stop": 0.46, "num": 2}}
GRID = {"L": [4, 8], "beta": BETAS, "seeds": 1}


def test_each_size_has_the_chains_of_a_store_with_its_update_alone(run, cli):
    found = run(MODEL, GRID, "s.zarr", sweeps=20_000)
    assert found.attrs["update"] == "metropolis at L = 4; wolff at L = 8"
    assert (found.status == "ok").sum() == 5
    assert found.status.sel(L=8, beta=0.44) == "not_requested"
    for L, update in MODEL["update"].items():
        model, grid = {"name": "ising", "update": update}, GRID | {"L": L, "beta": BETAS[L]}
        run(model, grid, f"{L}.zarr", sweeps=20_000)
        alone = sweep.open_series(f"{L}.zarr")
        xr.testing.assert_equal(sweep.open_series("s.zarr").E.sel(L=[L], beta=alone.beta), alone.E)

    shown = cli("results", "s.zarr", "--csv")
    assert (shown.returncode, len(shown.stdout.splitlines())) == (0, 1 + 5)
    xr.testing.assert_identical(sweep.reduce("s.zarr"), found)
    between = sweep.reweight("s.zarr", beta=0.43).sel(beta=0.43)
    for L in 4, 8:
        point = between.sel(L=L)
        assert abs(point.energy - sweep.exact.kaufman(L, 0.43)["energy"]) < 4.5 * point.energy_err
    assert 0.4 < sweep.crossings("s.zarr").beta.sel(L=4) < 0.48


def test_a_new_size_brings_its_own_update_and_an_old_one_keeps_its_own(run):
    grid = {"beta": 0.4, "seeds": 1}
    run("ising", grid | {"L": 4}, "s.zarr", sweeps=100)
    run({"name": "ising", "update": "wolff"}, grid | {"L": 8}, "s.zarr", sweeps=100)
    run(MODEL, grid | {"L": [4, 8]}, "whole.zarr", sweeps=100)
    xr.testing.assert_identical(sweep.open_series("s.zarr"), sweep.open_series("whole.zarr"))
    assert sweep.open_configurations("s.zarr", L=8, update="wolff").L == 8
    assert sweep.open_configurations("s.zarr", update="metropolis").L.values.tolist() == [4]
    with pytest.raises(sweep.InputError, match="has wolff at L = 8, not metropolis"):
        sweep.open_configurations("s.zarr", L=8, update="metropolis")
    before = modified("s.zarr")
    with pytest.raises(sweep.InputError, match="has 'wolff' for L = 8, not 'metropolis'"):
        run("ising", grid | {"L": [4, 8]}, "s.zarr", sweeps=100)
    assert modified("s.zarr") == before


@pytest.mark.parametrize("disorder", [False, True])
def test_each_size_has_a_ladder_of_its_own(run, disorder):
    model = {"name": "ising"} | ({"disorder": "bimodal"} if disorder else {})
    grid = {"L": [4, 6], "seeds": 1} | ({"realizations": 4} if disorder else {})
    ladders, lengths = {4: [2, 4], 6: [2, 2.5, 4]}, {"sweeps": 400, "tempering": True}
    run(model, grid | {"T": ladders}, "s.zarr", **lengths)
    run(model, grid | {"L": 4, "T": ladders[4]}, "alone.zarr", **lengths)
    found, alone = (sweep.open_results(s, provisional=True) for s in ("s.zarr", "alone.zarr"))
    assert found.attrs["given_in"] == "T"
    assert (found.status == "not_requested").sum() == 1
    assert alone.energy.notnull().all()
    xr.testing.assert_identical(found.sel(L=[4], beta=alone.beta), alone)


@pytest.mark.parametrize(
    ("model", "grid", "message"),
    [
        (MODEL, GRID | {"L": [4, 16]}, "there is no entry for L = 16"),
        (MODEL, {"beta": BETAS}, "L: it is missing"),
        (MODEL | {"update": {4: "wolf", 8: "wolff"}}, GRID, r"mean 'wolff'\? \(at L = 4\)"),
        (MODEL | {"disorder": "bimodal"}, GRID | {"realizations": 2}, "cannot be used.*L=8"),
    ],
)
def test_a_wrong_table_is_refused(model, grid, message):
    with pytest.raises(sweep.InputError, match=message):
        sweep.Workflow(model, grid, {"sweeps": 100})


@pytest.mark.parametrize(
    "text", ["[" * 5000 + "]" * 5000, "[" * 300 + "]" * 300, "{" + "a." * 2000 + "a = 1}"]
)
def test_deep_nesting_gets_a_short_message(cli, text):
    for model in f"beta = {text}", f"beta = 1\nlattice = {text}":
        path = write("deep.toml", f'[model]\nname = "ising"\nL = 4\n{model}\n[run]\nsweeps = 9')
        shown = cli("plan", path)
        assert shown.returncode == 2
        assert len(shown.stderr) < 200
