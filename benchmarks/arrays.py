"""G(r) and S(k): their cost and their errors. And the cost of setting up a large lattice."""

import itertools
import time
import tracemalloc

import numpy as np

import sweep
from benchmarks.common import local_client, near, race, scratch, show
from sweep.lattices import pairs
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models.built_in import BUILT_IN
from sweep.models.bundle import WIDTH, Chain, sample
from sweep.statistics.arrays import RunningBins

EVERY = 100
REPEATS = 100


def bundle(**values):
    """The function that takes so many samples of a bundle of Heisenberg chains, and bins arrays."""
    chains = [Chain(BUILT_IN["heisenberg"], {"beta": 1.0, **values}, k) for k in range(WIDTH)]
    bins = [RunningBins() for _ in chains]

    def run(count):
        for chain, found, kept in zip(chains, sample(chains, count, EVERY), bins, strict=True):
            if chain.p.correlation_function:
                kept.add(chain.model.observe(found, chain.p))

    return run


def cost_row(lattice, L):
    runs = {x: bundle(lattice=lattice, L=L, correlation_function=x) for x in (False, True)}
    seconds = race(runs, at_least=0.05, rounds=5)
    updates = WIDTH * EVERY * lattice_of(BUILT_IN["ising"].at({"lattice": lattice, "L": L})).sites
    return {
        "lattice": lattice,
        "L": L,
        "ns per update": 1e9 * seconds[False] / updates,
        "with G and S ÷ without": seconds[True] / seconds[False],
    }


def ring(p, t):
    """The exact pair sums of a ring whose bonds each have the correlation t."""
    r = np.arange(p.L)
    return (p.L * (t**r + t ** (p.L - r)) / (1 + t**p.L))[:, None, None]


def enumerated(p):
    """The exact pair sums of a small Ising lattice."""
    lattice = lattice_of(p)
    i, j, kind, _ = lattice.bond_list
    spins = np.array(list(itertools.product((1, -1), repeat=lattice.sites)), np.int8)
    weights = np.exp(p.beta * (spins[:, i] * spins[:, j]) @ couplings_of(p)[kind])
    return np.average(pairs.pair_sums(lattice, [spins]), axis=0, weights=weights)


CASES = {
    "Ising ring of 32": (
        "ising",
        {"lattice": "chain", "L": 32},
        0.7,
        lambda p: ring(p, np.tanh(p.beta)),
    ),
    # The ring's further terms are below 1e-30.
    "Heisenberg ring of 64": (
        "heisenberg",
        {"lattice": "chain", "L": 64},
        1.0,
        lambda p: ring(p, 1 / np.tanh(p.beta) - 1 / p.beta),
    ),
    "square 4, near β_c": ("ising", {"L": 4}, 0.44, enumerated),
    "kagome 2, antiferromagnet": (
        "ising",
        {"lattice": "kagome", "L": 2, "coupling": -1},
        1.0,
        enumerated,
    ),
}


def error_rows(client, title, name, values, beta, exact_sums):
    model = {"name": name, "correlation_function": True, **values}
    workflow = {
        "model": model,
        "grid": {"beta": near(beta, REPEATS), "seeds": 2},
        "run": {"sweeps": 2000, "measure_every": 4},
    }
    with scratch():
        sweep.run(workflow, "s.zarr", client, progress=False)
        found = sweep.open_arrays("s.zarr")
    found = found.sel(beta=found.status == "ok")
    p = BUILT_IN[name].at({"beta": beta, **values})
    sums = exact_sums(p)
    for result in "correlation", "structure_factor":
        apart = found[result].values - getattr(pairs, result)(lattice_of(p), sums)
        errors = found[f"{result}_err"].values
        z = apart[errors > 1e-9] / errors[errors > 1e-9]  # G(0) is 1
        yield {
            "system": title,
            "result": result,
            "runs ok": found.beta.size,
            "components": z.size,
            "% withheld": 100 * np.mean(np.isnan(errors)),
            "rms z": np.sqrt(np.mean(z**2)),
            "% beyond 3σ": 100 * np.mean(abs(z) > 3),
        }


def setup_row(name, **values):
    """From the parameters to the end of a cold chain's first sweep, once all is compiled."""
    Chain(BUILT_IN[name], {**values, "beta": 1.0, "L": 12}).sample(1)
    tracemalloc.start()
    began = time.process_time()
    chain = Chain(BUILT_IN[name], {**values, "beta": 1.0})
    chain.sample(1)
    seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    lattice = lattice_of(chain.p)
    return {
        "model": name,
        "lattice": ", ".join(f"{key} = {value}" for key, value in values.items()),
        "sites": lattice.sites,
        "seconds": seconds,
        "peak bytes per bond": peak / lattice.bonds,
    }


def main():
    sizes = ("square", 16), ("square", 64), ("cubic", 16), ("kagome", 24), ("pyrochlore", 8)
    show(f"Heisenberg, measured every {EVERY} sweeps", [cost_row(*size) for size in sizes])
    with local_client() as client:
        rows = [row for title, case in CASES.items() for row in error_rows(client, title, *case)]
    show(f"Errors in {REPEATS} runs; a Gaussian has 0.27% beyond 3σ", rows)
    show(
        "Setting up a million sites",
        [
            setup_row("ising", lattice="square", L=1000, J2=-0.7),
            setup_row("ising", lattice="fcc", L=100, J2=0.2, J3=0.1),
            setup_row("heisenberg", lattice="kagome", L=578, coupling=-1),
            setup_row("heisenberg", lattice="pyrochlore", L=63, coupling=-1),
        ],
    )


if __name__ == "__main__":
    main()
