"""The classic figures of Markov-chain Monte Carlo, drawn into teaching.png."""

import matplotlib.pyplot as plt
import numpy as np

import sweep

figure, axes = plt.subplots(2, 3, figsize=(14, 8), layout="constrained")
trace, bias, starts, widths, blocked, estimators = axes.flat

# A Gaussian random walk forgets that it started at x = 10, but its running mean does so as 1/n.
sweep.run({"store": "walk.zarr", "model": "gaussian", "run": {"sweeps": 2**20}})
walk = sweep.open_series("walk.zarr").x
far = walk.sel(start="hot").load()
far.isel(seed=0, sample=slice(5000)).plot(x="sweep", ax=trace, linewidth=0.6)
trace.set_title("A Gaussian chain that starts at x = 10")

running = (far.mean("seed").cumsum() / far.sweep)[:100_000]
bias.loglog(running.sweep, abs(running), label="running mean of 4 chains")
late = running.sweep[1000:]
bias.loglog(late, running[2999] * 3000 / late, "k--", label="1/n")
bias.set(xlabel="n", ylabel="|mean of x|", title="The start biases the mean")
bias.legend()

# Cold and hot Ising chains meet; the energy per site then fluctuates as 1/√N.
sizes = [8, 16, 32, 64]
model, lengths = {"name": "ising", "beta": 0.41}, {"sweeps": 1e5}
sweep.run({"store": "magnet.zarr", "model": model, "grid": {"L": sizes}, "run": lengths})
sweep.plot.traces("magnet.zarr", ax=starts, L=64)
starts.set_title("Cold against hot")

for L in sizes:
    energies = sweep.open_series("magnet.zarr").E.sel(L=L)[..., 2000:].values.ravel()
    levels, counts = np.unique(energies, return_counts=True)
    label = f"L = {L}: σ√N = {energies.std() / L:.2f}"
    widths.plot(levels / L**2, counts / counts.sum() * L**2 / 4, label=label)
widths.set(xlabel="energy per site", ylabel="probability density", title="Larger systems vary less")
widths.set_xlim(-2, 0)
widths.locator_params(nbins=5)
widths.legend(loc="upper right", fontsize="small")

# Bins much longer than τ are correlated only with their neighbours, which the improved estimator
# takes into account.
estimate = sweep.analyze(walk)
for level in 5, 7, 9, 11:
    rho = estimate.autocorrelation(level)[:13]
    rho.plot(ax=blocked, marker="o", label=f"bins of {2**level}")
blocked.set(xlabel="lag in bins", title=f"Blocked data, with τ = {estimate.tau:.0f}")
blocked.legend()

table = estimate.blocking.sel(level=slice(14))
for name in "plain", "improved":
    table[name].plot(ax=estimators, marker="o", label=name)
estimators.set(xlabel="level: log₂ of the bin size", ylabel="n · error²", title="Two estimators")
estimators.legend()

figure.savefig("teaching.png", dpi=110)
