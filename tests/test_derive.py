"""Results of one's own after the run, and the distribution of an observable."""

import shutil

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import gamma

import sweep
from sweep.statistics.distributions import edges_for, tally
from tests.helpers import BETA_C, SIGMAS, modified
from tests.test_reweighting_checks import N, oscillators

pytestmark = pytest.mark.filterwarnings("ignore:reweighting leaves NaN")

OWN = {
    "binder": lambda mean, p: 1 - mean.m4 / (3 * mean.m2**2),
    "specific_heat": lambda mean, p: p.beta**2 * p.L**2 * (mean.e2 - mean.e**2),
}
CUMULANTS = {
    "energy_cumulant": lambda mean, p: 1 - mean.E4 / (3 * mean.E2**2),
    "slope": lambda mean, p: mean.E - mean.m2E / mean.m2,
}
# The number of states of the 4 × 4 Ising model at E = -32, -28, ... 0; it is symmetric.
STATES = np.array([2, 0, 32, 64, 424, 1728, 6688, 13568, 20524])


def powers(series, p):
    return {"E2": series.E**2, "E4": series.E**4, "m2E": series.m2 * series.E}


@pytest.fixture(scope="module")
def store(client, tmp_path_factory):
    path = tmp_path_factory.mktemp("derive") / "s.zarr"
    grid = {"beta": [0.3, 0.4, BETA_C], "L": [4, 8]}
    sweep.run(
        {"model": "ising", "grid": grid, "run": {"sweeps": 5e4}}, path, client, progress=False
    )
    return path


def assert_same(found, expected, names=OWN):
    for name in names:
        for variable in filter(expected.__contains__, [name, f"{name}_err", f"{name}_tau"]):
            assert np.isfinite(expected[name]).any()
            np.testing.assert_allclose(found[variable], expected[variable], rtol=1e-9)


def test_a_built_in_formula_gives_the_built_in_result(store):
    before, stored = modified(store), sweep.open_results(store)
    found = sweep.derive(store, OWN)
    assert_same(found, stored)
    assert "energy" not in found
    assert found.status.equals(stored.status)
    assert found.discarded.equals(stored.discarded)
    assert_same(sweep.derive(store, OWN, T=[2.4, 2.7]), sweep.reweight(store, T=[2.4, 2.7]))
    assert_same(sweep.derive(store, OWN, L=8), stored.sel(L=8))
    assert modified(store) == before


def test_a_name_of_the_model_may_be_used_for_something_else(store):
    found = sweep.derive(
        store, {"energy": lambda mean, p: mean.e}, lambda series, p: {"e": 2 * series.e}
    )
    np.testing.assert_allclose(found.energy, 2 * sweep.open_results(store).energy)


@pytest.mark.parametrize("reweighted", [False, True])
def test_new_quantities_agree_with_enumeration(store, client, reweighted):
    options = {"beta": BETA_C, "client": client} if reweighted else {}
    found = sweep.derive(store, CUMULANTS, powers, L=4, **options).isel(beta=-1)
    for name, exact in {"energy_cumulant": 0.5808022, "slope": 3.0226524}.items():
        assert abs(found[name] - exact) < SIGMAS * found[f"{name}_err"] < 0.03 * exact


def test_the_cut_that_reduce_chose_holds(store):
    shutil.copytree(store, "s.zarr")
    stored = sweep.reduce("s.zarr", discard=20_000, start="hot")
    assert_same(sweep.derive("s.zarr", OWN), stored)


def test_a_new_observable_is_checked_too(run):
    run({"name": "ising", "L": 16}, {"beta": 0.55, "seeds": 4}, "s.zarr", sweeps=5000)
    assert sweep.open_results("s.zarr").status == "ok"
    signed = sweep.derive("s.zarr", {"M": lambda mean, p: mean.M})
    assert signed.status != "ok"
    assert signed.M.isnull()
    assert sweep.histogram("s.zarr", "M").density.isnull().all()


def test_with_tempering_and_with_disorder(run):
    stored = run("ising", {"beta": [0.3, 0.4], "L": 4}, "t.zarr", sweeps=5000, tempering=True)
    assert_same(sweep.derive("t.zarr", OWN), stored)
    assert_same(sweep.derive("t.zarr", OWN, beta=0.35), sweep.reweight("t.zarr", 0.35))

    glass = {"name": "ising", "lattice": "cubic", "disorder": "bimodal", "correlation_length": True}
    stored = run(glass, {"beta": [0.3], "L": 4, "realizations": 128}, "g.zarr", sweeps=4000)
    formulas = {
        "binder": sweep.Result(OWN["binder"], of_averages=True),
        "specific_heat": lambda mean, p: p.beta**2 * p.L**3 * (mean.e2 - mean.e**2),
    }
    assert_same(sweep.derive("g.zarr", formulas), stored)
    with pytest.raises(sweep.InputError, match="keeps no samples, only the means of e, e2"):
        sweep.derive("g.zarr", CUMULANTS, powers)
    with pytest.raises(sweep.InputError, match="keeps no samples"):
        sweep.histogram("g.zarr", "e")


