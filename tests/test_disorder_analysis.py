"""Crossings, reweighting and the report, on stores with disorder or tempering."""

import numpy as np
import pytest

import sweep
from sweep.analysis import curves
from sweep.errors import InputError
from tests.helpers import BETA_C, SIGMAS
from tests.test_report import descriptions

GLASS = {"name": "ising", "lattice": "cubic", "disorder": "bimodal", "correlation_length": True}
# With every bond present this is the pure magnet, whose crossings reweighting can find as well.
PURE = {"name": "ising", "disorder": "bond-dilution", "p": 1.0}


@pytest.fixture(scope="module")
def glass(client, tmp_path_factory):
    path = tmp_path_factory.mktemp("glass") / "s.zarr"
    grid = {"T": {"start": 0.8, "stop": 2.0, "num": 8}, "L": [3, 4, 6], "realizations": 768}
    run = {"sweeps": {3: 2e3, 4: 2e3, 6: 8e3}, "tempering": True}
    sweep.run({"model": GLASS, "grid": grid, "run": run}, path, client, progress=False)
    return path


def test_a_glass_crosses_in_the_overlap(glass, cli):
    (pair,) = (found := sweep.crossings(glass, L=[3, 6])).L.values
    assert (pair, found.attrs["of"]) == (3, "q_xi")
    assert 1.1 < found["T"] < 1.5  # small sizes cross above the critical 1.102
    assert found.T_err < 0.08
    at = sweep.open_results(glass).q_xi.sel(L=6).interp(beta=found.beta.item()) / 6
    assert abs(found.q_xi_over_L - at) < 0.01
    assert "q_binder" in sweep.critical(glass, "q_binder")
    assert " T " in cli("critical", glass, "-L", 3, "-L", 6).stdout


def test_refusals(glass):
    with pytest.raises(InputError, match="cannot be reweighted"):
        sweep.reweight(glass, beta=1)
    with pytest.raises(InputError, match="no size 5"):
        sweep.critical(glass, L=[3, 5])
    with pytest.raises(InputError, match="keeps no series"):
        sweep.plot.traces(glass, L=3, beta=0.5)


def test_the_report_of_a_glass(glass):
    assert set(descriptions(sweep.report(glass))) >= {
        "q_xi",
        "Crossings: ξ/L of the overlap",
        "swap rates",
        "flow of the walkers",
        "equilibration",
        "P(q)",
        "spread of q2",
        "spread of round trips",
    }


def test_splines_agree_with_reweighting_or_give_no_number(run):
    grid = {"L": [4, 8, 12], "realizations": 256}
    run(PURE, grid | {"beta": np.linspace(0.42, 0.47, 8)}, "fine.zarr", sweeps=2e4)
    run("ising", {"L": [4, 8], "beta": [0.42, 0.45, 0.48]}, "pure.zarr", sweeps=2e5)
    found, expected = sweep.crossings("fine.zarr", L=[4, 8]), sweep.crossings("pure.zarr")
    for name in "beta", "binder":
        error = np.hypot(found[f"{name}_err"], expected[f"{name}_err"])
        assert abs(found[name] - expected[name]) < SIGMAS * error < 0.004
    run(PURE, grid | {"beta": [0.1, 0.25, 0.4, 0.5, 0.52]}, "coarse.zarr", sweeps=2e4)
    fine, coarse = (sweep.critical(f"{name}.zarr", omega=1.75) for name in ("fine", "coarse"))
    for name, value in {"beta_c": BETA_C, "nu_c": 1, "gamma_over_nu_c": 1.75}.items():
        assert abs(fine[name] - value) < 3 * fine[f"{name}_err"] < value / 3
        assert coarse[name].isnull()
    assert coarse.beta.isnull().all()
    assert "too far apart" in coarse.beta_c_advice.item()


def test_a_ladder_is_reweighted_in_step_and_a_bottleneck_is_not_ok(run, monkeypatch):
    grid = {"beta": [0.3, 0.38, 0.44, 0.5], "L": [8, 64], "seeds": 1}
    found = run("ising", grid, "s.zarr", sweeps={8: 8e3, 64: 3e3}, tempering=True)
    assert found.status.values.T.tolist() == [["ok"] * 4, ["bottleneck"] * 4]
    cuts, collect = [], curves.Collect.run
    monkeypatch.setattr(
        curves.Collect, "run", lambda job, *x: cuts.append(job.first) or collect(job, *x)
    )
    between = sweep.reweight("s.zarr", beta=0.41).sel(L=8)
    assert cuts == [found.discarded.sel(L=8).max()] * 4
    exact = sweep.exact.kaufman(8, 0.41)["energy"]
    assert abs(between.energy - exact) < SIGMAS * between.energy_err
