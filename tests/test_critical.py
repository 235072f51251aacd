"""Reweighting and the critical point."""

import json

import numpy as np
import pytest

import sweep
from sweep.analysis.collecting import Collect
from sweep.analysis.distributions import distribution
from sweep.execution.where import Where
from sweep.statistics import scaling
from tests.helpers import BETA_C, SIGMAS


@pytest.fixture(scope="module")
def store(client, tmp_path_factory):
    path = tmp_path_factory.mktemp("critical") / "s.zarr"
    grid = {"beta": [0.38, 0.40, 0.42, 0.435, 0.45], "L": [8, 16, 32]}
    run = {"sweeps": {8: 1e5, 16: 2e5, 32: 6e5}, "measure_every": {8: 1, 16: 2, 32: 6}}
    sweep.run({"model": "ising", "grid": grid, "run": run}, path, client, progress=False)
    return path


def test_reweighting_agrees_with_kaufman_between_the_points(store):
    found = sweep.reweight(store, beta=[0.39, 0.41, 0.428, BETA_C])
    for beta in found.beta.values:
        for L in 8, 16, 32:
            point = found.sel(beta=beta, L=L)
            for name, value in sweep.exact.kaufman(L, beta).items():
                assert abs(point[name] - value) < SIGMAS * point[f"{name}_err"]
                assert point[f"{name}_err"] < 0.003 * abs(value)


def test_no_answer_without_support(store):
    found = sweep.reweight(store, T=[1, 2.3, 10]).sel(L=32)
    assert found.energy.notnull().values.tolist() == [False, True, False]


def test_only_trustworthy_points_go_in(run):
    run({"name": "ising", "L": 32}, {"beta": 0.3}, "s.zarr", sweeps=1e4)
    run({"name": "ising", "L": 32}, {"beta": 0.44}, "s.zarr", sweeps=200)
    found = sweep.reweight("s.zarr", beta=[0.305, 0.44])
    assert found.energy.notnull().values.tolist() == [True, False]


def test_reweighting_in_a_field_and_of_continuous_spins(run):
    run({"name": "ising", "L": 4, "field": 0.1, "beta": 0.35}, store="field.zarr", sweeps=1e5)
    found = sweep.reweight("field.zarr", beta=0.4)
    assert abs(found.magnetization - 0.3893408) < SIGMAS * found.magnetization_err
    run({"name": "xy", "lattice": "chain", "L": 64}, {"beta": [0.9, 1.1]}, "xy.zarr", sweeps=2e4)
    found = sweep.reweight("xy.zarr", beta=1)
    assert abs(found.energy + 0.4463900) < SIGMAS * found.energy_err


def test_the_critical_point_and_its_exponents(store):
    found = sweep.critical(store)
    assert abs(found.beta_c - BETA_C) < 3 * found.beta_c_err < 1e-3
    assert found.transition == "continuous"
    for name, limit in {"binder_c": 0.61069, "nu_c": 1, "gamma_over_nu_c": 1.75}.items():
        assert abs(found[name] - limit) < 3 * found[f"{name}_err"] < 0.08 * limit
    pairs = sweep.crossings(store)
    assert pairs.L.values.tolist() == [8, 16]
    first, last = pairs.sel(L=8), pairs.sel(L=16)
    for name, limit in {"binder": 0.61069, "nu": 1, "gamma_over_nu": 1.75}.items():
        # Corrections to scaling fall at least as 1/L, so what is left is under the last change.
        drift, error = abs(last[name] - first[name]), last[f"{name}_err"]
        assert abs(last[name] - limit) < SIGMAS * error + drift
        assert max(error, drift / 2) < 0.01 * limit  # or the agreement would mean little

    betas = np.linspace(0.42, 0.445, 2501)
    exact = [sweep.exact.kaufman(16, beta)["specific_heat"] for beta in betas]
    peak = found.sel(L=16)
    for name, value in {"peak": max(exact), "peak_beta": betas[np.argmax(exact)]}.items():
        assert (
            abs(peak[f"specific_heat_{name}"] - value) < SIGMAS * peak[f"specific_heat_{name}_err"]
        )


def test_the_command(store, cli):
    assert "Critical point" in cli("critical", store).stdout
    assert json.loads(cli("critical", store, "--json").stdout)[0]["next_L"] == 16


def test_no_crossing_is_a_message(run, cli):
    run("ising", {"beta": [0.2, 0.25, 0.3], "L": [8, 16]}, "s.zarr", sweeps=2e4)
    with pytest.warns(UserWarning, match="no clear crossing"):
        assert sweep.crossings("s.zarr").beta.isnull().all()
    done = cli("critical", "s.zarr")
    assert done.returncode == 3
    assert "no clear crossing of L = 8 and 16" in done.stderr


def test_a_model_without_a_temperature_is_refused(run, cli):
    run("gaussian", store="s.zarr", sweeps=1e4)
    assert cli("critical", "s.zarr").returncode == 2
    with pytest.raises(sweep.InputError, match="no hamiltonian"):
        sweep.reweight("s.zarr", beta=1)


def test_an_axis_cannot_take_the_place_of_a_variable(run):
    model = sweep.Model(
        parameters={"beta": 1.0, "L": int, "barrier": float},
        start=lambda p, start, rng: np.zeros(1),
        step=lambda x, p, rng: x.fill(rng.normal()),
        measure=lambda x, p: (x[0],),
        series=["binder"],
    )
    run(model, {"L": [2, 3], "barrier": [1.0, 2.0], "seeds": 1}, "s.zarr", sweeps=100)
    with pytest.raises(sweep.InputError, match="the axis 'barrier'"):
        sweep.critical(
            "s.zarr",
            workflow={"model": model, "grid": {"L": 2, "barrier": 1.0}, "run": {"sweeps": 100}},
        )


def test_only_the_chosen_sizes_are_read(store, monkeypatch):
    read, pieces = set(), Collect.pieces
    monkeypatch.setattr(
        Collect, "pieces", lambda one, *more: read.add(one.point.along["L"]) or pieces(one, *more)
    )
    assert sweep.crossings(store, L=[8, 16]).beta.notnull().all()
    assert read == {8, 16}


@pytest.mark.parametrize(
    ("sigmas", "crosses"),
    [([-20, -8, -3.4, 0.3, 2.6, 2.5, 5], True), ([-20, -8, -3.4, 0.3, 0.2, 2.5, 5], False)],
)
def test_a_difference_may_dip_only_away_from_its_root(sigmas, crosses):
    noise = np.random.default_rng(0).standard_normal((257, 1))
    noise[0] = 0
    betas, replicas = np.arange(7.0), sigmas + noise / scaling.error(noise)
    found = scaling.crossing(scaling.Curve(betas, 0 * replicas), scaling.Curve(betas, replicas))
    assert 2.8 < found[0] < 3 if crosses else found is None


def test_a_thinned_histogram_agrees_within_its_wider_errors(store):
    study, wanted = sweep.plot.Study(store), {"L": [8]}
    edges = np.linspace(0, 1, 9) + 1e-3
    whole, thinned = (
        distribution(
            study.store,
            study.model,
            "abs_m",
            [0.43],
            edges,
            {"beta": study.axes["beta"]} | wanted,
            Where(),
            None,
            most,
        )
        for most in (None, 3000)
    )
    assert (abs(whole.density - thinned.density) < SIGMAS * thinned.density_err).all()
    assert (thinned.density_err > 2 * whole.density_err).all()
