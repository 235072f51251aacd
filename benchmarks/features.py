"""Seconds for each feature, from Python and as a command, on a small and on a large store."""

import numpy as np

import sweep
from benchmarks.common import command, scratch, show, wall_seconds, write_workflow

STORES = {
    "10 points, 1.6 million samples": ({"num": 5}, [8, 14], 2e4),
    "1,000 points, 160 million samples": ({"num": 250}, [6, 10, 14, 20], 2e4),
    "4 points, 160 million samples": ({"num": 2}, [10, 20], 5e6),
}


def store_rows(betas, sizes, sweeps):
    grid = {"beta": {"start": 0.42, "stop": 0.46, **betas}, "L": sizes}
    path = write_workflow("s.toml", model={"name": "ising"}, grid=grid, run={"sweeps": sweeps})
    features = {
        "plan": (lambda: sweep.plan(path), ["plan", path]),
        "run": (lambda: sweep.run(path, "other.zarr", progress=False), ["run", path]),
        "run again": (lambda: sweep.run(path, progress=False), ["run", path]),
        "status": (lambda: sweep.open_progress("s.zarr"), ["status", "s.zarr"]),
        "results": (lambda: sweep.open_results("s.zarr"), ["results", "s.zarr"]),
        "open_series": (lambda: sweep.open_series("s.zarr"), None),
        "load one point's E": (lambda: sweep.open_series("s.zarr").E[0, 0].load(), None),
        "reduce": (lambda: sweep.reduce("s.zarr"), ["reduce", "s.zarr"]),
        "reweight": (lambda: sweep.reweight("s.zarr", np.linspace(0.42, 0.46, 101)), None),
        "critical": (lambda: sweep.critical("s.zarr"), ["critical", "s.zarr"]),
        "report": (lambda: sweep.report("s.zarr"), ["report", "s.zarr"]),
    }
    for name, (function, arguments) in features.items():
        as_command = command(*arguments) if arguments else np.nan
        yield {"feature": name, "Python": wall_seconds(function), "command": as_command}


def analyze_rows():
    for samples in 10**4, 10**6:
        x = np.random.default_rng(0).normal(size=samples)
        np.save("x.npy", x)
        np.savetxt("x.txt", x)
        commands = {name: command("analyze", name) for name in ("x.npy", "x.txt")}
        yield {"samples": samples, "Python": wall_seconds(sweep.analyze, x), **commands}


def main():
    for title, study in STORES.items():
        with scratch() as folder:
            rows = list(store_rows(*study))
            show(f"{title}; report of {(folder / 's.html').stat().st_size / 1e6:.1f} MB", rows)
    with scratch():
        sweep.analyze([1, 2, 3])
        show("analyze", analyze_rows())


if __name__ == "__main__":
    main()
