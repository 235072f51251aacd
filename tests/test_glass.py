"""Disordered Ising models in the compiled loop, against enumeration and exact averages."""

import itertools

import numpy as np
import pytest

from sweep.lattices.parameters import lattice_of
from sweep.models import ensembles, ising, magnet_disorder, magnet_order
from sweep.models.built_in import BUILT_IN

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
    one = magnet_disorder.quenched(ising.SPIN, p, realization, bonds)
    s = np.array(list(itertools.product([1.0, -1.0], repeat=N))) * one.occupied
    products = s[:, bonds.i] * s[:, bonds.j]
    H = -products @ one.couplings - (s @ one.fields[:, 0] if p.field else 0)
    weights = np.exp(-np.outer(betas, H - H.min()))
    weights /= weights.sum(axis=1, keepdims=True)
    m, pairs = s.mean(axis=1), np.einsum("bs,si,sj->bij", weights, s, s)
    single = {"e": H / N, "e2": (H / N) ** 2, "m": m, "abs_m": abs(m), "m2": m**2, "m4": m**4}
    order = magnet_order.order_waves(p) / 2**24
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
