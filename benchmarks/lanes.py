"""Potts, XY and Heisenberg magnets beside version 0.1.0, measuring after every sweep.

Both versions run `lanes_job.py` in processes of their own. The old one comes from git's history.
"""

import json
import os
import subprocess
import sys

from benchmarks.common import ROOT, SWEEP, hardware, scratch, show, wall_seconds, write_workflow
from benchmarks.kernels import AVX2

RELEASE = "f576515"
MAGNETS = {"potts": {"beta": 1.0, "q": 3}, "xy": {"beta": 1.1}, "heisenberg": {"beta": 1.5}}
SIZES, EFFECTIVE_SIZE, COMMAND_SIZE = (26, 75), 14, 44
WORKERS, COMMAND_SECONDS = 2, 12


def both(trees, task, cases, more=None):
    """For each case, the answers of the old version and the new."""
    script, text = ROOT / "benchmarks/lanes_job.py", json.dumps([task, cases])
    answers = [
        subprocess.check_output(
            [sys.executable, script, text], env=environment(tree) | (more or {})
        )
        for tree in trees
    ]
    return zip(cases, *map(json.loads, answers), strict=True)


def environment(tree):
    return os.environ | {"PYTHONPATH": str(tree)}


def case(name, chains, update, L):
    return [name, chains, {"L": L, "update": update, **MAGNETS[name]}]


def kernel_rows(trees, more=None):
    cases = [case(name, n, "metropolis", L) for name in MAGNETS for n in (8, 1) for L in SIZES]
    for (name, chains, values), old, new in both(trees, "nanoseconds", cases, more):
        row = {"model": name, "chains": chains, "L": values["L"]}
        yield row | {"0.1.0": old, "now": new, "ratio": old / new}


def effective_rows(trees):
    cases = [case(name, 8, u, EFFECTIVE_SIZE) for name in MAGNETS for u in ("metropolis", "wolff")]
    for (name, _, values), old, new in both(trees, "effective", cases):
        yield {
            "model": name,
            "update": values["update"],
            "τ in 0.1.0": old["tau"],
            "τ now": new["tau"],
            "0.1.0": old["rate"],
            "now": new["rate"],
            "ratio": new["rate"] / old["rate"],
        }


def command_rows(trees):
    """Each version has as many sweeps as its kernel makes in the same time."""
    cases = [case(name, 8, "metropolis", COMMAND_SIZE) for name in MAGNETS]
    for (name, _, values), *nanoseconds in both(trees, "nanoseconds", cases):
        beta, rates = values.pop("beta"), []
        grid = {"beta": [beta * (1 - k / 100) for k in range(WORKERS)]}
        for tree, each in zip(trees, nanoseconds, strict=True):
            updates = 1e9 * COMMAND_SECONDS / each
            lengths = {"sweeps": int(updates / 8 / COMMAND_SIZE**2)}
            with scratch():
                path = write_workflow(
                    "job.toml", model={"name": name, **values}, grid=grid, run=lengths
                )
                rates.append(updates / wall_seconds(run_command, tree, path) / 1e9)
        yield {"model": name, "0.1.0": rates[0], "now": rates[1], "ratio": rates[1] / rates[0]}


def run_command(tree, path):
    arguments = [*SWEEP, "run", path, "--workers", str(WORKERS)]
    done = subprocess.run(arguments, env=environment(tree), capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)


def main():
    with scratch() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "sweep"], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, check=True)
        trees = folder, ROOT
        show("The kernel, ns per update", kernel_rows(trees))
        show(f"Effective samples of m² per CPU second, L = {EFFECTIVE_SIZE}", effective_rows(trees))
        show(f"The whole command, updates per ns and core, L = {COMMAND_SIZE}", command_rows(trees))
        if "avx512f" in hardware():
            show("The kernel held to AVX2, ns per update", kernel_rows(trees, AVX2))


if __name__ == "__main__":
    main()
