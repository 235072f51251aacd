"""Whether `critical` finds the right kind of transition, and errors that cover the truth.

Each study is analysed on several choices of its sizes, once as the built-in model and once blind,
as if it were a user's. The arguments are the seeds.
"""

import dataclasses
import sys

import numpy as np
import pandas as pd

import sweep
from benchmarks.common import local_client, scratch, show
from benchmarks.known_systems import SYSTEMS
from sweep.analysis.critical_point import Search
from sweep.analysis.curves import lines
from sweep.analysis.reading_jobs import find_model
from sweep.execution.where import compute_on
from sweep.models.theory import Theory
from sweep.store.store import Store

SEEDS = (2, 3)  # the natural sizes of the corrections were chosen on seeds 0 and 1


def choices(sizes):
    found = {"five largest": sizes[-5:], "all": sizes, "three smallest": sizes[:3]}
    found |= {"four smallest": sizes[:4], "every second": sizes[::2], "three largest": sizes[-3:]}
    return {
        name: x
        for name, x in found.items()
        if list(found.values()).index(x) == list(found).index(name)
    }


def crossed(system):
    if system.realizations:
        return ["q_xi", "q_binder"]
    extras = {"correlation_length": "xi", "helicity": "helicity"}
    return ["binder", *(of for option, of in extras.items() if system.model.get(option))]


def analyses(name, seed, client):
    """One row for each analysis of one study, with the z of each value that it gives."""
    system = SYSTEMS[name]
    with scratch(), compute_on(client=client) as place:
        sweep.run(system.workflow(seed), "s.zarr", client, progress=False)
        store = Store.open("s.zarr")
        model = find_model(store, None)
        found = lines(store, model, None, place)
    models = {False: model, True: dataclasses.replace(model, transition=Theory())}
    for blind, one in models.items():
        for of in crossed(system):
            for choice, sizes in choices(system.sizes).items():
                limits = Search.of(store.manifest, one, of, list(sizes)).through(found)
                kind = limits.transition.item()
                z = {
                    quantity: ((limits[quantity] - known) / limits[f"{quantity}_err"]).item()
                    for quantity, known in system.known.items()
                    if quantity in limits and limits[quantity].notnull()
                }
                row = {"system": name, "seed": seed, "blind": blind, "of": of, "sizes": choice}
                yield row | {"kind": kind, "wrong": kind not in (system.kind, "undecided"), "z": z}


def summary(rows):
    z = np.abs([value for one in rows.z for value in one.values()])
    five = rows[(rows.sizes == "five largest") & rows.is_default]
    return pd.Series(
        {
            "analyses": len(rows),
            "wrong kind": rows.wrong.sum(),
            "undecided": (rows.kind == "undecided").sum(),
            "beta_c from five sizes": f"{sum('beta_c' in one for one in five.z)} of {len(five)}",
            "values": len(z),
            "beyond 3 errors": (z > 3).sum(),
            "rms z": np.sqrt(np.mean(z**2)) if len(z) else np.nan,
        }
    )


def main():
    seeds = [int(seed) for seed in sys.argv[1:]] or SEEDS
    with local_client() as client:
        rows = pd.DataFrame(
            [row for seed in seeds for name in SYSTEMS for row in analyses(name, seed, client)]
        )
    best = {name: crossed(one)[-1 if one.kind == "bkt" else 0] for name, one in SYSTEMS.items()}
    rows["is_default"] = rows.of == rows.system.map(best)
    show("By system", rows.groupby(["system", "blind"], sort=False).apply(summary).reset_index())
    show("In all", rows.groupby("blind").apply(summary).reset_index())
    off = rows.wrong | rows.z.map(lambda z: any(abs(value) > 3 for value in z.values()))
    show("Analyses with a wrong kind, or a value beyond 3 errors", rows[off])


if __name__ == "__main__":
    main()
