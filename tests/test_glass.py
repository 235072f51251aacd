"""Disordered Ising models in the compiled loop, against enumeration and exact averages."""

import itertools

import numpy as np
import pytest
from scipy.stats import binom, chisquare

from sweep.lattices.parameters import lattice_of
from sweep.models import ensembles, tempering
from sweep.models.built_in import BUILT_IN
from sweep.models.ensembles import OVERLAPS
from sweep.models.ising.model import SPIN, ising
from sweep.models.magnets import disorder, ordering

pytestmark = pytest.mark.physics

REPLICAS = ((0, "cold"), (0, "hot"))
BATCHES = 40


def running(betas, model="ising", members=REPLICAS, number=0, every=2, swap_every=3, **values):
    model = BUILT_IN[model]
    ladder = tuple(model.at(values | {"beta": float(beta)}) for beta in betas)
    size = ensembles.block_size(model, ladder[0], len(ladder), len(members))
    realizations = range(number * size, (number + 1) * size)
    block = ensembles.Block(ladder, members, realizations, every, swap_every * (len(betas) > 1))
    return ensembles.ensemble(model, block)


def means(ensemble, count):
    """As [realization, rung]."""
    ensemble.advance(count, sums := ensemble.zeros())
    named = {name: total / count for name, total in sums.items() if name[0] != "_"}
    return {name: x.mean(axis=2) if x.ndim == 3 else x for name, x in named.items()}


def batch_means(ensemble, count):
    """Each mean and its standard error."""
    batches = [means(ensemble, count) for _ in range(BATCHES + 1)][1:]
    stacked = {name: np.array([batch[name] for batch in batches]) for name in batches[0]}
    return {n: (x.mean(0), x.std(0, ddof=1) / BATCHES**0.5) for n, x in stacked.items()}


def enumerated(p, realization, betas):
    """The exact means of one realization, at each β."""
    lattice = lattice_of(p)
    bonds, N = lattice.bond_list, lattice.sites
    one = disorder.quenched(SPIN, p, realization, bonds)
    s = np.array(list(itertools.product([1.0, -1.0], repeat=N))) * one.occupied
    products = s[:, bonds.i] * s[:, bonds.j]
    H = -products @ one.couplings - (s @ one.fields[:, 0] if p.field else 0)
    weights = np.exp(-np.outer(betas, H - H.min()))
    weights /= weights.sum(axis=1, keepdims=True)
    m, pairs = s.mean(axis=1), np.einsum("bs,si,sj->bij", weights, s, s)
    single = {"e": H / N, "e2": (H / N) ** 2, "m": m, "abs_m": abs(m), "m2": m**2, "m4": m**4}
    order = ordering.order_waves(p) / 2**24
    staggered = ((s @ order.T) ** 2).sum(axis=1) / N**2
    single |= {f"staggered_{n}": staggered**k for n, k in (("abs_m", 0.5), ("m2", 1), ("m4", 2))}
    found = {name: weights @ values for name, values in single.items()}
    found["q"], found["q2"] = ((weights @ s) ** 2).mean(axis=1), (pairs**2).mean(axis=(1, 2))
    found["q4"] = ((weights @ (s @ s.T / N) ** 4) * weights).sum(axis=1)
    found["link_overlap"] = ((weights @ products) ** 2 * one.present).mean(axis=1)
    if p.correlation_length:
        phases = np.array([lattice.phases(k).ravel() for k in lattice.smallest_waves.q])
        wave = np.cos(phases[:, :, None] - phases[:, None]).mean(axis=0) / N
        about = order.T @ order if len(order) else 1
        found["S"], found["q_S"] = (pairs * wave * about).sum((1, 2)), (pairs**2 * wave).sum((1, 2))
    return found


def deviations(ensemble, count, realizations, scale=1.0):
    """For each mean that fluctuates, its deviations from enumeration in standard errors."""
    ladder, found = ensemble.block.ladder, batch_means(ensemble, count)
    betas = [scale * p.beta for p in ladder]
    exact = [enumerated(ladder[0], ensemble.block.realizations[k], betas) for k in realizations]
    z = {}
    for name, (mean, error) in found.items():
        if name in exact[0]:
            off = mean[realizations] - [one[name] for one in exact]
            z[name] = (off / np.maximum(error[realizations], 1e-12))[abs(off) > 1e-9]
    return z


def assert_normal(z):
    every = np.concatenate(list(z.values()))
    assert abs(every).max() < 5.5, {name: abs(x).max(initial=0) for name, x in z.items()}
    assert 0.7 < np.sqrt(np.mean(every**2)) < 1.3


