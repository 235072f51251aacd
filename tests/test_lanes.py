"""The lanes kernel: a chain's bits in any company, its measurements, and its logarithm."""

import itertools

import numba
import numpy as np
import pytest

from sweep import exact
from sweep.kernels import chance
from sweep.kernels.magnets import potts_moves
from sweep.lattices.lattice import Lattice
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models import bundle
from sweep.models.magnets import neighbour_tables, sampler
from sweep.models.potts import potts
from sweep.models.protocol import Named
from tests.helpers import chain

MAGNETS = [
    ("ising", {"J2": -0.3, "field": 0.2}),
    ("ising", {"lattice": "kagome", "L": 3, "update": "wolff", "correlation_length": True}),
    ("potts", {"q": 3, "boundary": "open"}),
    ("potts", {"q": 40, "J2": -0.3, "field": 0.2}),
    ("potts", {"q": 4, "update": "wolff", "correlation_length": True}),
    ("xy", {"helicity": True, "L": 16, "update": "overrelaxed"}),
    ("xy", {"update": "wolff", "lattice": "triangular", "coupling": -1.0}),
    ("heisenberg", {"coupling": -1.0, "L": 6, "correlation_length": True}),
    ("heisenberg", {"update": "overrelaxed", "anisotropy": 0.3, "field": 0.1}),
]


@pytest.mark.parametrize(("name", "values"), MAGNETS, ids=str)
def test_a_chain_s_bits_depend_on_neither_its_company_nor_its_calls(name, values):
    def chains():
        starts = itertools.cycle(["hot", "cold"])
        return [chain(name, k, next(starts), **{"L": 5} | values, beta=0.2 * k) for k in range(8)]

    together, split = chains(), chains()
    assert len({bundle.bundle_key(one.model, one.p) for one in together} - {None}) == 1
    whole, parts = bundle.sample(together, 300, 2), [[] for _ in split]
    for count, groups in (1, [[7, 0, 3], [1, 2, 4, 6, 5]]), (299, [[k] for k in range(8)]):
        for group in groups:
            found = bundle.sample([split[k] for k in group], count, 2)
            for k, samples in zip(group, found, strict=True):
                parts[k].append(samples)
    for k, series in itertools.product(range(8), whole[0]):
        assert np.array_equal(whole[k][series], np.concatenate([part[series] for part in parts[k]]))
        assert all(map(np.array_equal, together[k].arrays, split[k].arrays))


@pytest.mark.parametrize(("name", "values"), MAGNETS, ids=str)
def test_measurements_match_the_configuration(name, values):
    chains = [chain(name, seed, **{"L": 5} | values, beta=0.7) for seed in range(2)]
    found, p = bundle.sample(chains, 20, 3)[1], chains[1].p
    (i, j, kind, sign), size = lattice_of(p).bond_list, lattice_of(p).sites
    spins = chains[1].arrays[0].reshape(size, -1)
    if name == "potts":
        products, single = (spins[i] == spins[j])[:, 0], p.field * (spins == 0)
        spins = (np.eye(p.q)[spins[:, 0]] - 1 / p.q) * np.sqrt(p.q / (p.q - 1))
    else:
        products = (spins[i] * spins[j]).sum(axis=1)
        single = p.field * spins[:, 0] + getattr(p, "anisotropy", 0) * spins[:, -1] ** 2
    energy = products @ (-couplings_of(p)[kind] * sign) - single.sum()
    assert chains[1].model.hamiltonian(Named(found), p)[-1] == pytest.approx(energy)
    assert np.linalg.norm(spins, axis=1) == pytest.approx(1, abs=1e-14)
    assert abs(found["M"][-1]) == pytest.approx(np.linalg.norm(spins.sum(axis=0)))


def test_many_sites_of_one_colour_do_not_overflow_the_count():
    frozen = [chain("potts", seed, "cold", q=3, L=131, beta=50.0) for seed in range(2)]
    assert bundle.sample(frozen, 1)[1]["M"] == [131**2]


@pytest.mark.parametrize("name", ["chain", "triangular", "pyrochlore"])
@pytest.mark.parametrize("boundary", ["periodic", "open", "antiperiodic"])
@pytest.mark.parametrize("L", [2, 3, 4, 7])
def test_shared_rows_give_every_site_its_own_neighbours(name, boundary, L):
    lattice = Lattice.named(name, L, boundary)
    couplings, sites = np.arange(len(lattice.cell.bonds)) + 1.0, np.arange(lattice.sites)[:, None]
    table, (other, kind, sign, _) = (
        neighbour_tables.neighbours(lattice, couplings),
        lattice.neighbour_table,
    )
    entries = table.rows[:, None] + np.arange(lattice.coordination)
    assert np.array_equal(sites + table.strides[entries], np.where(sign, other, sites))
    assert np.array_equal(table.couplings[entries], couplings[kind] * sign)
    assert np.array_equal(np.sort(neighbour_tables.sweep_order(lattice)), sites[:, 0])


@numba.njit
def logarithms(values):
    return [(chance.rough_log(u), chance.log(u)) for u in values]


def test_the_logarithm_is_exact_and_the_rough_one_keeps_its_bound():
    values = np.concatenate([np.linspace(1, 2, 10_001), np.geomspace(2.0**-53, 2.0**53, 10_001)])
    rough, fine = np.transpose(logarithms(values))
    assert abs(rough - fine).max() < 0.99 * chance.ROUGH_ERROR
    assert fine == pytest.approx(np.log(values), rel=4e-16, abs=4e-16)


@numba.njit
def shifts(q):
    return [potts_moves.shifted_colour(np.uint64(0), np.uint64(word), q) for word in range(4096)]


@pytest.mark.parametrize("q", [2, 3, 10, 129, 255])
def test_a_shift_of_colour_is_as_likely_as_its_inverse(q):
    none, *counts = np.bincount(np.array(shifts(q), int), minlength=q)
    assert (none, len(counts)) == (0, q - 1)
    assert counts == counts[::-1]
    assert min(counts) > 0


@pytest.mark.parametrize("beta", [0.0, 0.5])
def test_sure_moves_in_a_fixed_order_do_not_run_in_cycles(beta):
    ring = {"L": 4, "lattice": "chain", "beta": beta}
    for name, values in ("potts", {"q": 2}), ("ising", {"boundary": "antiperiodic"}):
        walker, counts = chain(name, 0, "cold", **ring | values), np.zeros((16, 16))
        before = None
        for _ in range(1500):
            walker.sample(1)
            now = (walker.arrays[0] > 0) @ 2 ** np.arange(4)
            if before is not None:
                counts[before, now] += 1
            before = now
        assert counts.any(axis=1).all()
        moves = counts / counts.sum(axis=1, keepdims=True)
        assert exact.is_irreducible(moves)
        assert exact.period(moves) == 1


def test_chains_of_a_large_lattice_run_alone():
    assert sampler.bundle_key(potts.at({"q": 3, "L": 1024, "beta": 1.0})) is not None
    assert sampler.bundle_key(potts.at({"q": 3, "L": 2048, "beta": 1.0})) is None
