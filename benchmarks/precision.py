"""A run to a precision, against the ideal allocation of sweeps and against a uniform one.

The ideal gives each point exactly the sweeps that its error, as found, says it needs.
"""

import resource

from benchmarks.common import run, show

GOAL = 1e-3
MODEL = {"name": "ising", "L": 64}
GRID = {"beta": {"start": 0.40, "stop": 0.48, "num": 17}}


def cpu():
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in both)


def timed(lengths):
    """The results, and the CPU seconds of the client and its workers."""
    before = cpu()
    return run(MODEL, GRID, lengths | {"measure_every": 8}), cpu() - before


def main():
    timed({"sweeps": 100})  # compiles and imports
    found, seconds = timed({"precision": {"binder": GOAL}, "max_sweeps": 1e9})
    assert (found.binder_err <= GOAL).all()
    needed = found.sweeps * (found.binder_err / GOAL) ** 2
    uniform = timed({"sweeps": int(needed.max())})[1]
    share = float(needed.mean() / needed.max())
    row = {
        "sweeps ÷ ideal": float(found.sweeps.sum() / needed.sum()),
        "CPU seconds": seconds,
        "of a uniform run": uniform,
        "ideal ÷ uniform": share,
        "CPU time ÷ ideal": seconds / (share * uniform),
    }
    show(f"17 points at L = 64, binder to {GOAL}", [row])


if __name__ == "__main__":
    main()
