"""Are the error bars honest? Every result of thousands of independent points, against the truth.

The truth is exact where the model knows it, and otherwise comes from a run 100 times as long as the
longest here. That run also gives τ, the longest of any result. z is a value's distance from the
truth in its own quoted errors, and a value is `wrong` if it is given and beyond 3σ.

A cell is one result of one case at one length in all, and pools the runs of 2 and of 8 chains.
"""

import argparse
import itertools
import math
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.common import BETA_C, show
from sweep.models.built_in import BUILT_IN
from sweep.models.bundle import WIDTH, Chain, sample
from sweep.statistics.binning import bin_chain, bins_per_chain
from sweep.statistics.estimate import estimate
from sweep.store.records import Recipe, Record
from sweep.store.requests import PointRequest
from sweep.study.precision import Climber
from sweep.threads import one_blas_thread


class Case(NamedTuple):
    model: str
    regime: str
    values: dict

    def __str__(self):
        shown = {k: v for k, v in self.values.items() if k in ("L", "beta", "density", "field")}
        return " ".join([self.model, *(f"{k}={v:.3g}" for k, v in shown.items())])


WINDOW = "just ordered"  # where rare dips of |m| carry χ and the Binder cumulant
XI, POTTS = {"correlation_length": True}, {"L": 8, "q": 3}
GAS = {"particles": 16, "beta": 0.7}
CASES = [
    Case("gas", "fluid", GAS | {"density": 0.6, "cutoff": 1.45}),
    Case("gas", "fluid", GAS | {"density": 0.1, "cutoff": 2.5}),
    Case("potts", "disordered", POTTS | {"beta": 0.7}),
    Case("potts", "critical", POTTS | {"beta": math.log(1 + math.sqrt(3))}),
    Case("potts", WINDOW, POTTS | XI | {"beta": 1.15}),
    Case("potts", "ordered", POTTS | {"beta": 1.5}),
    Case("xy", "disordered", {"L": 6, "beta": 0.5}),
    Case("xy", "critical", XI | {"L": 6, "beta": 1.12}),
    Case("xy", WINDOW, {"L": 6, "beta": 1.3}),
    Case("xy", "ordered", {"L": 6, "beta": 2}),
    Case("ising", "disordered", {"L": 16, "beta": 0.3}),
    Case("ising", "disordered", {"L": 8, "beta": 0.3, "field": 0.05}),
    Case("ising", "critical", {"L": 16, "beta": BETA_C["square"]}),
    Case("ising", "critical", XI | {"L": 8, "beta": BETA_C["square"]}),
    Case("ising", WINDOW, {"L": 32, "beta": 0.47}),
    Case("ising", WINDOW, {"L": 16, "beta": 0.5}),
    Case("ising", "ordered", {"L": 16, "beta": 0.7}),
]
# Lengths in τ, over all chains together. The last of each row is 1,000τ per chain.
LENGTHS = {2: [60, 200, 400, 800, 2000], 8: [60, 200, 400, 800, 2000, 8000]}
PLENTY = 1000
# Runs to a precision aim at the error that this result has after so many τ in all.
GOALS = {"energy": 800, "susceptibility": 2000}
TRUTH_TAUS, PILOT_SWEEPS = 800_000, 20_000
CELL_LIMIT, OVERALL_LIMIT = 1.2, 0.5  # % wrong


