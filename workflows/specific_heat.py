"""A study from Python: the specific heat's peak, with a reweighted curve through a few points."""

import matplotlib.pyplot as plt
import numpy as np

import sweep

workflow = sweep.Workflow(
    model={"name": "ising", "lattice": "square"},
    grid={"beta": np.linspace(0.40, 0.46, 4), "L": [12, 24]},
    run={"precision": {"specific_heat": 0.01}, "max_sweeps": 1e7},
    store="specific_heat.zarr",
)
results = sweep.run(workflow)
print(results[["specific_heat", "specific_heat_err", "sweeps", "status"]].to_dataframe())

curve = sweep.reweight(workflow.store, beta=np.linspace(0.40, 0.46, 121))
print("The peak lies at", curve.specific_heat.idxmax("beta").to_series().to_dict())

sweep.plot.result(workflow.store, "specific_heat")
plt.savefig("specific_heat.png", dpi=150)
