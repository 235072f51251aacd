"""The packed Ising kernel, in attempted updates per ns on one core, measuring after every sweep.

It runs at β_c beside the baseline in probe.py, the peers, and the limit that its random bits set.
The tables are then made again with numba held to AVX2.
"""

import os
import subprocess
import sys

import numpy as np

import sweep
from benchmarks import peers, probe
from benchmarks.common import BETA_C, hardware, race, sampler, show
from sweep.jit import kernel
from sweep.kernels import coins
from sweep.kernels.simd import BITS, aligned
from sweep.lattices.lattice import Lattice
from sweep.text import with_error

SIZES = {
    "square": [8, 16, 20, 32, 50, 64, 97, 100, 256, 1024, 2048],
    "cubic": [8, 14, 16, 32, 36, 64, 128],
}
VARIANTS = [
    {},
    {"field": 0.1},
    {"L": 65},
    {"L": 97},
    {"coupling": -1.0},
    {"acceptance": "barker"},
    {"boundary": "open"},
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


def random_bits(sites):
    """Draws the kernel's fair bits for so many sweeps, and does nothing with them."""
    state, changes = aligned(coins.seed(np.random.default_rng(0), 0)), coins.digit_changes([0])
    return lambda count: toss(changes, state, count * sites // BITS)


def size_row(lattice, L, with_peers):
    beta, shape = BETA_C[lattice], Lattice.named(lattice, L)
    runs = {"sweep": sampler("ising", lattice=lattice, L=L, beta=beta)}
    runs["limit"] = random_bits(shape.sites)
    if L % 2 == 0:
        runs["probe"] = probe.Chain(shape.dimension, L, beta).run
    if with_peers and shape.sites <= 2**20:
        runs["mcising"] = peers.mcising(lattice, L, beta)
        runs["peapods"] = peers.peapods_sweeps(lattice, L, beta)
    # A call packs and unpacks the spins, so it must last many sweeps, as it does in a run.
    times = race(runs, *((shape.sites / 1e7, 3) if shape.sites > 2**18 else ()))
    rates = {name: shape.sites / seconds / 1e9 for name, seconds in times.items()}
    ratios = {f"÷ {name}": rates["sweep"] / rates[name] for name in rates if name != "sweep"}
    return {"lattice": lattice, "L": L, **rates, **ratios}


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
    if native:
        show("Changes to the square lattice at L = 64", variant_rows())
        cases = [("square", 16), ("square", 64), ("cubic", 16)]
        show("τ_int of m² in sweeps", [efficiency_row(*case) for case in cases])
    if native and "avx512f" in hardware():
        subprocess.run([sys.executable, "-m", __spec__.name], env=os.environ | AVX2, check=True)


if __name__ == "__main__":
    main()
