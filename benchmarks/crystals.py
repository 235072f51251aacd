"""Ising crystals on the lanes kernel, beside the peers that can run the same model.

Ours are the default eight chains. All measure after every sweep, near the critical temperature.
"""

import numpy as np
from mcising._core import IsingSimulation
from peapods import Ising

from benchmarks.common import race, show
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models import bundle
from sweep.models.built_in import BUILT_IN

CRYSTALS = [
    {"lattice": "square", "L": 46, "J2": -0.3, "beta": 0.8},
    {"lattice": "triangular", "L": 46, "J2": 0.3, "beta": 0.19},
    {"lattice": "honeycomb", "L": 34, "J2": 0.2, "beta": 0.39},
    {"lattice": "cubic", "L": 14, "J2": 0.2, "beta": 0.15},
    {"lattice": "bcc", "L": 14, "beta": 0.157},
    {"lattice": "fcc", "L": 14, "beta": 0.102},
    {"lattice": "kagome", "L": 26, "beta": 0.466},
    {"lattice": "diamond", "L": 11, "beta": 0.369},
]
MCISING_LATTICES = "square", "triangular", "honeycomb", "cubic"


def mcising(p):
    core = IsingSimulation(p.L, p.coupling, p.J2, p.J3, 0.0, 1, "metropolis", p.lattice)
    return lambda count: core.production_sweeps(
        count, 1, temperature=1 / p.beta, store_configs=False
    )


def peapods(p):
    """It takes any cell with one site."""
    lattice = lattice_of(p)
    model = Ising(
        lattice.shape,
        np.tile(couplings_of(p).astype(np.float32), (*lattice.shape, 1)),
        np.array([1 / p.beta]),
        neighbor_offsets=[list(bond.offset) for bond in lattice.cell.bonds],
    )
    return lambda count: model.sample(count, warmup_ratio=0, sequential=True)


def row(values):
    chains = [bundle.Chain(BUILT_IN["ising"], values, seed) for seed in range(bundle.WIDTH)]
    p, lattice = chains[0].p, lattice_of(chains[0].p)
    runs = {"sweep": lambda count: bundle.sample(chains, count)}
    if p.lattice in MCISING_LATTICES:
        runs["mcising"] = mcising(p)
    if len(lattice.cell.sites) == 1:
        runs["peapods"] = peapods(p)
    for run in runs.values():
        run(200)
    ns = {name: 1e9 * seconds / lattice.sites for name, seconds in race(runs, rounds=7).items()}
    ours = ns.pop("sweep") / len(chains)
    described = {"lattice": p.lattice, "J2": p.J2, "neighbours": lattice.coordination}
    return described | {"sweep": ours, **ns, "÷ best peer": min(ns.values(), default=np.nan) / ours}


def main():
    show("Ising crystals, ns per update", map(row, CRYSTALS))


if __name__ == "__main__":
    main()
