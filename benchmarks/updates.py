"""Every other update on one core, beside the peers that have it. All measure after every sweep."""

import sys

import numba
import numpy as np

import sweep
from benchmarks import peers
from benchmarks.common import BETA_C, ROOT, cpu_seconds, race, sampler, show
from sweep.models.bundle import Chain

UPDATES = ["metropolis", "random-site", "wolff", "swendsen-wang"]
MAGNETS = {"potts": {"beta": 1.0, "q": 3}, "xy": {"beta": 1.1}, "heisenberg": {"beta": 1.5}}
CRITICAL = [("square", 64, 2), ("square", 256, 8), ("cubic", 32, 4)]  # with seconds for each update


def random_site_rows():
    for lattice, L in ("square", 20), ("square", 64), ("square", 256), ("cubic", 36):
        beta, sites = BETA_C[lattice], L ** peers.DIMENSIONS[lattice]
        ours = sampler("ising", lattice=lattice, L=L, beta=beta, update="random-site")
        runs = {"sweep": ours, "mcising": peers.mcising(lattice, L, beta)}
        for run in runs.values():
            run(500)
        ns = {name: 1e9 * seconds / sites for name, seconds in race(runs).items()}
        yield {"lattice": lattice, "L": L, **ns, "times as fast": ns["mcising"] / ns["sweep"]}


def magnet_rows():
    for name, values in MAGNETS.items():
        for L in 20, 97:
            seconds = race({u: sampler(name, L=L, update=u, **values) for u in UPDATES})
            model = "XY" if name == "xy" else name.title()
            seconds["ALPS local"] = peers.alps_sweep_seconds(model, L, **values)
            ns = {update: 1e9 * s / L**2 for update, s in seconds.items()}
            yield {
                "model": name,
                "L": L,
                **ns,
                "times as fast": ns["ALPS local"] / ns["metropolis"],
            }


def other_rows():
    liquid = {"beta": 1 / 0.85, "density": 0.776}
    for name, values in [
        *(("gas", {**liquid, "particles": count}) for count in (500, 4000, 32_000)),
        ("gaussian", {"step": 4.0}),
        ("two-spin", {"p": 0.5}),
        ("markov", {"matrix": ((1 / 50,) * 50,) * 50}),
    ]:
        moves, seconds = values.get("particles", 1), race({0: sampler(name, **values)})[0]
        yield {"model": name, "moves in a sweep": moves, "ns per move": 1e9 * seconds / moves}


def own_model_rows():
    model = sweep.Workflow.load(ROOT / "workflows/blume_capel.toml").model
    step, measure = model.step, model.measure

    @numba.njit
    def bare(state, p, rng, out):
        for k in range(len(out)):
            step(state, p, rng)
            out[k] = measure(state, p)

    def row(L):
        chain = Chain(model, {"beta": 0.59, "L": L})
        alone, ours = race(
            {0: lambda n: bare(chain.state, chain.p, chain.rng, np.empty((n, 2))), 1: chain.sample}
        ).values()
        return {"L": L, "bare loop": 1e6 * alone, "sweep": 1e6 * ours, "ratio": ours / alone}

    return map(row, (2, 6, 50))


def timed(sample, seconds):
    """The CPU seconds and values of a run of about so long, after a fifth as long to thermalise."""
    sample(1)  # which may compile
    count, took = 1, 0.0
    while took < seconds / 10:
        took, _ = cpu_seconds(sample, count := 2 * count)
    return cpu_seconds(sample, int(count * seconds / took))


def effective_rows(lattice, L, seconds):
    """Effective samples are the variance of m² over its squared error, from `sweep.analyze`."""
    beta, sites = BETA_C[lattice], L ** peers.DIMENSIONS[lattice]

    def ours(update):
        sample = sampler("ising", lattice=lattice, L=L, beta=beta, update=update)
        return lambda count: (sample(count)["M"] / sites) ** 2

    samplers = {f"sweep {u}": ours(u) for u in ("wolff", "swendsen-wang", "metropolis")}
    for algorithm, every in ("wolff", 1), ("wolff", 8), ("swendsen_wang", 1):
        name = f"mcising {algorithm}, measuring every {every}"
        samplers[name] = peers.mcising(lattice, L, beta, algorithm, every)
    for cluster in "wolff", "sw":
        samplers[f"peapods {cluster}"] = peers.peapods(lattice, L, beta, cluster, 2**18 // sites)
    runs = {name: timed(sample, seconds) for name, sample in samplers.items()}
    pilot = peers.alps("Ising", lattice, L, beta, "cluster", count := 2**22 // sites)[0]
    sweeps = int(count * seconds / pilot)
    runs["ALPS cluster"] = peers.alps("Ising", lattice, L, beta, "cluster", sweeps)

    variance = runs["sweep wolff"][1].var()
    errors = {name: sweep.analyze(x, 0, provisional=True).err for name, (_, x) in runs.items()}
    rates = {name: variance / errors[name] ** 2 / took for name, (took, _) in runs.items()}
    best = max(rate for name, rate in rates.items() if not name.startswith("sweep"))
    for name, rate in rates.items():
        row = {"update": name, "⟨m²⟩": runs[name][1].mean(), "error": errors[name]}
        yield row | {"per CPU second": rate, "÷ best peer": rate / best}


def main():
    """With the argument ``effective``, only the effective samples."""
    for lattice, L, seconds in CRITICAL:
        show(f"Effective samples of m² at β_c, {lattice} {L}", effective_rows(lattice, L, seconds))
    if sys.argv[1:] == ["effective"]:
        return
    show("Ising at random sites, ns per attempt", random_site_rows())
    show("Other magnets on the square lattice, ns per site and sweep", magnet_rows())
    show("Other models", other_rows())
    show("A numba model of one's own, µs per sweep", own_model_rows())


if __name__ == "__main__":
    main()
