"""The time that the analyses take through Python, on a small and a large store."""

import functools
import warnings

import numpy as np

import sweep
from benchmarks.common import local_client, scratch, show, wall_seconds

# The values of β and L, and the sweeps of each of a point's eight chains.
STORES = {
    "small": ({"start": 0.40, "stop": 0.46, "num": 5}, [8, 12, 16], 10_000),
    "large": ({"start": 0.40, "stop": 0.46, "num": 13}, [8, 12, 16, 24], 200_000),
}
BETAS = np.linspace(0.41, 0.45, 101)
CUMULANT = {"cumulant": lambda mean, p: 1 - mean.e4 / (3 * mean.e2**2)}


def fourth_power(series, p):
    return {"e4": series.e2**2}


ANALYSES = {
    "reweight, to 101 β": functools.partial(sweep.reweight, beta=BETAS),
    "derive": functools.partial(sweep.derive, results=CUMULANT, observables=fourth_power),
    "derive, at 101 β": lambda store: sweep.derive(store, CUMULANT, fourth_power, BETAS),
    "histogram, of every run": functools.partial(sweep.histogram, name="e"),
    "histogram, at one β": functools.partial(sweep.histogram, name="abs_m", beta=0.4407),
    "critical": sweep.critical,
}


def make(name, client):
    """Run one of the stores, and return its samples in all."""
    beta, sizes, sweeps = STORES[name]
    workflow = {"model": "ising", "grid": {"beta": beta, "L": sizes}, "run": {"sweeps": sweeps}}
    found = sweep.run(workflow, name, client, progress=False)
    return int((found.chains * found.sweeps).sum())


def rows(samples):
    for label, analysis in ANALYSES.items():
        analysis("small")  # its imports
        seconds = {name: wall_seconds(analysis, name) for name in STORES}
        each = 1e9 * seconds["large"] / samples["large"]
        yield {"analysis": label, **{f"{n}, s": x for n, x in seconds.items()}, "ns a sample": each}


def main():
    warnings.simplefilter("ignore")
    with scratch():
        with local_client() as client:
            samples = {name: make(name, client) for name in STORES}
        counts = " and ".join(f"{count:,}" for count in samples.values())
        show(f"Analyses of Ising stores with {counts} samples", rows(samples))


if __name__ == "__main__":
    main()
