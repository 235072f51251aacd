"""The compiled kernels against plain, readable references."""

import functools
import itertools
from decimal import Decimal

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sweep import exact
from sweep.kernels import coins, random
from sweep.kernels.ising import layout, recipes
from sweep.kernels.simd import LANES, aligned
from sweep.lattices.cells import CLASSIC
from sweep.lattices.lattice import Lattice
from sweep.lattices.parameters import lattice_of
from sweep.models.ising import packed
from sweep.models.magnets import odds
from tests.helpers import chain


def bonds(lattice):
    """Every pair of neighbours, from the definition of each lattice."""
    steps = {"triangular": [(1, 0), (0, 1), (1, 1)], "honeycomb": [(0, 0), (-1, 0), (0, -1)]}
    number = np.arange(lattice.sites).reshape(lattice.shape)
    ends = ((0,), (1,)) if lattice.name == "honeycomb" else ((), ())
    return [
        (number[cell + ends[0]], number[tuple(other % lattice.sides) + ends[1]])
        for cell in np.ndindex(lattice.sides)
        for other in np.add(cell, steps.get(lattice.name, np.eye(lattice.dimension, dtype=int)))
        if lattice.periodic or (other == other % lattice.sides).all()
    ]


def neighbours(lattice):
    found = [[] for _ in range(lattice.sites)]
    for i, j in bonds(lattice):
        found[i].append(j)
        found[j].append(i)
    return found


def packed_order(lattice):
    """The sites in the order that a packed sweep takes them."""
    plan, order = layout.layout(lattice), []
    along = np.arange(plan.row_length)
    position = (plan.rows[:, along % 2] + along // 2).ravel()
    for first, recipe in plan.visits.reshape(-1, 2):
        live = plan.masks[plan.recipes[recipe + recipes.LIVE] :][:LANES]
        bits = 64 * first + np.flatnonzero(np.unpackbits(live.view(np.uint8), bitorder="little"))
        order += list(np.flatnonzero(np.isin(position, bits)))
    assert sorted(order) == list(range(lattice.sites))
    return order


def numpy_stream(state, count):
    generator = np.random.SFC64()
    generator.state = generator.state | {"state": {"state": np.array(state, np.uint64)}}
    return generator.random_raw(count)


@given(st.sampled_from(CLASSIC), st.integers(2, 7), st.booleans())
def test_neighbours(name, L, periodic):
    lattice = Lattice.named(name, L, "periodic" if periodic else "open")
    found = [sorted(row[row < lattice.sites]) for row in lattice.neighbour_table.other]
    assert found == list(map(sorted, neighbours(lattice)))
    assert lattice.bonds == len(bonds(lattice))


def test_scalar_generator_is_sfc64():
    state = random.streams(np.random.default_rng(1), 1)[0]
    expected, word = numpy_stream(state, 100), numba.njit(lambda state: random.word(state))
    assert [word(state) for _ in range(100)] == list(expected)


def test_every_lane_is_sfc64():
    state, out = aligned(coins.seed(np.random.default_rng(1), 0)), np.empty((50, 2, 8), np.uint64)
    start = state[: 6 * LANES].reshape(2, 3, LANES).copy()
    numba.njit(lambda state, out: coins.fair_words(state, out, out.size))(state, out.ravel())
    for vector, lane in np.ndindex(2, LANES):
        assert (out[:, vector, lane] == numpy_stream([*start[vector, :, lane], 1], 50)).all()


@numba.njit
def tosses(state, changes, out):
    tosser = coins.take_up(state)
    for k in range(len(out)):
        tosser = coins.toss(tosser, changes, state, 1, 0)
        out[k] = state[coins.FIRST_PLANE : coins.FIRST_PLANE + LANES]


def toss(probability, count):
    state, out = coins.seed(np.random.default_rng(2), 1), np.empty((count, LANES), np.uint64)
    tosses(state, coins.digit_changes([Decimal(probability)]), out)
    return out


@pytest.mark.parametrize(
    "probability", [0, 1e-6, 2**-9, 0.0294, 1 / 3, 0.5, 255 / 256, 1 - 1e-5, 1]
)
def test_coins_have_their_probability(probability):
    heads = int(np.bitwise_count(toss(probability, 400_000)).sum())
    assert stats.binomtest(heads, 512 * 400_000, probability).pvalue > 1e-5


def test_no_bit_of_the_shared_tail_serves_twice():
    """At this probability only the tail gives heads. Reuse would repeat them at one position."""
    out, p = toss(2**-9, 1_000_000), 2**-9
    for lag in 1, 2, 5:
        repeats = int(np.bitwise_count(out[lag:] & out[:-lag]).sum())
        assert stats.binomtest(repeats, 512 * (len(out) - lag), p * p).pvalue > 1e-5


@given(st.fractions(0, 1).filter(lambda p: p < 1))
def test_digits_are_exact_to_64_bits(p):
    digits = np.bitwise_xor.accumulate(coins.digit_changes([p]) & 1)
    assert int("".join(map(str, digits)), 2) == int(p * 2**64)


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ({}, [2, 3, 4, 5, 8, 16, 20, 33, 50, 64, 97, 130]),
        ({"lattice": "chain"}, [2, 3, 9, 128, 1025, 2500]),
        ({"lattice": "cubic"}, [2, 3, 8, 14, 15, 18]),
        ({"lattice": "triangular"}, [2, 3, 4, 7, 49, 50]),
        ({"lattice": "honeycomb"}, [2, 3, 23, 32]),
        ({"boundary": "open"}, [2, 3, 16, 47]),
        ({"boundary": "open", "lattice": "cubic", "field": -0.3}, [2, 3, 17]),
        ({"boundary": "open", "lattice": "triangular", "coupling": -1.0}, [2, 5, 48]),
        ({"boundary": "open", "lattice": "honeycomb", "acceptance": "barker"}, [2, 25]),
        ({"field": 0.1}, [3, 48]),
        ({"coupling": -1.0}, [4, 47, 48]),
    ],
    ids=str,
)
def test_packed_sweeps_match_a_plain_loop(monkeypatch, values, sizes):
    """With each flip probability forced to 0 or 1, a sweep is deterministic."""
    for L, salt in itertools.product(sizes, range(2)):

        def flips(cost, salt=salt):
            return int(np.random.default_rng([salt, round(100 * cost) + 10**4]).integers(2))

        monkeypatch.setattr(odds.Couplings, "odds", lambda _, cost, __: flips(cost))
        monkeypatch.setattr(packed, "_tables", packed._tables.__wrapped__)
        walker, rule = chain("ising", L=L, beta=0.4, **values), functools.cache(flips)
        p, spins = walker.p, walker.arrays[0].ravel().astype(int)
        around, order = neighbours(lattice_of(p)), packed_order(lattice_of(p))
        found = walker.sample(2)
        monkeypatch.undo()
        for sample in range(2):
            for site in order:
                cost = 2 * spins[site] * (p.coupling * spins[around[site]].sum() + p.field)
                spins[site] *= -1 if rule(cost if p.acceptance == "barker" else max(cost, 0)) else 1
            energy = -sum(spins[i] * spins[others].sum() for i, others in enumerate(around)) / 2
            assert (found["E"][sample], found["M"][sample]) == (energy, spins.sum()), L
        assert (walker.arrays[0].ravel() == spins).all(), L


