"""Seconds for each feature, from Python and as a command, on a small and on a large store."""

import contextlib
import io
import warnings

import numpy as np

import sweep
from benchmarks.common import command, scratch, show, wall_seconds, write_workflow

STORES = {
    "15 points, 2.4 million samples": ({"num": 5}, [8, 12, 14], 2e4),
    "1,000 points, 40 million samples": ({"num": 250}, [6, 10, 14, 20], 5e3),
    "6 points, 96 million samples": ({"num": 2}, [10, 14, 20], 2e6),
}
BETAS = np.linspace(0.42, 0.46, 101)
CUMULANT = {"cumulant": lambda mean, p: 1 - mean.e4 / (3 * mean.e2**2)}


def derive(beta=None):
    return sweep.derive("s.zarr", CUMULANT, lambda series, p: {"e4": series.e2**2}, beta)


def store_rows(betas, sizes, sweeps):
    grid = {"beta": {"start": 0.42, "stop": 0.46, **betas}, "L": sizes}
    path = write_workflow("s.toml", model={"name": "ising"}, grid=grid, run={"sweeps": sweeps})
    features = {
        "plan": (lambda: sweep.plan(path), ["plan", path]),
        "run": (lambda: sweep.run(path, "other.zarr", progress=False), ["run", path]),
        "run again": (lambda: sweep.run(path, progress=False), ["run", path]),
        "status": (lambda: sweep.open_progress("s.zarr"), ["status", "s.zarr"]),
        "results": (lambda: sweep.open_results("s.zarr"), ["results", "s.zarr"]),
        "LaTeX": (lambda: sweep.table("s.zarr").latex(), ["results", "s.zarr", "--latex"]),
        "open_series": (lambda: sweep.open_series("s.zarr"), None),
        "load one point's E": (lambda: sweep.open_series("s.zarr").E[0, 0].load(), None),
        "reduce": (lambda: sweep.reduce("s.zarr"), ["reduce", "s.zarr"]),
        "reweight": (lambda: sweep.reweight("s.zarr", BETAS), None),
        "derive": (derive, None),
        "derive, reweighted": (lambda: derive(BETAS), None),
        "histogram": (lambda: sweep.histogram("s.zarr", "e"), None),
        "histogram, reweighted": (lambda: sweep.histogram("s.zarr", "abs_m", 0.4407), None),
        "critical": (lambda: sweep.critical("s.zarr"), ["critical", "s.zarr"]),
        "report": (lambda: sweep.report("s.zarr"), ["report", "s.zarr"]),
        "merge": (
            lambda: sweep.merge(["s.zarr", "other.zarr"], "a.zarr"),
            ["merge", "s.zarr", "other.zarr", "--store", "b.zarr"],
        ),
        "drop a size": (
            lambda: sweep.drop("a.zarr", yes=True, L=14),
            ["drop", "b.zarr", "L=14", "--yes"],
        ),
        "drop the series": (
            lambda: sweep.drop("a.zarr", series=True, yes=True),
            ["drop", "b.zarr", "--series", "--yes"],
        ),
    }
    for name, (function, arguments) in features.items():
        as_command = command(*arguments) if arguments else np.nan
        with contextlib.redirect_stdout(None), contextlib.redirect_stderr(io.StringIO()):
            in_python = wall_seconds(function)
        yield {"feature": name, "Python": in_python, "command": as_command}


def analyze_rows():
    for samples in 10**4, 10**6:
        x = np.random.default_rng(0).normal(size=samples)
        np.save("x.npy", x)
        np.savetxt("x.txt", x)
        commands = {name: command("analyze", name) for name in ("x.npy", "x.txt")}
        yield {"samples": samples, "Python": wall_seconds(sweep.analyze, x), **commands}


def main():
    warnings.simplefilter("ignore")  # of points that are too short
    for title, study in STORES.items():
        with scratch() as folder:
            rows = list(store_rows(*study))
            show(f"{title}; report of {(folder / 's.html').stat().st_size / 1e6:.1f} MB", rows)
    with scratch():
        sweep.analyze([1, 2, 3])
        show("analyze", analyze_rows())


if __name__ == "__main__":
    main()
