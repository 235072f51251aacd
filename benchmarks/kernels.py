"""The packed Ising kernel, in attempted updates per ns on one core, measuring after every sweep.

It runs at β_c beside the baseline in probe.py, the peers, and the limit that its random bits set.
The table of targets has sizes that the kernel was not tuned on. The tables are then made again
with numba held to AVX2.
"""

import itertools
import os
import subprocess
import sys

import numpy as np

import sweep
from benchmarks import peers, probe
from benchmarks.common import BETA_C, hardware, race, sampler, show
from sweep.jit import kernel
from sweep.kernels import coins
from sweep.kernels.ising import recipes
from sweep.kernels.ising.layout import layout
from sweep.kernels.simd import BITS, LANES, aligned
from sweep.lattices.lattice import Lattice
from sweep.text import with_error

SIZES = {
    "square": [8, 16, 20, 32, 50, 64, 96, 97, 256, 1024],
    "cubic": [8, 14, 16, 36, 64],
}
# The fraction of the square lattice's rate at L = 64 to reach, with lattice, boundary and sizes.
TARGETS = [
    (0.8, "cubic", "periodic", [20, 26, 30, 44, 48, 56, 19, 41]),
    (0.6, "square", "periodic", [51, 83, 151, 301]),
    (0.6, "square", "open", [48, 80, 200, 600]),
    (0.6, "cubic", "open", [24]),
]
VARIANTS = [
    {},
    {"field": 0.1},
    {"coupling": -1.0},
    {"acceptance": "barker"},
    {"lattice": "chain", "L": 4096},
    {"lattice": "triangular", "beta": 0.27},
    {"lattice": "triangular", "beta": 0.27, "L": 65},
    {"lattice": "honeycomb", "beta": 0.66},
    {"lattice": "cubic", "beta": 0.22, "L": 15},
    {"lattice": "cubic", "beta": 0.22, "L": 16, "field": 0.1},
]
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+bmi,+bmi2,+fma,+popcnt"}


@kernel
def toss(changes, state, count):
    tosser = coins.take_up(state)
    for _ in range(count):
        tosser = coins.toss(tosser, changes, state, 0, 0)
    coins.put_down(tosser, state)


def random_bits(tosses):
    """Draws the fair bits of sweeps of so many tosses, and does nothing with them."""
    state, changes = aligned(coins.seed(np.random.default_rng(0), 0)), coins.digit_changes([0])
    return lambda count: toss(changes, state, round(count * tosses))


def size_row(lattice, L, with_peers):
    beta, shape = BETA_C[lattice], Lattice.named(lattice, L)
    runs = {"sweep": sampler("ising", lattice=lattice, L=L, beta=beta)}
    runs["limit"] = random_bits(shape.sites / BITS)
    if L % 2 == 0:
        runs["probe"] = probe.Chain(shape.dimension, L, beta).run
    if with_peers and shape.sites <= 2**20:
        runs["mcising"] = peers.mcising(lattice, L, beta)
        runs["peapods"] = peers.peapods_sweeps(lattice, L, beta)
    times = race(runs, rounds=7)
    rates = {name: shape.sites / seconds / 1e9 for name, seconds in times.items()}
    ratios = {f"÷ {name}": rates["sweep"] / rates[name] for name in rates if name != "sweep"}
    return {"lattice": lattice, "L": L, **rates, **ratios}


def tosses_per_sweep(lattice, sweeps=64):
    """The vectors of coins that the stream spends on a sweep, whatever kernel makes it."""
    plan, tosses, used = layout(lattice), 0, LANES
    for words in plan.recipes[plan.visits[1::2] + recipes.WORDS].tolist() * sweeps:
        if words == LANES:
            tosses += 1
        elif (used := used + words) > LANES:
            tosses, used = tosses + 1, words
    return tosses / sweeps


def target_rows(target, name, boundary, sizes):
    """The last column is the ratio of a kernel that drew its fair bits and did nothing else."""
    values = {"lattice": name, "boundary": boundary, "beta": BETA_C[name]}
    runs = {L: sampler("ising", L=L, **values) for L in sizes}
    square = sampler("ising", L=64, beta=BETA_C["square"])
    times = race(runs | {"square": square, "toss": random_bits(1)})
    for L in sizes:
        lattice = Lattice.named(name, L, boundary)
        allowed = times["square"] * lattice.sites / 64**2
        yield {
            "lattice": f"{name} {L}, {boundary}",
            "sweep": lattice.sites / times[L] / 1e9,
            "÷ square": allowed / times[L],
            "target": target,
            "met": allowed / times[L] >= target,
            "bits alone": allowed / (tosses_per_sweep(lattice) * times["toss"]),
        }


def fixed_cost_rows():
    numbers = itertools.count()

    def new_chains(count):
        for k in itertools.islice(numbers, count):
            sampler("ising", L=8, beta=0.3 + 1e-9 * (k // 8))(1000)

    def short_calls(L):
        sample = sampler("ising", L=L, beta=BETA_C["square"])
        return lambda count: [sample(1) for _ in range(count)]

    runs = {"a new chain of 1,000 sweeps, L = 8, a new β for every 8": new_chains}
    runs |= {f"a call of one sweep, L = {L}": short_calls(L) for L in (64, 1024)}
    return [{"work": name, "µs": 1e6 * seconds} for name, seconds in race(runs).items()]


def variant_rows():
    runs, sites = {}, {}
    for changes in VARIANTS:
        values = {"lattice": "square", "L": 64, "beta": 0.44} | changes
        name = ", ".join(f"{key} = {value}" for key, value in changes.items() if key != "beta")
        runs[name] = sampler("ising", **values)
        sites[name] = Lattice.named(values["lattice"], values["L"]).sites
    rates = {name: sites[name] / seconds / 1e9 for name, seconds in race(runs).items()}
    return [
        {"change": k or "none", "sweep": v, "÷ square": v / rates[""]} for k, v in rates.items()
    ]


def efficiency_row(lattice, L, samples=2**20):
    """Effective samples must rise as much as updates do, so τ must be the baseline's."""
    beta, every, row = BETA_C[lattice], L // 8, {"lattice": lattice, "L": L}
    ours = sampler("ising", lattice=lattice, L=L, beta=beta)(samples, every)["M"]
    baseline = probe.Chain(peers.DIMENSIONS[lattice], L, beta).run(samples, every)[1]
    for name, found in {"sweep": ours, "probe": baseline}.items():
        estimate = sweep.analyze(found.astype(float) ** 2)
        row[name] = with_error(every * estimate.tau, every * estimate.tau_err)
    return row


def main():
    native = "NUMBA_CPU_NAME" not in os.environ
    rows = [size_row(lattice, L, native) for lattice in SIZES for L in SIZES[lattice]]
    show("Updates per ns", rows)
    show("Targets", [row for group in TARGETS for row in target_rows(*group)])
    if native:
        show("Fixed costs", fixed_cost_rows())
        show("Changes to the square lattice at L = 64", variant_rows())
        cases = [("square", 16), ("square", 64), ("cubic", 16)]
        show("τ_int of m² in sweeps", [efficiency_row(*case) for case in cases])
    if native and "avx512f" in hardware():
        subprocess.run([sys.executable, "-m", __spec__.name], env=os.environ | AVX2, check=True)


if __name__ == "__main__":
    main()