def test_a_model_of_ones_own(run):
    model = oscillators()
    run(model, {"beta": [1.0, 1.15], "seeds": 1}, "s.zarr", sweeps=20_000)
    options = {"beta": 1.1, "workflow": sweep.Workflow(model, {"beta": 1}, {"sweeps": 1})}
    found = sweep.derive("s.zarr", None, lambda s, p: {"inverse": 1 / s.H}, **options)
    assert abs(found.inverse - 1.1 / (N / 2 - 1)) < SIGMAS * found.inverse_err < 1e-3

    found = sweep.histogram("s.zarr", "H", **options).squeeze()
    below, above = gamma.cdf([found.H + k * found.width / 2 for k in (-1, 1)], N / 2, 0, 1 / 1.1)
    assert_distribution(found, above - below)


@pytest.mark.parametrize(
    ("observables", "beta", "message"),
    [
        (lambda s, p: {"x": p.beta * s.E}, 0.35, "'x' cannot be reweighted"),
        (lambda s, p: {"x": s.E * (p.beta > 0.42)}, 0.35, "'x' cannot be reweighted"),
        (lambda s, p: {"x": s.E - s.E.mean()}, None, "one real number for each sample"),
        (lambda s, p: {"x": np.diff(s.E)}, None, "one real number for each sample"),
        (lambda s, p: {"x": s.Energy}, None, "nothing is named 'Energy'"),
        (lambda s, p: {"y": s.E}, None, "'a': nothing is named 'x'"),
        (lambda s, p: s.E, None, "must return a dict"),
        (lambda s: {}, None, "TypeError"),
        ({"x": abs}, None, "one function"),
    ],
)
def test_mistakes_are_refused(store, observables, beta, message):
    with pytest.raises(sweep.InputError, match=message):
        sweep.derive(store, {"a": lambda mean, p: mean.x}, observables, beta, L=4)


def test_an_observable_may_use_beta_at_the_runs_own(store):
    found = sweep.derive(store, observables=lambda s, p: {"x": p.beta * s.e}, L=4)
    np.testing.assert_allclose(found.x, found.beta * sweep.open_results(store).energy.sel(L=4))


def assert_distribution(found, shares):
    assert (found.density * found.width).sum() == pytest.approx(1, abs=1e-3)
    deviations = ((found.density - shares / found.width) / found.density_err).values[shares > 1e-4]
    assert np.abs(deviations).max() < SIGMAS
    assert np.sqrt(np.mean(deviations**2)) > 0.4


@pytest.mark.parametrize(("beta", "reweight"), [(0.4, False), (0.35, True)])
def test_the_histogram_of_the_energy_is_the_exact_one(store, beta, reweight):
    found = sweep.histogram(store, "e", beta, reweight=reweight, L=4).squeeze()
    states = np.r_[STATES, STATES[-2::-1]][: len(found.bin)]
    np.testing.assert_allclose(found.e, np.arange(len(states)) / 4 - 2, atol=1e-12)
    with np.errstate(divide="ignore"):
        assert_distribution(found, softmax(np.log(states) - beta * 16 * found.e.values))


def test_each_point_has_its_own_bins_or_advice(store):
    found = sweep.histogram(store, "abs_m")
    assert found.density.dims == ("beta", "L", "bin")
    assert found.abs_m.notnull().sum("bin").values.tolist() == [[9, 33]] * 3
    far = sweep.histogram(store, "e", T=[0.5, 2.5], bins=[-2, -1, 0], L=8)
    assert far.density.notnull().all("bin").values.tolist() == [True, False]
    assert "add cooler runs" in far.advice.values[1]
    with pytest.raises(sweep.InputError, match="name: nothing is named 'abs_M'; did you mean"):
        sweep.histogram(store, "abs_M")


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("most", [7, 50, 1000])
def test_discrete_values_do_not_ripple(power, most):
    values = np.tile((0.3 * np.arange(100, 273)) ** power, 3)
    edges = edges_for([values], most)
    density = np.histogram(values, edges, density=True)[0][:-1]
    smooth = ((edges[1:] + edges[:-1])[:-1] / 2) ** (1 / power - 1)
    assert len(edges) <= most + 1
    assert np.ptp(density / smooth) < 0.02 * np.mean(density / smooth)


@pytest.mark.parametrize(
    "edges", [[0, 1], [-1, -0.7, 0.1, 0.2, 0.9], [0, 1e-9, 1], np.arange(9) / 10]
)
def test_counting_agrees_with_numpy(edges):
    edges = np.array(edges, float)
    values = np.r_[
        np.random.default_rng(0).normal(size=999), edges, np.nextafter(edges, -9), np.inf
    ]
    pieces = ((piece, 0.0) for piece in np.array_split(values, 5))
    counts = tally(pieces, len(values), edges, np.zeros(1))[..., 0]
    assert counts.sum(axis=0).tolist() == [len(values), *np.histogram(values, edges)[0]]
    assert np.ptp(counts[:, 0]) <= 1
