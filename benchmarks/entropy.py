"""The entropy of the triangular antiferromagnet at low T, against its exact values."""

import itertools
import warnings

import numpy as np
from scipy.special import logsumexp

import sweep
from benchmarks.common import local_client, scratch, show

MODEL = {"name": "ising", "lattice": "triangular", "coupling": -1}
BETA, LIMIT = 2.75, 0.323066
SIZES, ENUMERATED = [3, 4, 6, 9, 12, 18, 24], (3, 4)
# The energy's spread falls quickly with β, so the runs can lie ever further apart.
BETAS = np.round(0.6 * np.sinh(np.linspace(0, 1.75, 24)) ** 1.2, 4).tolist()


def log_z(L, beta):
    """ln Z per site on the torus, from its four Pfaffians (Houtappel, 1950; Kasteleyn, 1961)."""
    cosh, sinh, logs = np.cosh(2 * beta), -np.sinh(2 * beta), []
    for twists in itertools.product((0.5, 0), repeat=2):
        a, b = np.meshgrid(*(2 * np.pi * (np.arange(L) + twist) / L for twist in twists))
        waves = np.cos(a) + np.cos(b) + np.cos(a + b)
        logs.append(np.log(cosh**3 + sinh**3 - sinh * waves).sum() / 2)
    return np.log(2) + logsumexp(logs, b=[0.5, 0.5, 0.5, -0.5]) / L**2


def exact_entropy(L, step=1e-4):
    return log_z(L, BETA) - BETA * (log_z(L, BETA + step) - log_z(L, BETA - step)) / (2 * step)


def rows(found):
    for L in SIZES:
        entropy, error = (found[name].sel(L=L).item() for name in ("entropy", "entropy_err"))
        enumerated = "-"
        if L in ENUMERATED:
            exact = sweep.exact.enumerate_ising(L, BETA, "triangular", coupling=-1)
            enumerated = f"{exact['entropy']:.5f}"
        yield {
            "L": L,
            "entropy": f"{entropy:.5f}",
            "error": error,
            "enumerated": enumerated,
            "exact": f"{exact_entropy(L):.5f}",
            "σ": (entropy - exact_entropy(L)) / error,
        }


def main():
    warnings.simplefilter("ignore")  # of the other results, which need not reach so far
    grid = {"beta": BETAS, "L": SIZES, "seeds": 1}
    with scratch(), local_client() as client:
        workflow = {"model": MODEL, "grid": grid, "run": {"sweeps": 30_000}}
        sweep.run(workflow, "s.zarr", client, progress=False)
        found = sweep.reweight("s.zarr", BETA)
    show(f"The triangular antiferromagnet at β = {BETA:g}", rows(found))
    print(f"\nAt infinite size it is {exact_entropy(1200):.5f} at this β, and {LIMIT} at T = 0.")


if __name__ == "__main__":
    main()
