"""Are the errors of disorder averages honest, at any length of run?

Each case runs many realizations once, and is cut into independent studies of a few sizes, each seen
at every length from far too short on. z is a value's distance from the truth in its quoted errors,
and a value is `wrong` if it is given and beyond 3σ. The truth is exact where that is known.
Otherwise it is the average over all the realizations in a run at least 8 times as long, and `same`
compares with only the study's own realizations in that run.
"""

import argparse
import copy
import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import show
from sweep.models import ensembles, tempering
from sweep.models.built_in import BUILT_IN
from sweep.statistics.windows import Window, Windows
from sweep.study.disorder_results import summarise
from sweep.threads import one_blas_thread

MODEL, REPLICAS, EVERY = BUILT_IN["ising"], ((0, "cold"), (0, "hot")), 10
SHORTEST, MUCH_LONGER = 32, 8  # samples; and how many times as long a run gives the truth
SIZES, MOST_STUDIES = (32, 256, 1024), 48
OF_THE_BLOCK = ensembles.OVERLAPS, tempering.ATTEMPTS, tempering.FROM_HOT, tempering.FROM_COLD


class Case(NamedTuple):
    name: str
    values: dict
    betas: tuple
    realizations: int
    samples: int
    exact: dict | None = None  # by result and β
    truth_from: str = ""  # the case whose long run has the same realizations


def gaussian_chain(betas, L):
    """The bonds of an open chain are independent."""
    J, weights = np.polynomial.hermite_e.hermegauss(120)
    weights, exact = weights / weights.sum(), {}
    for beta in betas:
        t, bonds = np.tanh(beta * J), (L - 1) / L
        exact["energy", beta] = -bonds * weights @ (J * t)
        exact["specific_heat", beta] = bonds * beta**2 * weights @ (J**2 * (1 - t**2))
        exact["link_overlap", beta] = link = weights @ t**2
        exact["q2", beta] = np.mean(link ** np.abs(np.subtract.outer(range(L), range(L))))
        exact["m2", beta] = 1 / L
    return exact


NISHIMORI, CHAIN = math.atanh(2 * 0.9 - 1), (0.3, 0.6, 1.0, 1.5)
LADDER = tuple(1 / np.geomspace(2, 0.7, 16))
GLASS = {"lattice": "cubic", "disorder": "bimodal", "correlation_length": True}
SQUARE_3 = {"energy": -1.1703565, "specific_heat": 0.2209092, "q2": 0.5234994}
CASES = [
    Case(
        "square 3",
        {"L": 3, "disorder": "bimodal"},
        (0.3, 0.6, 1.0),
        49152,
        128,
        {(name, 1.0): x for name, x in (SQUARE_3 | {"q_binder": 0.7459318, "m2": 1 / 9}).items()},
    ),
    Case(
        "Nishimori",
        {"L": 8, "disorder": "bimodal", "p": 0.9},
        tuple(np.linspace(0.4, NISHIMORI, 8)),
        12288,
        512,
        {("energy", NISHIMORI): -2 * math.tanh(NISHIMORI)},
    ),
    Case(
        "Gaussian chain",
        {"L": 16, "lattice": "chain", "boundary": "open", "disorder": "gaussian"},
        CHAIN,
        12288,
        256,
        gaussian_chain(CHAIN, 16),
    ),
    Case("cubic 6", GLASS | {"L": 6}, LADDER, 2048, 2**13),
    Case("cubic 8", GLASS | {"L": 8}, LADDER, 1024, 2**14),
    *(
        Case(f"cubic 6 at T = {1 / b:.2f}", GLASS | {"L": 6}, (b,), 2048, 2**12, None, "cubic 6")
        for b in LADDER[7::4]
    ),
]


def ladder_of(case):
    ladder = tuple(MODEL.at(case.values | {"beta": float(beta)}) for beta in case.betas)
    return ladder, EVERY * (len(ladder) > 1)


def simulate(case, first):
    """For each length, the windows of all realizations, as if they were one block."""
    ladder, swap_every = ladder_of(case)
    size, runs = ensembles.block_size(MODEL, ladder[0], len(ladder), len(REPLICAS)), {}
    for k in range(first, first + case.realizations, size):
        block = ensembles.Block(ladder, REPLICAS, range(k, k + size), EVERY, swap_every)
        ensemble, windows = ensembles.ensemble(MODEL, block), Windows()
        while windows.samples < case.samples:
            windows.add(windows.room(), ensemble.zeros, ensemble.advance)
            if windows.samples >= SHORTEST and windows.samples.bit_count() == 1:
                runs.setdefault(windows.samples, []).append(copy.copy(windows.windows))
    return {n: [joined(same) for same in zip(*blocks, strict=True)] for n, blocks in runs.items()}


