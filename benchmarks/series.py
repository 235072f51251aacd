"""`sweep.analyze` beside pyerrors, on known errors and slow transients; the reader's memory."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pyerrors
from scipy.signal import lfilter

import sweep
from benchmarks.common import race, scratch, show

REPEATS = 200
# The shape, and the (share of the variance, τ_int) of each mode.
SERIES = {
    "white noise": ((1, 10_000), [(1, 0.5)]),
    "C(n) = exp(-n/10)": ((1, 50_000), [(1, 10.008)]),
    "φ = -0.9": ((1, 10_000), [(1, 0.1 / 3.8)]),
    "5% at τ = 100": ((1, 500_000), [(0.95, 2), (0.05, 100)]),
    "512 chains of 50τ": ((512, 250), [(1, 5)]),
}
# The shape and τ_int of series with a transient. The first three span under 1,000τ.
DRIFTING = [
    ((1, 300), 0.5),
    ((1, 700), 1.5),
    ((1, 1000), 1.5),
    ((1, 10_000), 10),
    ((1, 10_000), 1.5),
    ((8, 2000), 5),
    ((1, 10**5), 1.5),
]
# The same, where a transient lasts as long as the chains do.
OUTLASTED = [((16, 75), 1.5), ((8, 150), 1.5)]
# ru_maxrss would count the memory of the process that started the command.
MEASURED = """
import atexit, re, time
from sweep.cli.main import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), time.process_time()))
main()
"""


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


def transient_rows(cases, share):
    """A transient of so many standard deviations, which falls by e in this share of a chain."""
    rng = np.random.default_rng(0)
    for shape, tau in cases:
        decay = np.exp(-np.arange(shape[1]) / shape[1] / share)
        for height in 0, 1, 2, 3, 5:
            drawn = (draw(rng, shape, [(1, tau)]) + height * decay for _ in range(2 * REPEATS))
            found = [sweep.analyze(x) for x in drawn]
            z = np.array([one.mean / one.err for one in found if one.status == "ok"])
            yield {
                "chains × samples": f"{shape[0]} × {shape[1]:,}",
                "τ": tau,
                "transient": height,
                "% quoted": 100 * len(z) / len(found),
                "% cut": 100 * np.mean([one.discarded > 0 for one in found]),
                "mean z": z.mean() if len(z) else np.nan,
                "its error": len(z) ** -0.5 if len(z) else np.nan,
                "rms z": np.sqrt(np.mean(z**2)) if len(z) else np.nan,
            }


def peak_of_analyze(path):
    """The most bytes that the command holds, and its CPU seconds, on Linux."""
    done = subprocess.run([sys.executable, "-c", MEASURED, "analyze", path], capture_output=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr.decode())
    kilobytes, seconds = map(float, done.stdout.split()[-2:])
    return 1024 * kilobytes, seconds


def memory_rows():
    """Beyond what the command takes for a tiny file."""
    for form in "{0:.0f}", "{0:.3f}", "{0:.6f},{1:.6f}", "{0:.18e} {1:.18e}":
        rows = 20_000_000 // len(form.format(-1, 1) + "\n")
        x = draw(np.random.default_rng(0), (2, rows), [(1, 1.5)])
        text = "".join(map((form + "\n").format, *x))
        Path("tiny.txt").write_text(text[: text.index("\n", 10_000) + 1])
        size = Path("large.txt").write_text(text)
        (least, _), (most, seconds) = map(peak_of_analyze, ("tiny.txt", "large.txt"))
        yield {
            "row": text[: text.index("\n")],
            "MB of text": size / 1e6,
            "MB for a tiny file": least / 1e6,
            "more memory ÷ size": (most - least) / size,
            "CPU seconds": seconds,
        }


def main():
    show(f"Slow transients, {2 * REPEATS} repeats", transient_rows(DRIFTING, 0.1))
    show("Transients of half a chain", transient_rows(OUTLASTED, 0.5))
    with scratch():
        show("sweep analyze on text", memory_rows())
    show("Milliseconds for one series", map(speed_row, (10**4, 10**6, 10**7)))
    show(f"{REPEATS} repeats of each series", calibration_rows())


if __name__ == "__main__":
    main()
