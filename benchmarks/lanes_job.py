"""The timings of `lanes.py`, in whichever version of sweep is on the path. It prints JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import sweep

if (Path(sweep.__file__).parent / "chain.py").exists():  # version 0.1.0
    from sweep.chain import Chain

    from sweep.models import BUILT_IN

    def sample(chains, count):
        return [chain.sample(count) for chain in chains]
else:
    from sweep.models.built_in import BUILT_IN
    from sweep.models.bundle import Chain, sample


def warm_chains(name, count, values):
    chains = [Chain(BUILT_IN[name], values, seed, "cold") for seed in range(count)]
    sample(chains, 200)
    return chains


def timed(chains, count):
    began = time.process_time()
    samples = sample(chains, count)
    return time.process_time() - began, samples


def nanoseconds(name, count, values):
    """For each update, in the best of several rounds of about 30 ms."""
    chains = warm_chains(name, count, values)
    sweeps = int(20 * 0.03 / timed(chains, 20)[0]) + 1
    best = min(timed(chains, sweeps)[0] for _ in range(7))
    return 1e9 * best / (count * sweeps * values["L"] ** 2)


def effective(name, count, values):
    """The τ_int of m² in sweeps, and its effective samples per CPU second, in about 2 seconds."""
    chains = warm_chains(name, count, values)
    took, samples = timed(chains, int(500 * 2 / timed(chains, 500)[0]))
    m2 = np.array([one["M"] for one in samples]) ** 2
    tau = sweep.analyze(m2, provisional=True).tau
    return {"tau": tau, "rate": m2.size / (2 * tau) / took}


if __name__ == "__main__":
    task, cases = json.loads(sys.argv[1])
    function = {"nanoseconds": nanoseconds, "effective": effective}[task]
    print(json.dumps([function(*case) for case in cases]))
