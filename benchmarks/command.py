"""The whole command: start-up, storage and reduction included. Every sweep is measured.

A minute's job cannot pick its best moment, so the kernels beside it are timed by their medians.
Arguments choose rows, as in ``python -m benchmarks.command start-up square-64``.
"""

import os
import subprocess
import sys

from benchmarks import peers
from benchmarks.common import (
    BETA_C,
    command,
    race,
    sampler,
    scratch,
    show,
    wall_seconds,
    write_workflow,
)

WORKERS, SECONDS = 2, 60
ROWS = ["start-up", "square-16", "square-64", "square-96", "square-256", "cubic-36"]


def job_row(lattice, L):
    """A job of four values of β and eight chains at each, sized to take about a minute."""
    beta, sites = BETA_C[lattice], L ** peers.DIMENSIONS[lattice]
    ours = sampler("ising", lattice=lattice, L=L, beta=beta)
    alone = race({"kernel": ours, "mcising": peers.mcising(lattice, L, beta)}, 0.1, 25, 0.5)
    sweeps = int(0.85 * WORKERS * SECONDS / alone["kernel"] / 32)
    model, grid = (
        {"name": "ising", "lattice": lattice, "L": L},
        {"beta": [beta * k for k in (0.97, 0.98, 0.99, 1)]},
    )
    with scratch():
        path = write_workflow("job.toml", model=model, grid=grid, run={"sweeps": sweeps})
        seconds = command("run", path, "--workers", WORKERS)
    each = seconds * WORKERS / (32 * sweeps)
    return {
        "lattice": lattice,
        "L": L,
        "seconds": seconds,
        "updates per ns and core": sites / each / 1e9,
        "÷ kernel": alone["kernel"] / each,
        "÷ mcising's kernel": alone["mcising"] / each,
    }


def start_up_rows():
    def python(code):
        return lambda _: wall_seconds(subprocess.run, [sys.executable, "-c", code], check=True)

    with scratch() as folder:
        model, grid = {"name": "ising"}, {"beta": [0.3, 0.4], "L": [8, 20]}
        path = write_workflow("tiny.toml", model=model, grid=grid, run={"sweeps": 5000})
        jobs = {
            "import distributed, xarray, zarr, numba": None,
            "import sweep": None,
            "sweep --help": lambda _: command("--help"),
            "a tiny workflow": lambda k: command("run", path, "--store", f"{k}.zarr"),
            "the same, finished already": lambda k: command("run", path, "--store", f"{k}.zarr"),
            "the same, with an empty compile cache": lambda k: command(
                "run",
                path,
                "--store",
                f"cold{k}.zarr",
                env=os.environ | {"NUMBA_CACHE_DIR": f"{folder}/{k}"},
            ),
        }
        times = {name: min(map(job or python(name), range(3))) for name, job in jobs.items()}
    imports = next(iter(times.values()))
    return [{"job": name, "seconds": s, "÷ imports": s / imports} for name, s in times.items()]


def main(rows):
    if "start-up" in rows:
        show("Start-up", start_up_rows())
    if jobs := [row.split("-") for row in rows if row != "start-up"]:
        show(f"`sweep run` on {WORKERS} workers", [job_row(name, int(L)) for name, L in jobs])


if __name__ == "__main__":
    main(sys.argv[1:] or ROWS)
