"""The shipped studies of transitions, through the command: their times, and their answers."""

import json
import subprocess
import sys
import time

from benchmarks.common import ROOT, SWEEP, command, scratch, show
from benchmarks.known_systems import SYSTEMS
from sweep.text import with_error

SHIPPED = {
    "critical3d": "cubic",
    "critical_xy": "cubic XY",
    "bkt": "square XY",
    "first_order": "Potts 8",
    "critical2d": "square",
}


def rows(name):
    with scratch():
        seconds = command("run", ROOT / f"workflows/{name}.toml")
        began = time.perf_counter()
        found = json.loads(subprocess.check_output([*SWEEP, "critical", f"{name}.zarr", "--json"]))[
            0
        ]
        seconds += time.perf_counter() - began
    for quantity, known in SYSTEMS[SHIPPED[name]].known.items():
        if (value := found.get(quantity)) is not None:
            error = found[f"{quantity}_err"]
            yield {
                "workflow": name,
                "seconds": seconds,
                "transition": found["transition"],
                "quantity": quantity,
                "found": with_error(value, error),
                "known": f"{known:.7g}",
                "z": (value - known) / error,
            }


if __name__ == "__main__":
    for name in sys.argv[1:] or SHIPPED:
        show(name, rows(name))
