"""Spin glasses through the whole command, against peapods at its best.

Both run the cubic lattice with 16 temperatures and two replicas, and offer swaps every 10 sweeps.
Our time includes start-up, storage and reduction, and we take overlaps every 10 sweeps. peapods
is timed without any start-up, at the best of its settings, and measures in a tenth of its sweeps.
"""

import os

import numpy as np

import sweep
from benchmarks.common import command, race, scratch, show, write_workflow
from sweep.models import ensembles
from sweep.models.built_in import BUILT_IN

WORKERS, SECONDS, REPLICAS, EVERY = 2, 22, 2, 10
TEMPERATURES = np.linspace(1.0, 1.6, 16)
BLOCKS = 4 * WORKERS
JOBS = [(kind, L) for kind in ("bimodal", "gaussian") for L in (4, 8, 16)]


def peapods(kind, L, realizations):
    """Makes so many sweeps of each of its realizations."""
    from peapods import Ising

    model = Ising((L,) * 3, kind, TEMPERATURES, n_replicas=REPLICAS, n_disorder=realizations)
    return lambda sweeps: model.sample(sweeps, pt_interval=EVERY, warmup_ratio=0.9, sequential=True)


@np.errstate(invalid="ignore")  # its Binder cumulant of a single sample
def peapods_seconds(kind, L):
    """The CPU seconds of one sweep of one realization's ladders."""
    runs = {count: peapods(kind, L, count) for count in (1, 4)}
    tens = {count: lambda n, run=run: run(EVERY * n) for count, run in runs.items()}
    return min(seconds / count / EVERY for count, seconds in race(tens, 0.05, 4).items())


def block(model):
    """The realizations in a block, and the CPU seconds of a sweep of one in the loop alone."""
    ising = BUILT_IN["ising"]
    ladder = tuple(ising.at(model | {"beta": 1 / T}) for T in TEMPERATURES[::-1])
    size = ensembles.block_size(ising, ladder[0], len(ladder), REPLICAS)
    members = (0, "cold"), (0, "hot")
    running = ensembles.ensemble(ising, ensembles.Block(ladder, members, range(size), EVERY, EVERY))
    sums = running.zeros()
    seconds = race({"loop": lambda count: running.advance(count, sums)}, 0.05, 4)["loop"]
    return size, seconds / size / EVERY


def job_row(kind, L):
    model = {"lattice": "cubic", "L": L, "disorder": kind, "correlation_length": True}
    (size, in_loop), theirs = block(model), peapods_seconds(kind, L)
    realizations = BLOCKS * size
    sweeps = EVERY * round(WORKERS * SECONDS / in_loop / realizations / EVERY)
    with scratch():
        path = write_workflow(
            "glass.toml",
            model={"name": "ising", **model},
            grid={"T": TEMPERATURES.tolist(), "realizations": realizations},
            run={"sweeps": sweeps, "tempering": True},
        )
        seconds = command("run", path, "--workers", WORKERS)
        results = sweep.open_results("glass.zarr", provisional=True)
    trips = 2 * REPLICAS * float(results.round_trips[0])  # counted per replica, in the last half
    each = seconds * WORKERS / (realizations * sweeps)
    updates = L**3 * len(TEMPERATURES) * REPLICAS
    return {
        "bonds": kind,
        "L": L,
        "seconds": seconds,
        "updates per ns and core": updates / each / 1e9,
        "peapods": updates / theirs / 1e9,
        "÷ peapods": theirs / each,
        "loop alone ÷ peapods": theirs / in_loop,
        "round trips per second": trips * realizations / seconds,
    }


def main():
    os.environ["RAYON_NUM_THREADS"] = "1"  # its threads would only add to its CPU time
    show(f"`sweep run` on {WORKERS} workers", [job_row(*job) for job in JOBS])


if __name__ == "__main__":
    main()
