"""G(r) and S(k) are averaged over true symmetries, and over all that an ordered chain breaks."""

import itertools

import numpy as np
import pytest

import sweep
from sweep.lattices import pairs
from sweep.lattices.parameters import couplings_of, lattice_of, point
from sweep.lattices.symmetries import symmetries, symmetrised
from tests.helpers import SIGMAS

SQUARE = {
    "vectors": [[1, 0], [0, 1]],
    "bonds": [{"cell": [1, 0], "coupling": "Jx"}, {"cell": [0, 1], "coupling": "Jy"}],
}
DOUBLED = {"vectors": [[2, 0], [0, 1]], "sites": [[0, 0], [0.5, 0]], "bonds": [{"shell": 1}]}


def magnet(lattice, L, shape=None, boundary="periodic", **couplings):
    p = point(L, lattice, shape, boundary, None, couplings)
    return lattice_of(p), couplings_of(p)


def exact_sums(lattice, J, beta, field=0.0):
    i, j, kind, sign = lattice.bond_list
    spins = np.array(list(itertools.product((1, -1), repeat=lattice.sites)), np.int8)
    H = -(spins[:, i] * spins[:, j]) @ (J[kind] * sign) - field * spins.sum(axis=1)
    return np.average(pairs.pair_sums(lattice, [spins]), axis=0, weights=np.exp(-beta * H))


@pytest.mark.parametrize(
    ("lattice", "values", "count"),
    [
        *((name, {}, 12) for name in ("triangular", "honeycomb", "kagome")),
        *((name, {}, 48) for name in ("cubic", "bcc", "fcc", "diamond", "pyrochlore")),
        ("square", {"J2": -1}, 8),
        ("square", {"boundary": "open"}, 8),
        ("square", {"boundary": ["periodic", "antiperiodic"]}, 4),
        ("square", {"shape": [1, 2]}, 4),
        (SQUARE, {"Jx": 1, "Jy": 1}, 8),
        (SQUARE, {"Jx": 1, "Jy": 2}, 4),
    ],
    ids=str,
)
def test_the_order_of_the_point_group(lattice, values, count):
    box, J = magnet(lattice, 4, **values)
    assert len({one.turn.tobytes() for one in symmetries(box, tuple(J))}) == count


@pytest.mark.parametrize(
    ("lattice", "L", "values"),
    [
        ("triangular", 3, {}),
        ("triangular", 2, {"shape": [1, 2]}),
        ("honeycomb", 2, {"J2": -0.4}),
        ("kagome", 2, {"coupling": -1}),
        ("fcc", 2, {}),
        (SQUARE, 3, {"Jx": 1, "Jy": -0.5}),
        (DOUBLED, 2, {}),
    ],
    ids=str,
)
def test_exact_sums_are_left_as_they_are(lattice, L, values):
    for edges in itertools.combinations_with_replacement(("periodic", "open", "antiperiodic"), 2):
        box, J = magnet(lattice, L, boundary=[*edges, *edges[:1] * (lattice == "fcc")], **values)
        sums = exact_sums(box, J, beta=0.3, field=0.4)
        assert symmetrised(box, J, sums) == pytest.approx(sums, abs=1e-9)


@pytest.mark.parametrize("lattice", ["kagome", "pyrochlore", DOUBLED], ids=str)
def test_any_image_of_a_configuration_gives_the_same_sums(lattice):
    box, J = magnet(lattice, 3)
    spins = np.random.default_rng(0).normal(size=box.shape)
    *cells, site = np.indices(box.shape)
    images = []
    for turn, sites, shifts in symmetries(box, tuple(J)):
        moved = (np.stack(cells, axis=-1) @ turn.T + shifts[site]) % 3
        images.append(spins[*np.moveaxis(moved, -1, 0), sites[site]])
    sums = pairs.pair_sums(box, [np.array(images)])
    assert np.ptp(sums, axis=0).max() > 1
    assert np.ptp([symmetrised(box, J, one) for one in sums], axis=0).max() < 1e-5


def test_stripes_that_keep_their_direction(run):
    model = {"name": "ising", "L": 6, "J2": -1, "beta": 0.7, "order": [[0.5, 0], [0, 0.5]]}
    results = run(model | {"correlation_function": True}, {"seeds": 3}, "s.zarr", sweeps=4000)
    S = sweep.open_arrays("s.zarr").structure_factor
    assert S.notnull().all()
    for kx, ky in (0.5, 0), (0, 0.5):
        apart = S.sel(kx=kx, ky=ky).item() / 18 - results.staggered_m2.item()
        assert abs(apart) < SIGMAS * results.staggered_m2_err.item()
