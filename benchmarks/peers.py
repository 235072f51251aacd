"""Other packages, doing the same jobs. A sampler is a function from a count to values of m²."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.common import scratch

DIMENSIONS = {"square": 2, "cubic": 3}


def mcising(lattice, L, beta, algorithm="metropolis", every=1):
    """Its compiled core, without the Python layer, measuring E and M after `every` sweeps."""
    from mcising._core import IsingSimulation

    simulation = IsingSimulation(L, 1.0, 0.0, 0.0, 0.0, 1, algorithm, lattice)

    def sample(count):
        found = simulation.production_sweeps(
            count, every, temperature=1 / beta, store_configs=False
        )
        return np.asarray(found["magnetizations"]) ** 2

    return sample


def peapods_sweeps(lattice, L, beta, cluster=None):
    """Makes so many sweeps. It returns no series, only the mean of m²."""
    from peapods import Ising

    model = Ising((L,) * DIMENSIONS[lattice], temperatures=np.array([1 / beta]))
    clusters = {"cluster_update_interval": 1, "cluster_mode": cluster} if cluster else {}

    def mean(sweeps):
        model.sample(sweeps, warmup_ratio=0, sequential=True, **clusters)
        return model.mags2[0]

    return mean


def peapods(lattice, L, beta, cluster, every):
    """Each value is the mean over `every` sweeps."""
    mean = peapods_sweeps(lattice, L, beta, cluster)
    return lambda count: np.array([mean(every) for _ in range(count)])


def alps(model, lattice, L, beta, update, sweeps, **more):
    """One run of its program spinmc: the CPU seconds, and the bin means of m²."""
    import pyalps

    name = {"square": "square lattice", "cubic": "simple cubic lattice"}[lattice]
    parameters = {"MODEL": model, "LATTICE": name, "L": L, "T": 1 / beta, "J": 1, **more}
    parameters |= {"UPDATE": update, "THERMALIZATION": sweeps // 20, "SWEEPS": sweeps}
    with scratch():
        job = pyalps.writeInputFiles("job", [parameters])
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        program = Path(sys.executable).with_name("spinmc")
        subprocess.run([program, "--Tmin", "1", job], capture_output=True, check=True)
        seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        found = pyalps.loadMeasurements(pyalps.getResultFiles(prefix="job"), ["Magnetization^2"])
        return seconds / 1.05, np.array(found[0][0].y[0].bins)


def alps_sweep_seconds(model, L, beta, **more):
    """The CPU seconds of one sweep of local updates, with start-up taken off."""
    sweeps = int(2e7 / L**2)
    long, short = (alps(model, "square", L, beta, "local", n, **more)[0] for n in (sweeps, 20))
    return (long - short) / (sweeps - 20)
