"""The critical point: the shipped workflows, and whether quoted errors match the scatter.

With the argument ``crystals``, only β_c on the kagome, bcc, fcc and diamond lattices.
"""

import sys

import numpy as np
import pandas as pd

import sweep
from benchmarks.common import BETA_C, ROOT, command, local_client, run, scratch, show, wall_seconds
from sweep.text import with_error

REPEATS = 100
#: Each Ising ferromagnet's β_c, and the sweeps at each size.
CRYSTALS = {
    "kagome": (0.466566, {6: 6e4, 12: 4e4, 24: 2e4}),
    "bcc": (0.157373, {6: 6e4, 10: 3e4, 16: 1.2e4}),
    "fcc": (0.102069, {6: 6e4, 10: 3e4, 16: 1.2e4}),
    "diamond": (0.369740, {5: 6e4, 8: 3e4, 13: 1.2e4}),
}


def shipped_row(name, lattice):
    with scratch():
        seconds = command("run", ROOT / f"workflows/{name}.toml")
        seconds += command("critical", f"{name}.zarr")
        found = sweep.critical(f"{name}.zarr")
    beta, error = found.beta_c.item(), found.beta_c_err.item()
    z = (beta - BETA_C[lattice]) / error
    return {"workflow": name, "seconds": seconds, "beta_c": with_error(beta, error), "z": z}


def crystal_row(client, lattice):
    known, sweeps = CRYSTALS[lattice]
    workflow = {
        "model": {"name": "ising", "lattice": lattice, "update": "wolff"},
        "grid": {"beta": [round(known * x, 4) for x in (0.995, 1.005)], "L": list(sweeps)},
        "run": {"sweeps": sweeps},
    }
    with scratch():
        seconds = wall_seconds(sweep.run, workflow, "s.zarr", client, progress=False)
        found = sweep.critical("s.zarr")
    beta, error = found.beta_c.item(), found.beta_c_err.item()
    row = {"lattice": lattice, "seconds": seconds, "beta_c": with_error(beta, error)}
    return row | {"known": f"{known:.6f}", "z": (beta - known) / error}


def one_study(client, seed):
    """Each quantity's value, error and, where it is known, exact value."""
    grid = {"beta": [0.42, 0.435, 0.45], "L": [6, 12, 24], "seed": [seed]}
    lengths = {"sweeps": {6: 1e5, 12: 2e5, 24: 6e5}, "measure_every": {6: 1, 12: 2, 24: 6}}
    with scratch():
        sweep.run(
            {"model": "ising", "grid": grid, "run": lengths}, "s.zarr", client, progress=False
        )
        critical = sweep.critical("s.zarr").sel(L=12)
        curve = sweep.reweight("s.zarr", beta=0.428).sel(L=24)
    exact = sweep.exact.kaufman(24, 0.428)
    for title, (found, names) in {
        "critical": (
            critical,
            ["beta", "binder", "nu", "gamma_over_nu", "susceptibility_peak_beta"],
        ),
        "reweighted": (curve, ["energy", "specific_heat", "binder"]),
    }.items():
        for name in names:
            yield (
                f"{title} {name}",
                found[name].item(),
                found[f"{name}_err"].item(),
                exact.get(name),
            )
    yield "critical beta_c", critical.beta_c.item(), critical.beta_c_stat.item(), None


def scatter_rows(client):
    rows = [row for seed in range(REPEATS) for row in one_study(client, seed)]
    table = pd.DataFrame(rows, columns=["quantity", "value", "error", "exact"]).set_index(
        "quantity"
    )
    for name, part in table.astype(float).groupby(level=0):
        yield {
            "quantity": name,
            "found": part.value.count(),
            "scatter ÷ quoted error": part.value.std() / np.sqrt((part.error**2).mean()),
            "mean z from exact": ((part.value - part.exact) / part.error).mean(),
        }


def correlation_rows(client):
    model = {
        "name": "ising",
        "beta": BETA_C["square"],
        "update": "wolff",
        "correlation_length": True,
    }
    found = run(model, {"L": [8, 16, 32, 64]}, {"sweeps": 6e4}, client=client)
    ratios = map(with_error, (found.xi / found.L).values, (found.xi_err / found.L).values)
    return {"L": found.L.values, "ξ/L": list(ratios)}


def main():
    with local_client() as client:
        show("Ferromagnets on other crystals", [crystal_row(client, name) for name in CRYSTALS])
    if sys.argv[1:] == ["crystals"]:
        return
    show(
        "Shipped workflows",
        [shipped_row("critical2d", "square"), shipped_row("critical3d", "cubic")],
    )
    with local_client() as client:
        show(f"{REPEATS} independent studies", scatter_rows(client))
        show("At β_c, where the limit is 0.90505", correlation_rows(client))


if __name__ == "__main__":
    main()
