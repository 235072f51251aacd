"""The Ising model against exact answers, through the whole of a run."""

import numpy as np
import pytest

import sweep
from sweep.models.magnets import odds
from tests.helpers import BETA_C, assert_agrees

pytestmark = pytest.mark.physics

# The model's parameters, and the exact results.
SMALL = [
    ({"L": 2, "beta": 1}, {"energy": -1.9959821}),
    ({"L": 2, "beta": BETA_C}, {"energy": -1.6970563, "binder": 0.6269040}),
    ({"L": 3, "beta": BETA_C}, {"energy": -1.6112464, "abs_magnetization": 0.8710719}),
    ({"L": 4, "beta": 0}, {"energy": 0, "abs_magnetization": 0.1963806}),
    (
        {"L": 4, "beta": BETA_C},
        {
            "energy": -1.5656238,
            "specific_heat": 0.7832668,
            "susceptibility": 0.3473208,
            "binder": 0.6171993,
        },
    ),
    ({"L": 8, "beta": 0.5, "lattice": "chain"}, {"energy": -0.4656493}),
    ({"L": 2, "beta": 0.2, "lattice": "cubic"}, {"energy": -1.5321701}),
    ({"L": 3, "beta": 0.22, "lattice": "cubic"}, {"energy": -1.4080996, "binder": 0.4951199}),
    ({"L": 4, "beta": 0.27, "lattice": "triangular"}, {"energy": -2.2035461}),
]
LOCAL_ONLY = [
    ({"L": 4, "beta": 0.4, "field": 0.1}, {"energy": -1.4519510, "magnetization": 0.3893408}),
    ({"L": 3, "beta": 1, "lattice": "triangular", "coupling": -1}, {"energy": -0.9879135}),
]
LARGE = [
    ({"L": 16, "beta": BETA_C}, {"energy": -1.4530649, "specific_heat": 1.4987050}),
    ({"L": 33, "beta": 0.42}, {"energy": -1.2371263, "specific_heat": 1.4010359}),
    ({"L": 64, "beta": BETA_C}, {"energy": -1.4239384, "specific_heat": 2.1922114}),
]
LOCAL = ["metropolis", "random-site"]
UPDATES = [*LOCAL, "wolff", "swendsen-wang"]


def ising(**values):
    return {"name": "ising", **values}


@pytest.mark.parametrize(("values", "exact"), SMALL + LOCAL_ONLY, ids=str)
def test_enumeration(values, exact):
    found = sweep.exact.enumerate_ising(**values)
    assert {name: found[name] for name in exact} == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize(
    ("values", "exact"),
    [
        *LARGE,
        *SMALL[:1],
        ({"L": 64, "beta": 0.8}, {"energy": -1.9848513}),
        ({"L": 4, "beta": 1.55}, {"energy": -1.9999669}),
        ({"L": 256, "beta": BETA_C}, {"energy": -1.4166450, "specific_heat": 2.8797863}),
    ],
    ids=str,
)
def test_kaufman(values, exact):
    found = sweep.exact.kaufman(**values)
    assert {name: found[name] for name in exact} == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize(("values", "exact"), SMALL, ids=str)
def test_small_lattices(run, update, values, exact):
    assert_agrees(run(ising(update=update, **values), sweeps=1e5), **exact)


@pytest.mark.parametrize("update", LOCAL)
@pytest.mark.parametrize("acceptance", ["metropolis", "barker"])
@pytest.mark.parametrize(("values", "exact"), LOCAL_ONLY + SMALL[1:4], ids=str)
def test_fields_frustration_and_both_rules(run, update, acceptance, values, exact):
    assert_agrees(run(ising(update=update, acceptance=acceptance, **values), sweeps=1e5), **exact)


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize(
    "values",
    [
        {"L": 3, "beta": 0.6, "lattice": "honeycomb"},
        {"L": 4, "beta": 0.5, "boundary": "open"},
        {"L": 3, "beta": 0.25, "boundary": "open", "coupling": -2},
        {"L": 4, "beta": 0.8, "coupling": -0.5},
    ],
    ids=str,
)
def test_other_lattices_and_couplings(run, update, values):
    exact = sweep.exact.enumerate_ising(**values)
    del exact["magnetization"], exact["entropy"]
    assert_agrees(run(ising(update=update, **values), sweeps=1e5), **exact)


@pytest.mark.parametrize("update", UPDATES)
def test_staggered_order_mirrors_the_ferromagnet(run, update):
    found = run(ising(L=4, beta=BETA_C, coupling=-1, update=update), sweeps=1e5)
    assert_agrees(found, staggered_susceptibility=0.3473208, staggered_binder=0.6171993)