SQUARE = {"L": 3, "correlation_length": True}
CASES = {
    "bimodal": SQUARE | {"disorder": "bimodal", "p": 0.6, "coupling": 0.8},
    "sites": SQUARE | {"disorder": "site-dilution", "p": 0.7},
    "open bimodal": {"L": 3, "disorder": "bimodal", "boundary": ["open", "antiperiodic"]},
    "antiferromagnet": SQUARE
    | {"disorder": "bond-dilution", "p": 0.6, "coupling": -1.0, "L": 2, "shape": [2, 1]},
    "gaussian": SQUARE | {"disorder": "gaussian"},
    "random field": SQUARE | {"disorder": "random-field", "field": 1.5, "coupling": 0.5},
    "sites in a field": {"L": 3, "disorder": "site-dilution", "p": 0.6, "field": 0.3},
    "barker": {"L": 3, "disorder": "gaussian", "acceptance": "barker", "boundary": "open"},
}


@pytest.mark.parametrize("case", CASES)
def test_each_realization_agrees_with_its_enumeration(case):
    ensemble = running([0.0, 0.3, 0.5, 0.7, 0.9], number=1, **CASES[case])
    some = np.linspace(0, len(ensemble.block.realizations) - 1, 12).astype(int)
    assert_normal(deviations(ensemble, 300, some))


@pytest.mark.parametrize("case", ["bimodal", "gaussian"])
def test_enumeration_at_another_temperature_disagrees(case):
    z = deviations(running([0.3, 0.5, 0.7], **CASES[case]), 300, np.arange(12), scale=1.03)
    with pytest.raises(AssertionError):
        assert_normal(z)


@pytest.mark.parametrize(("case", "rungs"), [("bimodal", 1), ("bimodal", 600), ("gaussian", 41)])
def test_ladders_of_any_length_and_more_replicas(case, rungs):
    members = [(seed, "hot") for seed in range(4 + rungs % 2)]
    ensemble = running(np.linspace(0.6, 0.1, rungs)[::-1], members=members, **CASES[case])
    assert_normal(deviations(ensemble, 100, np.arange(len(ensemble.block.realizations))[-24:]))


