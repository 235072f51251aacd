"""Are the error bars honest? Thousands of independent points against Kaufman's exact values.

z is a result's distance from the exact value, in its own quoted errors. τ is the longest of the
point's results, from a long pilot run.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.common import BETA_C, local_client, near, run, show
from sweep.exact import kaufman

CRITICAL = BETA_C["square"]
PLENTY = [(16, 0.3), (33, 0.4), (8, CRITICAL), (16, CRITICAL), (32, CRITICAL), (16, 0.5), (8, 0.6)]
# Excitations are rare, or hot starts sit in stripes for far longer than τ.
AWKWARD = [(4, 1.1), (8, 1.2), (32, 0.7)]
TAUS = [3, 10, 30, 60, 100, 200, 400, 1000, 3000]
REPEATS = 40
RESULTS = ["energy", "specific_heat"]


def points(client, L, beta, seeds, lengths, repeats=REPEATS, offset=0):
    grid = {"beta": near(beta + 1e-7 * offset, repeats), "seeds": seeds}
    found = run({"name": "ising", "L": L}, grid, lengths, client=client)
    exact = kaufman(L, round(beta + 1e-7 * offset, 7))
    z = {q: (found[q] - exact[q]).values / found[f"{q}_err"].values for q in RESULTS}
    return pd.DataFrame({"L": L, "beta": beta, "chains": 2 * seeds, "status": found.status, **z})


def longest_tau(client, L, beta):
    grid = {"beta": beta, "start": "cold"}
    pilot = run({"name": "ising", "L": L}, grid, {"sweeps": 2e6}, client=client)
    return max(pilot[name].item() for name in pilot if name.endswith("_tau"))


def summary(table):
    ok = table[table.status == "ok"]
    row = {"points": len(table), "% ok": 100 * len(ok) / len(table)}
    for name, z in ok[RESULTS].items():
        row[f"{name}: rms z"], row[f"{name[0]}: mean z"] = np.sqrt((z**2).mean()), z.mean()
        row[f"{name[0]}: % ok, >3σ"] = 100 * (z.abs() > 3).sum() / len(table)
    return pd.Series(row)


def main():
    fixed, precise = [], []
    with local_client() as client:
        for L, beta in PLENTY + AWKWARD:
            tau, kind = longest_tau(client, L, beta), "plenty" if (L, beta) in PLENTY else "awkward"
            for k, (seeds, taus) in enumerate((s, t) for s in (1, 4) for t in TAUS):
                found = points(client, L, beta, seeds, {"sweeps": round(taus * tau)}, offset=k)
                fixed.append(found.assign(excitations=kind, taus=taus))
            for k, error in enumerate([1e-2, 3e-3] * (kind == "plenty")):
                goal = {"precision": {"binder": error}, "max_sweeps": 1e7}
                precise.append(points(client, L, beta, 4, goal, 60, 20 + k).assign(goal=error))
    fixed, precise = pd.concat(fixed), pd.concat(precise)
    for path in sys.argv[1:]:
        pd.concat([fixed, precise]).to_csv(path)
    by_length = fixed.groupby(["excitations", "chains", "taus"]).apply(summary)
    show("Runs of a fixed length", by_length.reset_index())
    show("Runs to a precision on binder", precise.groupby("goal").apply(summary).reset_index())


if __name__ == "__main__":
    main()
