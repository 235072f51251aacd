"""How a magnet's chains start and advance: alone, or side by side in the lanes of a vector."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.kernels import coins
from sweep.kernels.lanes import as_records, empty_lanes
from sweep.kernels.magnets.loop import Apart, Together, Views, magnet_loop
from sweep.kernels.magnets.measure import Sums
from sweep.kernels.magnets.metropolis import BATCH
from sweep.kernels.magnets.spins import Magnet
from sweep.kernels.random import streams
from sweep.kernels.simd import LANES, Words
from sweep.lattices.parameters import lattice_of
from sweep.models.magnets import kernel_tables
from sweep.models.magnets.spin import Spin
from sweep.models.magnets.updates import (
    CLUSTER_UPDATES,
    IN_ORDER,
    clusters_per_sweep,
    pilot_generator,
)
from sweep.models.protocol import Named, Parameters, Walker

# Above this, a chain runs alone: a bundle of Heisenberg chains would need over a gigabyte.
_MOST_SITES_IN_LANES = 2**21


class State(NamedTuple):
    """All that a magnet's chain remembers."""

    spins: NDArray[Any]
    random: Words  # one generator
    coins: Words  # generators of random words in bulk, and the coins of cluster bonds
    clusters: NDArray[np.int64]  # one number: the Wolff clusters in a sweep


def new_state(spins: NDArray[Any], rng: np.random.Generator, clusters: int) -> State:
    """A state that starts from `spins`."""
    return State(spins, streams(rng, 1)[0], coins.seed(rng, 1), np.array([clusters]))


def start(spin: Spin, p: Parameters, start: str, rng: np.random.Generator) -> State:
    """An ordered state, or a uniformly random one."""
    spins = spin.hot(p, rng) if start == "hot" else spin.cold(p)
    return new_state(spins, rng, _clusters(spin, p) if p.update == "wolff" else 0)


def bundle_key(p: Parameters) -> Hashable | None:
    """Chains in a bundle may differ in β, seed and start."""
    in_lanes = p.update in IN_ORDER and lattice_of(p).sites <= _MOST_SITES_IN_LANES
    return p._replace(beta=None) if in_lanes else None


def advance(spin: Spin, walkers: Sequence[Walker], every: int) -> int:
    """Fill the walkers' arrays, and return the number of spins that Wolff clusters moved."""
    p, states = walkers[0].p, [State(*walker.state) for walker in walkers]
    magnet, probes, given = kernel_tables.for_chains(spin, p._replace(beta=None))
    if not len(magnet.order):  # every site is vacant
        for values in (values for walker in walkers for values in walker.out.values()):
            values[:] = 0
        return 0
    at_each_beta = (kernel_tables.at_temperature(spin, walker.p) for walker in walkers)
    heats, bond_changes = zip(*at_each_beta, strict=True)
    lanes = (LANES,) if len(walkers) > 1 else ()

    spins = np.array(
        [given.gather(s.spins, spin.components) for s in states],
        np.uint8 if spin.colours else np.float64,
    )
    random = np.array([state.random for state in states])
    spin_views, random_views = _views(spins, lanes), _views(random, lanes)
    heat = _columns([(heat.beta, heat.step, heat.rarity) for heat in heats], lanes)
    together = Together(
        _as_spins(spin, spin_views.together, (), lanes)[: len(magnet.order)],
        as_records(random_views.together.reshape(1, -1, *lanes), 1 + len(lanes)),
        as_records(heat[None], 1 + len(lanes)),
        odds=_columns([heat.odds for heat in heats], lanes),
        tally=np.zeros((magnet.q, *lanes), np.int64),
    )
    sites = lattice_of(p).sites if p.update in CLUSTER_UPDATES else 0
    apart = Apart(
        _as_spins(spin, spins, (len(walkers),), ()),
        random,
        coins=np.array([state.coins for state in states]),
        bond_changes=np.array(bond_changes),
        beta=np.array([heat.beta for heat in heats]),
        clusters=np.concatenate([state.clusters for state in states]),
        members=np.empty(sites + 1, np.int32),
        taken=np.zeros(sites, np.uint8),
        words=np.empty(3 * BATCH, np.uint64),
    )
    samples = len(walkers[0].out.M)
    sums = Sums(*np.empty((len(Sums._fields), samples, *lanes)))
    unrolled = len(magnet.neighbours.unrolled), len(probes.bonds.unrolled)
    loop = magnet_loop(spin.name, bool(lanes), p.update, unrolled)
    moved = loop(magnet, probes, together, apart, spin_views, random_views, every, sums)

    for lane, state in enumerate(states):
        given.scatter(spins[lane], state.spins, spin.components)
        state.random[:], state.coins[:] = random[lane], apart.coins[lane]
    _record(spin, magnet, walkers, sums, every)
    return moved


def _columns(rows: Any, lanes: tuple[int, ...]) -> NDArray[Any]:
    """The chains' rows of numbers, as [number, lane] or else as [number]."""
    views = _views(np.array(rows), lanes)
    views.together[:, : len(rows)] = views.apart.T
    return views.together.reshape(len(views.together), *lanes)


def _views(rows: NDArray[Any], lanes: tuple[int, ...]) -> Views:
    """Room for the chains' `rows` as columns. A chain that is alone needs no copy."""
    columns = empty_lanes(rows.shape[1], rows.dtype) if lanes else rows.reshape(-1, 1)
    return Views(columns, rows)


def _as_spins(spin: Spin, numbers: NDArray[Any], chains: Any, lanes: Any) -> Any:
    if spin.colours:
        return numbers.reshape(*chains, -1, *lanes)
    return as_records(numbers.reshape(*chains, -1, spin.components, *lanes), 1 + len(lanes))


def _record(spin: Spin, magnet: Magnet, walkers: Sequence[Walker], sums: Sums, every: int) -> None:
    """Turn the chains' sums into their series."""
    p = walkers[0].p
    lattice, signed = lattice_of(p), not (spin.colours or spin.continuous)
    occupied = len(magnet.order)
    attempts = every * (occupied - (0.5 if p.update == "random-site" else 0))

    def energy() -> Any:
        return -sums.binding - magnet.field * sums.parallel if magnet.field else -sums.binding

    def parallel() -> Any:
        return (p.q * sums.parallel - occupied) / (p.q - 1) if spin.colours else sums.parallel

    series: dict[str, Callable[[], Any]] = {
        "H": energy,
        "E": energy if spin.continuous else lambda: -sums.binding,
        "M": lambda: sums.parallel if signed else np.sqrt(sums.uniform),
        "M_parallel": parallel,
        "M_staggered": lambda: sums.signed_order if signed and not p.order else np.sqrt(sums.order),
        "S": lambda: sums.structure / len(lattice.smallest_waves.q) / lattice.sites,
        "stiffness": lambda: sums.stiffness / lattice.dimension,
        "current2": lambda: sums.current / lattice.dimension,
        "accepted": lambda: sums.accepted / attempts,
    }
    for name in series.keys() & walkers[0].out:
        for walker, values in zip(walkers, np.atleast_2d(series[name]().T), strict=False):
            walker.out[name][:] = values


@functools.lru_cache(maxsize=256)
def _clusters(spin: Spin, p: Parameters) -> int:
    pilot = new_state(spin.cold(p), pilot_generator(), 1)
    walker = Walker(pilot, p, Named(M=np.empty(1)))
    return clusters_per_sweep(p, pilot.clusters, lambda: advance(spin, [walker], 1))