def over_realizations(betas, blocks, count, **values):
    """Each realization's means, as [realization, rung]."""
    found = []
    for number in range(blocks):
        ensemble = running(betas, number=number, **values)
        means(ensemble, count // 4)
        found.append(means(ensemble, count))
    return {name: np.concatenate([one[name] for one in found]) for name in found[0]}


def assert_average(values, exact, ceiling):
    error = values.std(axis=0, ddof=1) / len(values) ** 0.5
    assert np.all(abs(values.mean(axis=0) - exact) < 4 * error)
    assert np.all(error < ceiling)


def test_the_average_over_all_bonds_of_a_small_square():
    mean = over_realizations([0.5, 1.0], 16, 1000, L=3, disorder="bimodal")
    cold = {name: values[:, 1] for name, values in mean.items()}
    assert_average(cold["e"], -1.1703565, 0.004)
    assert_average(9 * (cold["e2"] - cold["e"] ** 2), 0.2209092, 0.003)
    assert_average(cold["q2"], 0.5234994, 0.005)
    ratio = 3 - 2 * 0.7459318  # of q_binder
    assert_average(cold["q4"], ratio * 0.5234994**2, 0.005)


@pytest.mark.parametrize(("lattice", "z"), [("square", 4), ("honeycomb", 3), ("fcc", 12)])
def test_the_nishimori_line(lattice, z):
    beta = 0.9 / z**0.5
    values = {"lattice": lattice, "L": 3, "disorder": "bimodal", "p": (1 + np.tanh(beta)) / 2}
    mean = over_realizations([beta], 2, 400, **values)
    assert_average(mean["e"], -z / 2 * np.tanh(beta), 0.03)
    assert_average(mean["m2"] - mean["q2"], 0, 0.005)


def test_the_open_chain_with_gaussian_bonds():
    values = {"lattice": "chain", "L": 200, "boundary": "open", "disorder": "gaussian"}
    mean = over_realizations([1.0], 8, 100, **values)
    assert_average(mean["e"] * 200 / 199, -0.6057055, 0.004)
    c = BUILT_IN["ising"].link_identity(BUILT_IN["ising"].at(values | {"beta": 1.0}))
    assert_average(mean["e"] + c * (1 - mean["link_overlap"]), 0, 0.004)


@pytest.mark.parametrize("case", ["bimodal", "gaussian"])
def test_no_two_walkers_share_their_luck(case):
    """Without couplings, each spin turns over in half of the sweeps, whatever any other does."""
    ensemble = running([0.5], every=1, **CASES[case] | {"coupling": 0.0})
    walkers, states = len(ensemble.block.realizations), []
    for _ in range(1001):
        ensemble.advance(1, ensemble.zeros())
        rows = ensemble.save()["arrays"]["rows"].view(np.uint8).reshape(2, -1, 64)[:, :9]
        states.append(np.unpackbits(rows, axis=-1, bitorder="little")[..., :walkers])
    flips = 2.0 * (np.diff(states, axis=0) != 0).swapaxes(1, 2).reshape(9000, -1) - 1
    z = (flips.T @ flips)[np.triu_indices(2 * walkers, 1)] / 9000**0.5
    assert abs(z).max() < 5.5
    assert abs(z.std() - 1) < 0.03


def test_a_spin_without_neighbours_forgets_its_state_in_one_sweep():
    for field in 0.0, 1e-320:  # one walker to a bit, and to a lane
        ensemble = running([5.0], L=3, disorder="bond-dilution", p=0.0, field=field)
        assert_average(means(ensemble, 10)["m2"], 1 / 9, 0.01)


def test_the_flow_of_a_ladder_on_which_every_swap_is_accepted():
    ensemble = running([0.0] * 5, every=6, swap_every=3, **CASES["bimodal"])
    ensemble.advance(5, ensemble.zeros())
    ensemble.advance(10, sums := ensemble.zeros())
    walkers = 2 * len(ensemble.block.realizations)
    assert sums[tempering.ATTEMPTS].tolist() == [40, 40, 40, 40, 0]
    assert (sums[tempering.SWAPS] == sums[tempering.ATTEMPTS]).all()
    assert (sums[tempering.ROUND_TRIPS] == 40).all()
    assert (sums[tempering.FROM_HOT] + sums[tempering.FROM_COLD] == 20 * walkers).all()
    assert sums[tempering.FROM_COLD][0] == sums[tempering.FROM_HOT][-1] == 0
    binomial = np.bincount((2 * np.arange(10) * 64 // 18).clip(0, 63), binom.pmf(range(10), 9, 0.5))
    assert (
        chisquare(*(x[binomial > 0] for x in (sums[OVERLAPS].sum(0), 25 * walkers * binomial)))[1]
        > 1e-3
    )


@pytest.mark.parametrize("case", ["bimodal", "sites", "random field"])
def test_splitting_and_resuming_change_no_bit(case):
    whole, parts = (running([0.2, 0.4, 0.7], **CASES[case]) for _ in range(2))
    whole.advance(30, expected := whole.zeros())
    sums = parts.zeros()
    for count in 1, 7, 0, 22:
        parts.advance(count, sums)
        parts = ensembles.ensemble(BUILT_IN["ising"], parts.block, parts.save())
    np.testing.assert_equal(sums, expected)
    np.testing.assert_equal(parts.save(), whole.save())


def test_long_sums_are_those_of_the_configurations():
    """On this lattice, every count passes what a byte holds."""
    values = {"L": 23, "disorder": "site-dilution", "p": 0.9, "correlation_length": True}
    ensemble = running([0.1, 0.3, 0.6], swap_every=100, **values)
    found, p, size = means(ensemble, 1), ensemble.block.ladder[0], len(ensemble.block.realizations)
    rows = ensemble.save()["arrays"]["rows"].view(np.uint8).reshape(2, -1, 64)[:, : 23**2]
    spins = 1.0 - 2 * np.unpackbits(rows, axis=-1, bitorder="little")
    for realization, rung in (0, 0), (77, 1), (size - 1, 2):
        one = {name: x for name, (_, x) in ising.couplings(p, realization).items()}
        s = spins[..., rung * size + realization] * one["occupied"]
        bonds, alike = s[:, one["i"]] * s[:, one["j"]], s[0] * s[1]
        power = abs(np.fft.fft2(alike.reshape(23, 23))) ** 2 / 23**2
        expected = {
            "e": -2 * bonds.mean(),
            "m2": np.mean(s.mean(axis=1) ** 2),
            "q": alike.mean(),
            "link_overlap": np.mean(bonds[0] * bonds[1]),
            "q_S": (power[0, 1] + power[1, 0]) / 2,
        }
        assert {n: found[n][realization, rung] for n in expected} == pytest.approx(expected, 1e-5)


def test_one_replica_has_no_overlap():
    mean = means(running([0.3, 0.5], members=REPLICAS[:1], **CASES["bimodal"]), 5)
    assert np.isnan(mean["q2"]).all()
    assert np.isfinite(mean["e"]).all()