@pytest.mark.parametrize(
    ("update", "case", "sweeps"),
    [
        *(("metropolis", case, 3e5) for case in LARGE),
        *((update, LARGE[0], 5e4) for update in UPDATES[1:]),
        ("wolff", LARGE[1], 1e4),
    ],
    ids=str,
)
def test_larger_lattices(run, update, case, sweeps):
    assert_agrees(run(ising(update=update, **case[0]), sweeps=sweeps), **case[1])


def test_fourth_moment_does_not_overflow(run):
    found = run(ising(L=256, beta=BETA_C, update="wolff"), {"seeds": 1}, sweeps=2000)
    assert_agrees(found, energy=-1.4166450, specific_heat=2.8797863, binder=0.61069)


def test_a_sweep_of_sure_moves_fails_these_tests(run, monkeypatch):
    """The negative control: the plain chequerboard, which proposes every flip."""
    monkeypatch.setattr(odds.Couplings, "proposed", lambda *_: 1)
    found = run(ising(L=8, beta=0.5 + 1e-9, lattice="chain"), {"start": "cold"}, sweeps=1e5)
    with pytest.raises(AssertionError, match="σ from"):
        assert_agrees(found, energy=-0.4656493)


@pytest.mark.parametrize(
    ("update", "L", "tau", "error"),
    [
        ("random-site", 8, 6.8, 0.2),
        ("random-site", 16, 20.5, 0.7),
        ("swendsen-wang", 8, 2.59, 0.04),
        ("swendsen-wang", 16, 3.24, 0.05),
    ],
)
def test_known_autocorrelation_times(run, update, L, tau, error):
    found = run(ising(L=L, beta=BETA_C, update=update), sweeps=5e4)
    assert abs(found.energy_tau - tau) < 4 * np.hypot(error, found.energy_tau_err)
    assert found.energy_tau_err < 0.1 * tau


def test_a_short_critical_run_gets_no_number_but_advice(run):
    found = run(ising(L=64, beta=BETA_C), store="s.zarr", sweeps=1000)
    assert found.status != "ok"
    assert found.energy.isnull()
    assert all(word in found.advice.item() for word in ("sweeps per chain", "wolff", "new store"))
    assert sweep.open_results("s.zarr", provisional=True).energy.notnull()


def test_no_stripe_survives_the_cut(run):
    betas = [0.8 + k * 1e-9 for k in range(12)]
    found = run(ising(L=64), {"beta": betas}, store="s.zarr", sweeps=2e5, measure_every=10)
    # A stripe lasts, unlike a thermal spike of the same height.
    series = (sweep.open_series("s.zarr").E / 64**2).coarsen(sample=10).mean().load()
    assert series.where(series.sweep > 1000).max() > -1.93
    good = found.beta[found.status == "ok"]
    assert len(good) >= 6
    for beta in good:
        assert_agrees(point := found.sel(beta=beta), energy=-1.9848513)
        assert series.sel(beta=beta).where(series.sweep > point.discarded).max() < -1.95


def test_a_frozen_point_is_constant_unless_a_stripe_stays(run):
    betas = [3 + k * 1e-9 for k in range(16)]
    found = run(ising(L=64), {"beta": betas, "seeds": 2}, store="s.zarr", sweeps=4000)
    energies = sweep.open_series("s.zarr").E.isel(sample=slice(2000, None)).load()
    frozen = (energies == -2 * 64**2).all(["seed", "start", "sample"])
    striped = (energies > -2 * 64**2 + 100).all("sample").any(["seed", "start"])
    assert frozen.any()
    assert striped.any()
    assert (found.status[frozen] == "constant").all()
    assert (found.energy[frozen] == -2).all()
    assert "any rarer event" in found.advice[frozen][0].item()
    assert found.energy_err.isnull().all()
    assert found.energy[striped].isnull().all()


def test_too_few_excitations(run):
    found = run(ising(L=4), {"beta": [1.55 + k * 1e-9 for k in range(8)]}, sweeps=1e4)
    assert (found.status == "too_short").all()


@pytest.mark.parametrize("update", ["metropolis", "wolff", "swendsen-wang"])
def test_correlation_length_at_criticality(run, update):
    found = run(ising(L=16, beta=BETA_C, update=update, correlation_length=True), sweeps=5e4)
    assert found.xi / 16 == pytest.approx(0.905, abs=0.02)  # 0.005 of that is finite size


def test_correlation_length_of_the_chain(run):
    found = run(ising(L=64, beta=0.7, lattice="chain", correlation_length=True), sweeps=1e5)
    assert_agrees(found, xi=np.sqrt(np.tanh(0.7)) / (1 - np.tanh(0.7)))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"field": 0.1}, "field"),
        ({"coupling": -1, "lattice": "triangular"}, "frustrated"),
        ({"coupling": -1, "L": 5}, "frustrated"),
    ],
)
def test_clusters_are_refused_where_they_do_not_hold(run, values, cause):
    with pytest.raises(sweep.InputError, match=cause):
        run(ising(**{"L": 4, "beta": 0.4, "update": "wolff"} | values), sweeps=10)
