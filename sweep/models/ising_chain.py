"""How an Ising chain starts and advances, under each update.

The state is that of `sitewise`, with spins of ±1, followed by the packed kernel's coins.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.packed_loop import Sitewise
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models import dynamics, packed_ising, sitewise
from sweep.models.magnet import CLUSTER_UPDATES
from sweep.models.protocol import Named, Parameters
from sweep.models.sitewise import State


def is_staggered(p: Parameters) -> bool:
    """Whether the order parameter is the staggered magnetisation."""
    return bool(p.coupling < 0 and not lattice_of(p).frustrated(couplings_of(p)))


def packed_sweeps_per_wolff_sweep(p: Parameters) -> int:
    """So many take less time than the clusters do, and gave the most effective samples."""
    return int(min(2 * p.L, 48))


def start(p: Parameters, start: str, rng: np.random.Generator) -> State:
    """A ground state, or uniformly random spins."""
    return _state(p, start, rng, _clusters(p._replace(correlation_length=False)))


def advance(state: State, p: Parameters, _: Any, every: int, out: Named) -> int:
    """Fill `out`, and return the number of spins that Wolff clusters flipped."""
    spins = state[0]
    up = (spins > 0).view(np.uint8)
    run = _packed if p.update in ("metropolis", "wolff") else _sitewise
    if _is_gauged(p):
        up ^= lattice_of(p).parity()
        swapped = Named(out, M=out.M_staggered, M_staggered=out.M)
        flipped = run((up, *state[1:]), p, every, swapped)
        np.negative(out.E, out=out.E)
        up ^= lattice_of(p).parity()
    else:
        flipped = run((up, *state[1:]), p, every, out)
    spins[...] = 2 * up.view(np.int8) - 1
    return flipped


def _is_gauged(p: Parameters) -> bool:
    """Clusters see an antiferromagnet as a ferromagnet, with every other spin turned over."""
    return bool(p.coupling < 0 and p.update in CLUSTER_UPDATES)


def _couplings(p: Parameters) -> dynamics.Couplings:
    coupling = -p.coupling if _is_gauged(p) else p.coupling
    return dynamics.Couplings(p.beta, coupling, p.field, p.acceptance)


def _packed(state: State, p: Parameters, every: int, out: Named) -> int:
    up, random, bond_coins, clusters, flip_coins = state
    lattice, couplings, wolff = lattice_of(p), _couplings(p), p.update == "wolff"
    steps = None
    if wolff or p.correlation_length:
        weights = dynamics.waves(lattice, p.correlation_length, couplings.coupling < 0)
        sites = dynamics.site_tables(lattice, couplings, None, True, weights)
        local_sweeps = packed_sweeps_per_wolff_sweep(p)
        steps = Sitewise(sites, random, bond_coins, int(clusters[0]), local_sweeps)
    flat = sitewise.with_ghosts(up, lattice)
    flipped = packed_ising.advance(flat, flip_coins, lattice, couplings, every, out, steps)
    up[...] = flat[: lattice.sites].reshape(up.shape)
    return flipped


def _sitewise(state: State, p: Parameters, every: int, out: Named) -> int:
    couplings = _couplings(p)
    _, rows = sitewise.run(state[:4], p, couplings, 1, every, len(out.E), couplings.coupling < 0)
    rows[0] = lattice_of(p).bonds - 2 * rows[0]
    for name, values in zip(("E", "M", "M_staggered", "accepted", "S"), rows, strict=True):
        if name in out:
            out[name][:] = values
    return 0


def _state(p: Parameters, start: str, rng: np.random.Generator, clusters: int) -> State:
    lattice = lattice_of(p)
    up = rng.integers(2, size=lattice.shape, dtype=np.int8) if start == "hot" else _ground_state(p)
    state = sitewise.new_state(2 * up - 1, rng, clusters)
    return *state, packed_ising.new_coins(lattice, _couplings(p), rng)


def _ground_state(p: Parameters) -> NDArray[np.int8]:
    """The up spins of the lowest regular pattern: uniform, alternating, or up-up-down."""
    lattice = lattice_of(p)
    uniform = np.full(lattice.shape, p.field >= 0, np.int8)
    if p.coupling >= 0:
        return uniform
    patterns = [uniform ^ lattice.parity().view(np.int8), uniform]
    if lattice.name == "triangular":
        x, y = lattice.coordinates()
        patterns.append(uniform ^ ((x + y) % 3 == 0))

    def energy(up: NDArray[np.int8]) -> float:
        neighbours = (lattice.shifted(up.astype(np.int32), k) for k in range(lattice.coordination))
        broken = sum(np.count_nonzero(other == 1 - up) for other in neighbours) / 2
        return float(2 * p.coupling * broken - 2 * p.field * np.count_nonzero(up))

    return min(patterns, key=energy)


@functools.lru_cache(maxsize=256)
def _clusters(p: Parameters) -> int:
    if p.update != "wolff":
        return 0
    state = _state(p, "cold", sitewise.pilot_generator(), 1)
    out = Named({name: np.empty(1, np.int32) for name in ("E", "M", "M_staggered")})
    return sitewise.pilot_clusters(p, state, lambda: advance(state, p, None, 1, out))