def sweep_matrix(p):
    """The exact matrix of one sweep of a local Ising update, and the Boltzmann weights."""
    lattice = lattice_of(p)
    states = np.arange(2**lattice.sites)
    spins = 2 * (states[:, None] >> np.arange(lattice.sites) & 1) - 1
    energy = -p.coupling * sum(spins[:, i] * spins[:, j] for i, j in bonds(lattice))
    pi, stay = np.exp(-p.beta * (energy - p.field * spins.sum(axis=1))), np.eye(len(states))
    flips = [
        exact.metropolis_matrix(pi, stay[states ^ 1 << site], p.acceptance)
        for site in range(lattice.sites)
    ]
    if p.update == "random-site":
        step = np.mean(flips, axis=0)
        return np.linalg.matrix_power(step, lattice.sites - 1) @ (stay + step) / 2, pi
    proposed = float(odds.Couplings(p.beta, p.coupling, p.field, p.acceptance).proposed(lattice))
    steps = (proposed * flips[site] + (1 - proposed) * stay for site in packed_order(lattice))
    return functools.reduce(np.matmul, steps), pi


TINY = [{"L": 2}, {"L": 3}, {"L": 4, "lattice": "chain"}, {"L": 2, "lattice": "cubic"}]


@pytest.mark.parametrize("update", ["metropolis", "random-site"])
@pytest.mark.parametrize("acceptance", ["metropolis", "barker"])
@pytest.mark.parametrize("beta", [0.0, 0.44])
@pytest.mark.parametrize("values", TINY, ids=str)
def test_a_sweep_is_stationary_irreducible_and_aperiodic(update, acceptance, beta, values):
    matrix, pi = sweep_matrix(
        chain("ising", beta=beta, update=update, acceptance=acceptance, **values).p
    )
    assert exact.is_irreducible(matrix)
    assert exact.period(matrix) == 1
    assert exact.stationary(matrix) == pytest.approx(pi / pi.sum())


@pytest.mark.parametrize("update", ["metropolis", "random-site"])
@pytest.mark.parametrize("values", [{"beta": 0.0}, {"beta": 0.15, "field": 0.1}], ids=str)
def test_the_kernel_makes_that_very_sweep(update, values):
    walker = chain("ising", L=2, update=update, **values)
    matrix, counts, before = sweep_matrix(walker.p)[0], np.zeros((16, 16)), None
    for _ in range(12_000):
        walker.sample(1)
        now = (walker.arrays[0].ravel() > 0) @ 2 ** np.arange(4)
        if before is not None:
            counts[before, now] += 1
        before = now
    expected = counts.sum(axis=1, keepdims=True) * matrix
    seen = expected > 5
    assert stats.chi2.sf(((counts - expected)[seen] ** 2 / expected[seen]).sum(), seen.sum()) > 1e-5


@pytest.mark.parametrize("particles", [30, 2000])
def test_cell_lists_miss_no_pair(particles):
    walker = chain("gas", start="cold", beta=1.0, particles=particles, density=0.2, cutoff=2.5)
    found, x, side = walker.sample(10), walker.arrays[0], (particles / 0.2) ** (1 / 3)
    apart = (x[:, None] - x + side / 2) % side - side / 2
    r = np.linalg.norm(apart, axis=-1)[np.triu_indices(particles, 1)]
    r = r[r < 2.5]
    assert found["U"][-1] == pytest.approx((4 * (r**-12 - r**-6)).sum())
    assert found["W"][-1] == pytest.approx((48 * r**-12 - 24 * r**-6).sum())
