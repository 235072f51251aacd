"""An Ising chain with one coupling on a classic lattice, where kernels of its own are far faster.

Its state is a magnet's, followed by the packed kernel's coins.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.ising.packed_loop import Sitewise
from sweep.kernels.ising.sitewise_loop import CASES, Flips, Samples, sitewise_loop
from sweep.kernels.magnets.clusters import Growth
from sweep.kernels.magnets.metropolis import BATCH
from sweep.kernels.magnets.spins import Neighbours
from sweep.lattices.lattice import Lattice
from sweep.lattices.parameters import lattice_of
from sweep.models.ising import packed
from sweep.models.magnets import neighbour_tables, ordering, sampler
from sweep.models.magnets.odds import Couplings
from sweep.models.magnets.sampler import State
from sweep.models.magnets.spin import Spin
from sweep.models.magnets.updates import (
    CLUSTER_UPDATES,
    IN_ORDER,
    clusters_per_sweep,
    pilot_generator,
)
from sweep.models.protocol import Named, Parameters

# A Wolff sweep has 2L packed sweeps, up to this many. They take less time than the clusters do,
# and gave the most effective samples.
_MOST_PACKED_SWEEPS = 48


def serves(p: Parameters) -> bool:
    """Whether these kernels can run a point. They measure no order but the uniform and Néel's."""
    return lattice_of(p).classic and not p.order and p.disorder == "none"


def start(spin: Spin, p: Parameters, start: str, rng: np.random.Generator) -> tuple[Any, ...]:
    """A ground state, or uniformly random spins."""
    spins = spin.hot(p, rng) if start == "hot" else spin.cold(p)
    return _state(spins, p, rng, _clusters(spin, p) if p.update == "wolff" else 0)


def advance(arrays: tuple[NDArray[Any], ...], p: Parameters, every: int, out: Named) -> int:
    """Fill `out`, and return the number of spins that Wolff clusters flipped."""
    state, flip_coins, lattice = State(*arrays[:-1]), arrays[-1], lattice_of(p)
    if p.update == "metropolis" and not p.correlation_length:
        return packed.advance(state.spins.ravel(), flip_coins, lattice, _couplings(p), every, out)
    up, flipped = (state.spins.ravel() > 0).view(np.uint8), 0
    if _is_gauged(p):
        up ^= lattice.parity().ravel()
        out = Named(out, M=out.M_staggered, M_staggered=out.M)
    if p.update in IN_ORDER:
        steps = _sitewise(state, p)
        flipped = packed.advance(up, flip_coins, lattice, _couplings(p), every, out, steps)
    else:
        _site_by_site(up, state, p, every, out)
    if _is_gauged(p):
        up ^= lattice.parity().ravel()
        np.negative(out.E, out=out.E)
    state.spins[...] = 2 * up.view(np.int8).reshape(lattice.shape) - 1
    return flipped


def _is_gauged(p: Parameters) -> bool:
    """Clusters see an antiferromagnet as a ferromagnet, with every other spin turned over."""
    return bool(p.coupling < 0 and p.update in CLUSTER_UPDATES)


def _couplings(p: Parameters) -> Couplings:
    return Couplings(p.beta, -p.coupling if _is_gauged(p) else p.coupling, p.field, p.acceptance)


def _sitewise(state: State, p: Parameters) -> Sitewise:
    lattice = lattice_of(p)
    sites = lattice.sites if p.update in CLUSTER_UPDATES else 0
    scratch = np.empty(sites + 1, np.int32), np.zeros(sites, np.uint8)
    changes = _couplings(p).bond_changes()
    return Sitewise(
        _neighbours(lattice),
        Growth(state.random, state.coins, changes, float(p.beta), 2, *scratch),
        _waves(p._replace(beta=None)),
        clusters=int(state.clusters[0]),
        local_sweeps=min(2 * p.L, _MOST_PACKED_SWEEPS),
    )


def _site_by_site(
    up: NDArray[np.uint8], state: State, p: Parameters, every: int, out: Named
) -> None:
    lattice, steps = lattice_of(p), _sitewise(state, p)
    z, counts = lattice.coordination, np.empty(len(out.E), np.int64)
    flips = Flips(*_flip_tables(lattice, _couplings(p)), np.empty(2 * BATCH, np.uint64))
    staggered, structure = out.get("M_staggered", out.M[:0]), out.get("S", np.empty(0))
    signs = (
        1 - 2 * lattice.parity().view(np.int8).ravel() if len(staggered) else up[:0].view(np.int8)
    )
    samples = Samples(out.E, out.M, staggered, structure, counts)
    loop = sitewise_loop(z, p.update in CLUSTER_UPDATES)
    loop(up, steps.neighbours, steps.growth, flips, signs, steps.waves, every, samples)
    out.E[:] = 2 * out.E - lattice.bonds
    if "accepted" in out:
        out.accepted[:] = counts / (every * (lattice.sites - 0.5))


@functools.lru_cache(maxsize=2)
def _neighbours(lattice: Lattice) -> Neighbours:
    """A byte for each site's row stays in the CPU's cache where four would not."""
    table = neighbour_tables.neighbours(lattice, np.ones(len(lattice.cell.bonds)), np.uint8)
    return table._replace(unrolled=(0,) * table.length)


@functools.lru_cache(maxsize=256)
def _flip_tables(lattice: Lattice, couplings: Couplings) -> tuple[Any, Any]:
    """The tables of `Flips`. A missing neighbour is the site itself, and so is never unlike it."""
    z, (ups, spin) = lattice.coordination, np.divmod(np.arange(CASES), 2)
    bonds = np.count_nonzero(_neighbours(lattice).present.reshape(-1, z), axis=1).repeat(z)
    broken = (bonds[:, None] - 2 * np.where(spin, z - ups, ups)).clip(-z, z)
    return couplings.flip_odds(z)[z + broken, spin], broken


@functools.lru_cache(maxsize=2)
def _waves(p: Parameters) -> NDArray[np.int32]:
    return ordering.structure_waves(p, uniform=_is_gauged(p))


def _state(spins: Any, p: Parameters, rng: np.random.Generator, clusters: int) -> tuple[Any, ...]:
    state = sampler.new_state(spins, rng, clusters)
    return *state, packed.new_coins(lattice_of(p), _couplings(p), rng)


@functools.lru_cache(maxsize=256)
def _clusters(spin: Spin, p: Parameters) -> int:
    p = p._replace(correlation_length=False)
    arrays = _state(spin.cold(p), p, pilot_generator(), 1)
    out = Named({name: np.empty(1, np.int32) for name in ("E", "M", "M_staggered")})
    return clusters_per_sweep(p, State(*arrays[:-1]).clusters, lambda: advance(arrays, p, 1, out))
