"""Reweighting refuses a hamiltonian or an observable for which it does not hold."""

from dataclasses import replace

import numpy as np
import pytest

import sweep
from sweep.statistics.histogram_overlap import compare
from sweep.statistics.histograms import HistogramBuilder
from sweep.store.claim import Claim
from sweep.store.store import Store

N = 64  # oscillators


def oscillators(**changes):
    """H is the sum of N/2 exponential variables, so ⟨β H⟩ = N/2. Each sample is independent."""

    def advance(state, p, rng, every, out):
        out.H[:] = rng.gamma(N / 2, 1 / p.beta, len(out.H))

    parts = {"advance": advance, "series": ["H"], "hamiltonian": lambda series, p: series.H}
    return sweep.Model(parameters={"beta": float}, start=lambda *_: np.zeros(1), **parts | changes)


def stepped(measure, **changes):
    def step(x, p, rng):
        x[0] = rng.gamma(N / 2, 1 / p.beta)

    return oscillators(advance=None, step=step, measure=measure, **changes)


def wobbly(state, p, rng, every, out):
    """Like an acceptance rate, `a` depends on β through the dynamics."""
    out.H[:], out.a[:] = rng.gamma(N / 2, 1 / p.beta, (len(out.H), 2)).T


SLIPS = {
    "per site": (oscillators(hamiltonian=lambda s, p: s.H / N), "hamiltonian cannot be"),
    "twice": (oscillators(hamiltonian=lambda s, p: 2 * s.H), "hamiltonian cannot be"),
    "constant": (oscillators(hamiltonian=lambda s, p: 0 * s.H), "'H' cannot be.*every term"),
    "sign": (oscillators(hamiltonian=lambda s, p: -s.H), "hamiltonian cannot be"),
    "beta H": (oscillators(hamiltonian=lambda s, p: p.beta * s.H), "hamiltonian depends on beta"),
    "observable": (oscillators(observables=lambda s, p: {"bH": p.beta * s.H}), "'bH'.*on beta"),
    "measure": (stepped(lambda x, p: (x[0], p.beta * x[0]), series=["H", "b"]), "'b'.*on beta"),
    "dynamics": (oscillators(advance=wobbly, series=["H", "a"]), "observable 'a' cannot be"),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_check_model_refuses(slip):
    model, message = SLIPS[slip]
    with pytest.raises(AssertionError, match=message):
        sweep.testing.check_model(model, beta=1.0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model",
    [
        oscillators(hamiltonian=lambda s, p: s.H + 1000),
        oscillators(advance=wobbly, series=["H", "a"], results={"e": lambda mean, p: mean.H}),
        stepped(
            lambda x, p: p.beta * x[0],
            observables=lambda s, p: {"H": s.H / p.beta},
            hamiltonian=lambda s, p: s.H / p.beta,
        ),
    ],
)
def test_check_model_passes_what_is_sound(model):
    sweep.testing.check_model(model, beta=1.0)


@pytest.mark.parametrize(
    ("slip", "betas"), [("per site", [1.0]), ("per site", [1, 1.2]), ("observable", [1.0])]
)
def test_reweight_refuses(run, slip, betas):
    model, message = SLIPS[slip]
    run(model, {"beta": betas, "seeds": 1}, "s.zarr", sweeps=2000)
    with pytest.raises(sweep.InputError, match=message):
        sweep.reweight("s.zarr", 1.1, workflow=sweep.Workflow(model, {"beta": 1}, {"sweeps": 1}))


def test_what_cannot_be_tested_is_not_reweighted(run):
    def only_at_one_beta(state, p, rng, every, out):
        out.H[:] = rng.gamma(N / 2, {1: 1}[p.beta], len(out.H))

    model = oscillators(advance=only_at_one_beta, hamiltonian=lambda s, p: s.H / N)
    run(model, {"beta": [1.0], "seeds": 1}, "s.zarr", sweeps=2000)
    with pytest.raises(sweep.InputError, match="cannot be tested near beta = 1,"):
        sweep.reweight("s.zarr", 1.1, workflow=sweep.Workflow(model, {"beta": 1}, {"sweeps": 1}))


def histogram(beta, energies):
    builder = HistogramBuilder(energies, 2, len(energies))
    builder.add(energies, [energies**2, energies > np.float64(50)])
    return builder.finish(beta, 0.5)


def two_phases(rng, beta, count, stuck=False):
    """Peaks at H = ±5 of width 1, in balance at β = 0. A stuck run sees only the upper one."""
    lower = rng.random(count) < (0 if stuck else 1 / (1 + np.exp(-10 * beta)))
    return histogram(beta, rng.normal(np.where(lower, -5, 5) - beta))


@pytest.mark.parametrize("counts", [(100, 100), (200, 20_000), (20_000, 20_000)])
def test_sound_runs_raise_no_alarm(counts):
    rng, (few, many), sigmas = np.random.default_rng(0), counts, []
    for _ in range(20):
        pairs = [
            [histogram(b, rng.gamma(shape, 1 / b, n)) for b, n in ((1, few), (1.2, many))]
            for shape in (0.25, 32)
        ]
        pairs.append([two_phases(rng, -0.3, few, stuck=True), two_phases(rng, 0, many)])
        pairs.append([two_phases(rng, -0.3, few), two_phases(rng, 0.1, many)])
        found = filter(None, (compare(*pair) for pair in pairs))
        sigmas += [[one.energy, *one.observables] for one in found]
    assert len(sigmas) >= 40
    assert np.max(sigmas) < 4.5
    assert 0.5 < np.sqrt(np.mean(np.square(sigmas)[:, 0])) < 1.2


def test_what_a_point_withholds_or_widens_stays_so(run):
    run("ising", {"beta": [0.1, 0.4], "L": 16}, "s.zarr", sweeps=20_000)
    store = Store.open("s.zarr")
    store.records.put(key := (0, 0), replace(store.records.get(key), withheld={"m2": 2.0}))
    record = store.records.get((1, 0))
    store.records.put((1, 0), replace(record, widening=tuple(3 * np.array(record.widening))))
    before = sweep.reweight("s.zarr", 0.4).squeeze()
    with Claim(store.files) as claim:
        store.records.save(claim.files)
    found = sweep.reweight("s.zarr", [0.1, 0.4]).squeeze()
    assert found.energy.notnull().values.tolist() == [True, True]
    assert found.m2.notnull().values.tolist() == [False, True]
    assert float(found.energy_err[1] / before.energy_err) == pytest.approx(3)