class Point:
    """A case, with its truth, and as many fresh chains as are asked for."""

    def __init__(self, case, seed):
        self.case, self.model = case, BUILT_IN[case.model]
        self.p, self.seeds = self.model.at(case.values), itertools.count(seed * 10**7)
        self.names, self.derive = tuple(self.model.results_at(self.p)), self.model.derive(self.p)
        rough = self._long_run(PILOT_SWEEPS).tau.max()
        long = self._long_run(round(TRUTH_TAUS * rough / WIDTH))
        exact = self.model.exact(self.p) if self.model.exact else {}
        self.truth = np.array(
            [exact.get(*pair) for pair in zip(self.names, long.value, strict=True)]
        )
        self.tau, self.spread = long.tau.max(), long.error * math.sqrt(TRUTH_TAUS * rough)

    def _long_run(self, sweeps):
        chains = self.bundle(["cold"])
        return self.estimate(sample(chains, sweeps), sweeps, ["cold"])

    def bundle(self, starts=("cold", "hot")):
        fresh = zip(range(WIDTH), self.seeds, itertools.cycle(starts), strict=False)
        return [Chain(self.model, self.case.values, seed, start) for _, seed, start in fresh]

    def estimate(self, series, sweeps, starts=("cold", "hot")):
        """What `sweep run` would find after so many sweeps."""

        def observe(columns):
            named = dict(zip(series[0], columns, strict=True))
            return list(self.model.observe(named, self.p).values())

        most = bins_per_chain(sweeps, len(series))
        pieces = ([[x[:sweeps] for x in one.values()]] for one in series)
        binned = [bin_chain(piece, observe, sweeps, most) for piece in pieces]
        return estimate(binned, [*starts] * (len(series) // len(starts)), self.derive)

    def z(self, found):
        """NaN for each result that is not given."""
        given = [
            found.verdict.status == "ok" and k not in found.withheld for k in range(len(self.names))
        ]
        with np.errstate(all="ignore"):
            return np.where(given, (found.value - self.truth) / found.error, np.nan)

    def table(self, z, **labels):
        rows = pd.DataFrame(z, columns=self.names).melt(var_name="result", value_name="z")
        return rows.assign(case=str(self.case), regime=self.case.regime, **labels)


def fixed_lengths(point, chains, repeats):
    """Each run is also cut short, to serve for all the lengths."""
    sweeps = {taus: max(round(taus * point.tau / chains), 1) for taus in LENGTHS[chains]}
    z = {taus: [] for taus in sweeps}
    for _ in range(repeats * chains // WIDTH):
        series = sample(point.bundle(), max(sweeps.values()))
        for first, (taus, length) in itertools.product(range(0, WIDTH, chains), sweeps.items()):
            z[taus].append(point.z(point.estimate(series[first : first + chains], length)))
    return pd.concat(point.table(z[taus], chains=chains, taus=taus) for taus in z)


def run_to(point, name, goal):
    """The estimate and the length at which a run of eight chains to this precision ends."""
    chains, members = point.bundle(), [(k, "") for k in range(WIDTH)]
    first = round(10 * point.tau)
    request = PointRequest(dict.fromkeys(members, first), None, {name: goal}, 10_000 * first)
    climber, series, done = Climber(request, first), [chain.empty(0) for chain in chains], 0
    while True:
        more, done = sample(chains, climber.length - done), climber.length
        series = [
            {key: np.concatenate([old[key], new[key]]) for key in old}
            for old, new in zip(series, more, strict=True)
        ]
        found = point.estimate(series, done)
        if not climber.climb(record_of(found, point.names, dict.fromkeys(members, done))):
            return found, done


def record_of(found, names, lengths):
    shared = "value", "error", "tau", "tau_error", "discarded", "by_start", "blocking"
    return Record(
        **{field: getattr(found, field) for field in (*shared, "starts_agree", "starts_sigmas")},
        identity="",
        lengths=lengths,
        used=tuple(lengths),
        recipe=Recipe(None, None, ""),
        goal="",
        status=found.verdict.status,
        advice="",
        stuck=found.verdict.chain is not None,
        factor=found.verdict.factor,
        withheld={names[k]: verdict.factor for k, verdict in found.withheld.items()},
        names=names,
        sweeps=max(lengths.values()),
        arrays=None,
        widening=tuple(found.widening),
    )


def to_a_precision(point, name, repeats):
    """`bias` is in units of the precision, and `cost` of the length that gives such an error."""
    index, ideal = point.names.index(name), GOALS[name] * point.tau
    goal = point.spread[index] / math.sqrt(ideal)
    runs = [run_to(point, name, goal) for _ in range(repeats)]
    table = point.table([point.z(found) for found, _ in runs], goal=name)
    return table[table.result == name].assign(
        bias=[(found.value[index] - point.truth[index]) / goal for found, _ in runs],
        cost=[WIDTH * sweeps / ideal for _, sweeps in runs],
    )


@one_blas_thread()
def measure(case, repeats, seed):
    point = Point(case, seed)
    fixed = pd.concat(fixed_lengths(point, chains, repeats) for chains in LENGTHS)
    goals = GOALS if case.model == "ising" and case.values["L"] >= 16 else ()
    return fixed, [to_a_precision(point, name, repeats // 2) for name in goals]


def summarise(table, by):
    table = table.assign(given=100.0 * table.z.notna(), wrong=100.0 * (table.z.abs() > 3))
    figures = table.groupby(by, sort=False).agg(
        values=("z", "size"),
        given=("given", "mean"),
        wrong=("wrong", "mean"),
        mean_z=("z", "mean"),
        rms_z=("z", lambda z: np.sqrt((z**2).mean())),
        **{name: (name, "mean") for name in ("bias", "cost") if name in table},
    )
    return figures.rename(columns={"given": "% given", "wrong": "% wrong"}).reset_index()


def report(fixed, precise):
    cells = summarise(fixed, ["case", "taus", "result"])
    plenty = fixed[(fixed.taus == PLENTY * fixed.chains) & (fixed.regime != WINDOW)]
    away = "1,000τ per chain, away from the window"
    show("By length in all", summarise(fixed, ["chains", "taus"]))
    show("The worst cells", cells.nlargest(12, "% wrong"))
    show(f"{away}, by regime", summarise(plenty, ["regime", "chains"]))
    show(f"{away}, by result", summarise(plenty, ["result", "chains"]))
    show("Runs to a precision", summarise(precise, ["case", "goal"]))

    count = (cells["% wrong"] * cells["values"] / 100).round()
    beyond_chance = binom.sf(count - 1, cells["values"], CELL_LIMIT / 100) < 0.05
    targets = [
        ("% wrong in the worst cell", cells["% wrong"].max(), f"≤ {CELL_LIMIT}"),
        (f"cells over that, of {len(cells)}", (cells["% wrong"] > CELL_LIMIT).sum(), "0"),
        ("of those, significantly (p < 0.05)", beyond_chance.sum(), "0"),
        ("% wrong over all", 100 * (fixed.z.abs() > 3).mean(), f"≤ {OVERALL_LIMIT}"),
        ("% wrong of runs to a precision", 100 * (precise.z.abs() > 3).mean(), f"≤ {CELL_LIMIT}"),
        (f"% given, {away}", 100 * plenty.z.notna().mean(), "≥ 99"),
        (f"rms z, {away}", np.sqrt((plenty.z**2).mean()), "0.9 to 1.1"),
    ]
    show("Against the targets", pd.DataFrame(targets, columns=["figure", "found", "target"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=800, help="of each case, chains and length")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--csv", help="a file for every z")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.workers) as pool:
        jobs = [pool.submit(measure, case, options.repeats, options.seed) for case in CASES]
        fixed, precise = zip(*(job.result() for job in jobs), strict=True)
    fixed, precise = pd.concat(fixed), pd.concat(itertools.chain(*precise))
    if options.csv:
        pd.concat([fixed, precise]).to_csv(options.csv, index=False)
    report(fixed, precise)


if __name__ == "__main__":
    main()
