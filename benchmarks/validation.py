"""Over 10¹³ packed updates against Kaufman's exact energy and specific heat."""

import numpy as np
from scipy.stats import chi2

from benchmarks.common import BETA_C, run, show
from sweep.exact import kaufman
from sweep.text import with_error

BETAS = [0.2, 0.35, BETA_C["square"], 0.6]
UPDATES = {16: 6e10, 33: 2e11, 64: 8e11, 100: 7e11, 256: 8e11}  # at each point


def main():
    sweeps = {L: int(updates / L**2 / 8) for L, updates in UPDATES.items()}
    lengths = {"sweeps": sweeps, "measure_every": 4}
    found, rows = run({"name": "ising"}, {"beta": BETAS, "L": list(UPDATES)}, lengths), []
    for point in (found.sel(beta=beta, L=L) for L in UPDATES for beta in found.beta):
        row = {"L": point.L.item(), "beta": point.beta.item(), "status": point.status.item()}
        for name, exact in kaufman(row["L"], row["beta"]).items():
            value, error = point[name].item(), point[f"{name}_err"].item()
            row |= {name: with_error(value, error), f"z of {name}": (value - exact) / error}
        rows.append(row)
    z = np.array([[row["z of energy"], row["z of specific_heat"]] for row in rows]).ravel()
    total = 8 * (found.sweeps * found.L**2).sum().item()
    fit = f"χ² = {z @ z:.1f} for {z.size} values, p = {chi2.sf(z @ z, z.size):.2f}"
    show(f"{total:.3g} updates; {fit}", rows)


if __name__ == "__main__":
    main()
