"""What `plan` predicts, over what a real run gives; and what a plan itself takes.

Each kind of study runs on one new worker, whose peak memory is read from Linux's /proc.
Name some kinds to run only those.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

import psutil

import sweep
from benchmarks.common import ROOT, scratch, show
from sweep.execution.local import local_pool


def study(name, grid, run, **fixed):
    return {"model": {"name": name, **fixed}, "grid": grid, "run": run}


ONE_SEED = {"seeds": 1}
GLASS = {"lattice": "cubic", "disorder": "bimodal"}
REAL_BONDS = GLASS | {"disorder": "gaussian"}
LADDER = {"start": 0.5, "stop": 0.9, "num": 8}
OWN = f"{ROOT}/workflows/blume_capel.py:model"

#: Each kind's workflows. They run one after another into one store, and the last is compared.
KINDS = {
    "packed": [study("ising", {"beta": [0.3, 0.44, 0.6], "L": [8, 32]}, {"sweeps": 2e5})],
    "packed, cold": [study("ising", {"beta": 0.9, "L": 16}, {"sweeps": 1e6})],
    "packed, large": [study("ising", {"beta": 0.3, "L": 4096, **ONE_SEED}, {"sweeps": 10})],
    "vectors": [study("heisenberg", {"beta": 0.7, "L": 512}, {"sweeps": 10})],
    "clusters": [study("ising", {"beta": 0.44, "L": [16, 64]}, {"sweeps": 3000}, update="wolff")],
    "clusters, large": [
        study("ising", {"beta": 0.4, "L": 4096, **ONE_SEED}, {"sweeps": 2}, update="swendsen-wang")
    ],
    "gas": [study("gas", {"beta": 0.8, "particles": 256}, {"sweeps": 200}, density=0.5)],
    "own model": [study(OWN, {"beta": [0.5, 1], "L": [8, 16], "D": 0.5}, {"sweeps": 5000})],
    "own model, large": [study(OWN, {"beta": 0.5, "L": [8, 2048], **ONE_SEED}, {"sweeps": 3})],
    "tiny chains": [study("two_spin", {"p": [0.2, 0.5], "seeds": 200}, {"sweeps": 300})],
    "colours": [study("potts", {"beta": [0.5, 1.5], "L": 1024, **ONE_SEED}, {"sweeps": 8}, q=3)],
    "tempering": [study("ising", {"beta": LADDER, "L": 8}, {"sweeps": 2000, "tempering": True})],
    "tempering, large": [
        study(
            "heisenberg", {"beta": LADDER, "L": 384, **ONE_SEED}, {"sweeps": 10, "tempering": True}
        )
    ],
    "disorder": [
        study(
            "ising",
            {"beta": LADDER, "L": [4, 8], "realizations": 512},
            {"sweeps": 2000, "tempering": True},
            **GLASS,
        )
    ],
    "disorder, vectors": [
        study("heisenberg", {"beta": 1, "L": 6, "realizations": 32}, {"sweeps": 200}, **GLASS)
    ],
    "disorder, large": [
        study("ising", {"beta": 0.5, "L": 32, "realizations": 16}, {"sweeps": 20}, **REAL_BONDS)
    ],
    "many chains": [study("gaussian", {"step": 2, "seeds": 1000}, {"sweeps": 1000})],
    "arrays": [study("ising", {"beta": 0.4, "L": 256}, {"sweeps": 60}, correlation_function=True)],
    "snapshots": [
        study("ising", {"beta": [0.3, 0.6], "L": 128}, {"sweeps": 4000, "snapshot_every": 10})
    ],
    "extension": [
        study("heisenberg", {"beta": 0.7, "L": 128}, {"sweeps": 50}),
        study("heisenberg", {"beta": [0.7, 0.8], "L": 128}, {"sweeps": 100}),
    ],
    "precision, unmet": [
        study("ising", {"beta": 0.3, "L": 8}, {"precision": {"energy": 1e-6}, "max_sweeps": 1e6})
    ],
}

HUGE = {
    "ising, L = 8,192": study("ising", {"beta": 0.3, "L": 8192}, {"sweeps": 1e4}),
    "heisenberg, cubic 256": study(
        "heisenberg", {"beta": 0.7, "L": 256}, {"sweeps": 1e4}, lattice="cubic"
    ),
    "glass, cubic 64": study(
        "ising", {"beta": 0.5, "L": 64, "realizations": 512}, {"sweeps": 1e4}, **GLASS
    ),
}


def peak_bytes(process):
    """That of a process, with its children's."""
    statuses = (Path(f"/proc/{one.pid}/status") for one in [process, *process.children()])
    return sum(1024 * int(re.search(r"VmHWM:\s*(\d+)", x.read_text())[1]) for x in statuses)


def compared(kind):
    with scratch(), local_pool(1) as pool:
        for workflow in KINDS[kind]:
            plan = sweep.plan(workflow, "s.zarr")
            sweep.run(workflow, "s.zarr", pool.client, progress=False)
        [worker] = (
            x for x in psutil.Process().children() if "sweep.execution.worker" in x.cmdline()
        )
        memory = peak_bytes(worker)
        sizes = [path.stat().st_size for path in Path("s.zarr").rglob("*") if path.is_file()]
    return {
        "kind": kind,
        "MB": sum(sizes) / 1e6,
        "planned/real": plan.most_store_bytes / sum(sizes),
        "files": len(sizes),
        "planned/real ": plan.most_store_files / len(sizes),
        "worker MB": memory / 1e6,
        " planned/real": plan.worker_bytes / memory,
    }


def own_cost(name):
    """In a new process: the larger of its own peak and that of the child that it starts."""
    code = "import json, sys, sweep; sweep.plan(json.loads(sys.argv[1]))"
    began, arguments = time.perf_counter(), [sys.executable, "-c", code, json.dumps(HUGE[name])]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, arguments, os.environ), 0)
    assert status == 0
    return {"study": name, "seconds": time.perf_counter() - began, "MB": usage.ru_maxrss / 1000}


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*KINDS, *HUGE]
    show("A plan's own peak memory", [own_cost(name) for name in HUGE if name in chosen])
    show("Plans against runs", [compared(kind) for kind in KINDS if kind in chosen])
