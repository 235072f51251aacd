"""The samples and the final state of every built-in sampler, pinned bit for bit.

Stores go on from their checkpoints, so a sampler whose bits change needs a new `Model.stream`.
The digests of stream 1 were made by version 0.1.0. This prints the digests of the present source::

    python -m tests.test_streams > tests/data/streams.json
"""

import hashlib
import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from sweep.lattices.lattice import BOUNDARIES
from tests.helpers import ROOT, chain

PINS = ROOT / "tests/data/streams.json"
UPDATES = "metropolis", "random-site", "wolff", "swendsen-wang"
# For each lattice: a β near the critical one, and even and odd sizes, small and large.
LATTICES = {
    "chain": (0.9, [2, 9, 128, 2051, 2500]),
    "square": (0.44, [2, 3, 16, 33, 50, 64, 97]),
    "cubic": (0.22, [2, 3, 8, 16, 17, 22]),
    "triangular": (0.27, [2, 3, 16, 49, 50]),
    "honeycomb": (0.66, [2, 3, 23, 32]),
}
VARIANTS = [
    {"field": 0.1},
    {"field": 0.1, "update": "random-site"},
    {"field": -0.3, "boundary": "open", "lattice": "cubic", "L": [3, 16, 17]},
    {"coupling": -1.0},
    {"coupling": -1.0, "boundary": "open", "lattice": "triangular"},
    {"coupling": -1.0, "update": "wolff", "L": [4, 50]},
    {"coupling": -1.0, "update": "swendsen-wang", "L": [4, 50], "correlation_length": True},
    {"acceptance": "barker", "boundary": "open", "lattice": "honeycomb"},
    {"acceptance": "barker", "update": "random-site"},
    {"correlation_length": True},
    {"correlation_length": True, "coupling": -1.0, "L": [4, 50]},
    {"correlation_length": True, "update": "wolff"},
    {"correlation_length": True, "update": "random-site"},
]
OTHER_MAGNETS = {"potts": {"q": 3}, "xy": {}, "heisenberg": {}}
CRYSTALS = "kagome", "bcc", "fcc", "diamond", "pyrochlore"
COUPLINGS = [
    ("ising", {"J2": -0.3, "field": 0.1}),
    ("ising", {"J2": 0.3, "acceptance": "barker"}),
    ("potts", {"q": 3, "J2": -0.3, "field": 0.1}),
    ("potts", {"q": 3, "J2": 0.3, "update": "wolff"}),
    ("xy", {"coupling": -1.0, "field": 0.1, "anisotropy": 0.2, "update": "overrelaxed"}),
    ("heisenberg", {"J2": -0.3, "field": 0.1, "anisotropy": 0.2, "update": "overrelaxed"}),
]


def lanes_cases():
    """Every magnet, update, lattice and boundary that the packed kernel's cases leave out."""
    for model, values in {"ising": {}, **OTHER_MAGNETS}.items():
        updates = (*UPDATES, "overrelaxed") if model in ROUNDED else UPDATES
        boundaries = BOUNDARIES[:2] if model == "potts" else BOUNDARIES
        for name, edges, update in itertools.product([*LATTICES, *CRYSTALS], boundaries, updates):
            if model != "ising" or name in CRYSTALS or edges == "antiperiodic":
                sizes = [2] if name in ("diamond", "pyrochlore") else [3]
                place = {"lattice": name, "boundary": edges, "update": update}
                yield model, values | place | {"beta": 0.4, "L": sizes}


# The last digits of these models' numbers depend on the machine's mathematical library.
ROUNDED = {"gas", "gaussian", "xy", "heisenberg"}
# A case is a model and its parameters. A list of sizes stands for one chain of each size.
CASES = [
    *(
        ("ising", {"lattice": name, "boundary": edges, "update": update, "beta": beta, "L": sizes})
        for name, (beta, sizes) in LATTICES.items()
        for edges in ("periodic", "open")
        for update in UPDATES
    ),
    *(("ising", {"beta": 0.4, "L": [3, 10, 47, 48]} | changes) for changes in VARIANTS),
    ("gas", {"beta": 1.0, "particles": 20, "L": [7.0]}),
    ("gas", {"beta": 1.0, "particles": 4, "L": [7.0], "update": "static"}),
    ("gaussian", {}),
    ("gaussian", {"acceptance": "barker"}),
    ("two-spin", {"p": 0.3}),
    ("markov", {"matrix": ((0.5, 0.5, 0), (0.25, 0.5, 0.25), (0, 0.5, 0.5)), "values": (0, 1, 4)}),
    *lanes_cases(),
    *((model, values | {"beta": 0.6, "L": [5]}) for model, values in COUPLINGS),
    # Large enough for unrolled loops, and for several blocks in the order of a sweep.
    ("xy", {"update": "overrelaxed", "beta": 1.0, "L": [16]}),
]
ON_A_GENERIC_CPU = [
    *(("ising", {"beta": 0.44, "L": [10, 33], "update": update}) for update in UPDATES),
    ("ising", {"beta": 0.22, "L": [9, 18], "lattice": "cubic", "correlation_length": True}),
    *((model, values | {"beta": 0.6, "L": [5]}) for model, values in COUPLINGS[:4:2]),
]


def label(model, values):
    return " ".join([model, *(f"{name}={value}" for name, value in values.items() if name != "L")])


def pin(model, values):
    """The stream's version, and a digest of two calls' samples and of the state after them."""
    digest = hashlib.sha256()
    for size in [{"L": L} for L in values.get("L", [])] or [{}]:
        for start in "hot", "cold":
            walker = chain(model, 1, start, **values | size)
            arrays = [*walker.sample(12).values(), *walker.sample(5, 3).values(), *walker.arrays]
            for array in arrays:
                rounded = model in ROUNDED and array.dtype.kind == "f"
                digest.update((array.astype(np.float32) if rounded else array).tobytes())
    return f"{walker.model.stream_at(walker.p)}:{digest.hexdigest()[:12]}"


def pins(cases):
    return {label(*case): pin(*case) for case in cases}


@pytest.mark.parametrize("case", CASES, ids=lambda case: label(*case))
def test_streams_are_those_of_their_version(case):
    assert pin(*case) == json.loads(PINS.read_text())[label(*case)]


def test_a_generic_cpu_gives_the_same_bits():
    code = "import json, tests.test_streams as t; print(json.dumps(t.pins(t.ON_A_GENERIC_CPU)))"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    found = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
    assert json.loads(found) == pins(ON_A_GENERIC_CPU)


if __name__ == "__main__":
    print(json.dumps(pins(CASES), indent=0))
