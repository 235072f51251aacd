"""A magnet's chain on the site-by-site kernels.

Its state is the spins, a scalar generator, a vector generator with the coins of cluster bonds,
and clusters per sweep.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.kernels import coins
from sweep.kernels.chains import site_chain
from sweep.kernels.random import streams
from sweep.kernels.sites import GHOST, Shape
from sweep.lattices.lattice import Lattice
from sweep.lattices.parameters import lattice_of
from sweep.models import dynamics, magnet
from sweep.models.common import ACCEPTED
from sweep.models.protocol import Model, Named, Parameters, Series

State = tuple[NDArray[Any], ...]


def new_state(spins: NDArray[Any], rng: np.random.Generator, clusters: int = 0) -> State:
    """A state that starts from `spins`."""
    return spins, streams(rng, 1)[0], coins.seed(rng, 1), np.array([clusters])


def with_ghosts(spins: NDArray[Any], lattice: Lattice) -> NDArray[Any]:
    """A copy of the spins with one index for the site, followed by any ghost sites."""
    if spins.dtype.kind == "f":
        flat: NDArray[Any] = np.zeros((lattice.with_ghosts, spins.shape[-1]))
    else:
        flat = np.full(lattice.with_ghosts, GHOST, np.uint8)
    flat[: lattice.sites] = spins.reshape(-1, *flat.shape[1:])
    return flat


def run(
    state: State,
    p: Parameters,
    couplings: dynamics.Couplings,
    components: int,
    every: int,
    samples: int,
    staggered: bool = False,
) -> tuple[int, NDArray[np.float64]]:
    """Advance a state. Returns the spins moved by clusters, and the rows of `site_chain`."""
    spins, random, bond_coins, clusters = state
    lattice = lattice_of(p)
    weights = dynamics.waves(lattice, p.correlation_length, staggered)
    in_order = p.update != "random-site"
    sites = dynamics.site_tables(lattice, couplings, getattr(p, "q", None), in_order, weights)
    flat, rows = with_ghosts(spins, lattice), np.empty((5, samples))
    loop = site_chain(Shape(lattice.coordination, components), p.update)
    moved = loop(flat, random, bond_coins, sites, every, int(clusters[0]), rows)
    spins[...] = flat[: lattice.sites].reshape(spins.shape)
    return moved, rows


def pilot_clusters(p: Parameters, state: State, sweep: Callable[[], int]) -> int:
    """Wolff clusters per sweep, from a pilot chain whose `state` each `sweep()` advances."""

    def pilot(clusters: int) -> int:
        state[3][0] = clusters
        return sweep()

    return dynamics.clusters_per_sweep(lattice_of(p).sites, pilot)


def pilot_generator() -> np.random.Generator:
    """All chains of a point use the same pilot, so that their sweeps are alike."""
    return np.random.Generator(np.random.SFC64(0))


@dataclass(frozen=True)
class Magnet:
    """A ferromagnet, defined by its spins and by how it draws a first configuration."""

    components: int
    configuration: Callable[[Parameters, str, np.random.Generator], NDArray[Any]]

    def start(self, p: Parameters, start: str, rng: np.random.Generator) -> State:
        clusters = (
            _clusters(self, p._replace(correlation_length=False)) if p.update == "wolff" else 0
        )
        return new_state(self.configuration(p, start, rng), rng, clusters)

    def run(self, state: State, p: Parameters, every: int, samples: int) -> tuple[int, Any]:
        # A Potts bond is worth 1, which is half of what an Ising bond is worth.
        return run(state, p, dynamics.Couplings(p.beta, 0.5), self.components, every, samples)

    def advance(self, state: State, p: Parameters, _: Any, every: int, out: Named) -> None:
        bonds, order, _, accepted, structure = self.run(state, p, every, len(out.E))[1]
        for name, values in {"E": -bonds, "M": order, "accepted": accepted, "S": structure}.items():
            if name in out:
                out[name][:] = values

    def model(self, name: str, energy: Series, **parameters: Any) -> Model:
        """The whole model, with any `parameters` of its own."""

        def series(p: Parameters) -> dict[str, Series]:
            order = Series("length of the total magnetisation", "1")
            accepted = {} if p.update in magnet.CLUSTER_UPDATES else ACCEPTED
            return {"E": energy, "M": order, **accepted, **magnet.structure_series(p)}

        return Model(
            name=name,
            parameters={**magnet.PARAMETERS, **parameters},
            more_parameters=magnet.named_couplings,
            start=self.start,
            advance=self.advance,
            series=series,
            observables=magnet.observables,
            results=lambda p: magnet.results(p, p.update not in magnet.CLUSTER_UPDATES),
            check=magnet.check,
            work=magnet.size_of,
            hamiltonian=lambda series, _: series.E,
            hint=magnet.hint,
        )


@functools.lru_cache(maxsize=256)
def _clusters(kind: Magnet, p: Parameters) -> int:
    rng = pilot_generator()
    state = new_state(kind.configuration(p, "cold", rng), rng)
    return pilot_clusters(p, state, lambda: kind.run(state, p, 1, 1)[0])