def joined(windows):
    first, end, sums = windows[0]
    names = sums.keys() - OF_THE_BLOCK
    return Window(
        first, end, sums | {n: np.concatenate([w.sums[n] for w in windows]) for n in names}
    )


def study(case, windows, first, size):
    """The values and their quoted errors, by result and β, from some of the realizations."""
    own = [
        (a, b, {n: x if n in OF_THE_BLOCK else x[first : first + size] for n, x in sums.items()})
        for a, b, sums in windows
    ]
    (ladder, swap_every), blocks = ladder_of(case), [Windows({"windows": own})]
    rungs = summarise(MODEL, ladder, REPLICAS, blocks, size, EVERY, swap_every, None, None)
    return {
        (name, beta): (value, error if r.status == "ok" and name not in r.withheld else np.nan)
        for beta, r in zip(case.betas, rungs, strict=True)
        for name, value, error in zip(r.names, r.value, r.error, strict=True)
        if name not in ("swap_rate", "round_trips")
    }


def measure(case, runs, source, long_run):
    """A row for each value of each study. `long_run` is the longest of the case `source`."""
    whole = {} if case.exact else study(source, long_run, 0, case.realizations)
    truth = case.exact or {key: value for key, (value, _) in whole.items()}
    lengths = [n for n in runs if case.exact or case != source or n * MUCH_LONGER <= case.samples]
    for size in (size for size in SIZES if size <= case.realizations):
        # A study is a part of the whole, and so lies closer to it than to the truth.
        shrink = 1.0 if case.exact else math.sqrt(1 - size / case.realizations) or 1.0
        for first in range(0, case.realizations - size + 1, size)[:MOST_STUDIES]:
            same = {} if case.exact else study(source, long_run, first, size)
            for n in lengths:
                found = study(case, runs[n], first, size)
                for key in found.keys() & truth.keys():
                    (value, error), labels = found[key], (case.name, size, n * EVERY, key[0])
                    z = (value - truth[key]) / error / shrink
                    z_same = (value - same[key][0]) / error if same else np.nan
                    yield *labels, n == lengths[-1] and size < case.realizations, z, z_same


def figures(table, by):
    table = table.assign(
        given=100.0 * table.z.notna(),
        wrong=100.0 * (table.z.abs() > 3),
        wrong_same=100.0 * (table.z_same.abs() > 3),
    )
    return table.groupby(by, sort=False, as_index=False).agg(
        **{"values": ("z", "size"), "% given": ("given", "mean"), "% wrong": ("wrong", "mean")},
        **{"% wrong, same": ("wrong_same", "mean"), "mean z": ("z", "mean")},
        **{"rms z": ("z", lambda z: np.sqrt((z**2).mean()))},
    )


def report(rows):
    columns = ["case", "realizations", "sweeps", "result", "longest", "z", "z_same"]
    table = pd.DataFrame(rows, columns=columns)
    by_length = figures(table, ["case", "sweeps"])
    long = table[table.longest & (table.realizations > SIZES[0])]
    show("By length", by_length)
    show("By the number of realizations", figures(table, ["realizations"]))
    show("The worst cells", figures(table, columns[:3]).nlargest(6, "% wrong"))
    show("The longest runs of 256 or more, by case", figures(long, ["case"]))
    show("The longest runs of 256 or more, by result", figures(long, ["result"]))
    targets = [
        ("% wrong at the worst length", by_length["% wrong"].max(), "≤ 1.5"),
        ("the same, against the same realizations", by_length["% wrong, same"].max(), "≤ 1.5"),
        ("rms z of the longest runs", np.sqrt((long.z**2).mean()), "0.9 to 1.1"),
    ]
    show("Against the targets", pd.DataFrame(targets, columns=["figure", "found", "target"]))


@one_blas_thread()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses other realizations")
    first, rows, longest = parser.parse_args().seed * 2**16, [], {}
    for case in CASES:
        runs = simulate(case, first)
        longest[case.name] = case, runs[case.samples]
        rows += measure(case, runs, *longest[case.truth_from or case.name])
    report(rows)


if __name__ == "__main__":
    main()
