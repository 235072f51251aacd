"""`sweep.analyze` beside pyerrors, on series whose true errors are known."""

import numpy as np
import pyerrors
from scipy.signal import lfilter

import sweep
from benchmarks.common import race, show

REPEATS = 200
# The shape, and the (share of the variance, τ_int) of each mode.
SERIES = {
    "white noise": ((1, 10_000), [(1, 0.5)]),
    "C(n) = exp(-n/10)": ((1, 50_000), [(1, 10.008)]),
    "φ = -0.9": ((1, 10_000), [(1, 0.1 / 3.8)]),
    "5% at τ = 100": ((1, 500_000), [(0.95, 2), (0.05, 100)]),
    "512 chains of 50τ": ((512, 250), [(1, 5)]),
}


def draw(rng, shape, modes):
    total = 0
    for share, tau in modes:
        phi, noise = (2 * tau - 1) / (2 * tau + 1), rng.normal(size=shape)
        noise[:, 0] /= np.sqrt(1 - phi**2)
        total = total + lfilter([np.sqrt(share * (1 - phi**2))], [1, -phi], noise)
    return total


def true_error(shape, modes):
    lags = np.arange(1, shape[1])
    rho = sum(share * ((2 * tau - 1) / (2 * tau + 1)) ** lags for share, tau in modes)
    return np.sqrt((1 + 2 * rho @ (1 - lags / shape[1])) / np.prod(shape))


def ours(x):
    found = sweep.analyze(x)
    return found.mean, found.err


def theirs(x):
    found = pyerrors.Obs(list(x), [f"run|r{k}" for k in range(len(x))])
    found.gamma_method()
    return found.value, found.dvalue


def calibration_rows():
    rng = np.random.default_rng(0)
    for name, (shape, modes) in SERIES.items():
        drawn = (draw(rng, shape, modes) for _ in range(REPEATS))
        found = np.array([(ours(x), theirs(x)) for x in drawn]).T
        for package, means, errors in zip(("sweep", "pyerrors"), *found, strict=True):
            ratio = errors / true_error(shape, modes)
            yield {
                "series": name,
                "package": package,
                "% answered": 100 * np.isfinite(errors).mean(),
                "error ÷ truth": np.nanmean(ratio),
                "its scatter": np.nanstd(ratio),
                "rms z": np.sqrt(np.nanmean((means / errors) ** 2)),
            }


def speed_row(samples):
    x = draw(np.random.default_rng(0), (1, samples), [(1, 10)])
    runs = {"sweep": ours, "pyerrors": theirs}
    seconds = race({k: lambda n, f=f: [f(x) for _ in range(n)] for k, f in runs.items()}, rounds=5)
    ms = {name: 1e3 * s for name, s in seconds.items()}
    return {"samples": samples, **ms, "times as fast": ms["pyerrors"] / ms["sweep"]}


def main():
    show("Milliseconds for one series", map(speed_row, (10**4, 10**6, 10**7)))
    show(f"{REPEATS} repeats of each series", calibration_rows())


if __name__ == "__main__":
    main()
