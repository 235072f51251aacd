"""The estimators, applied to a series from any program."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sweep.errors import InputError
from sweep.statistics import blocking
from sweep.statistics.advice import explain
from sweep.statistics.binning import Floats, bin_chain, bins_per_chain
from sweep.statistics.blocking import Bins
from sweep.statistics.estimate import estimate

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Analysis:
    """The mean of a series, and how far it can be trusted.

    Attributes
    ----------
    mean, err
        The mean and one standard error. NaN unless `status` allows them.
    tau, tau_err
        τ_int = ½ + Σ ρ(k), in samples, and its error.
    status, advice
        As in a study's results.
    discarded
        Samples cut from the start of each chain.
    """

    mean: float
    err: float
    tau: float
    tau_err: float
    status: str
    advice: str
    discarded: int
    _kept: Sequence[Floats] = field(repr=False, compare=False)

    @cached_property
    def blocking(self) -> "xr.Dataset":
        """The `plain` and `improved` estimates of n · error² by `level`, and their errors."""
        import xarray as xr

        levels = self._bins().levels()
        table, samples = blocking.table(levels)[0], sum(map(len, self._kept))
        return xr.Dataset(
            {
                "plain": ("level", table[0], {"long_name": "n · error², plain"}),
                "improved": ("level", table[1], {"long_name": "n · error², improved"}),
                "plain_err": ("level", np.sqrt(table[0] / samples)),
                "improved_err": ("level", np.sqrt(table[1] / samples)),
                "bins": ("level", [level.bins for level in levels]),
            },
            {"level": range(len(levels)), "bin_size": ("level", [x.size for x in levels])},
        )

    @cached_property
    def thinning(self) -> "xr.Dataset":
        """What measuring only `every` so many samples would do to n · error² and to the error.

        Here n counts the samples before thinning. `error_ratio` is relative to using them all.
        """
        import xarray as xr

        size = min(sum(map(len, self._kept)), 100 * min(map(len, self._kept)))
        series = (m * 10**k for k in range(12) for m in (1, 2, 3, 4, 5))
        everies = [n for n in series if n == 1 or n <= min(size / 200, 20 * self.tau + 4)]
        costs = []
        for every in everies:
            # Each offset is one way to have measured less often; averaging them lessens the noise.
            offsets = range(0, every, -(-every // 4))
            thinned = (Bins.of([x[None, k::every] for x in self._kept]) for k in offsets)
            costs.append(every * np.mean([_squared_error(bins) for bins in thinned]))
        with np.errstate(all="ignore"):
            ratio = np.sqrt(np.array(costs) / costs[0])
        return xr.Dataset(
            {"n_err2": ("every", costs), "error_ratio": ("every", ratio)}, {"every": everies}
        )

    def autocorrelation(self, level: int = 0) -> "xr.DataArray":
        """ρ by `lag`, of the means of bins of 2^`level` samples."""
        import xarray as xr

        if not 0 <= level < max(map(len, self._kept)).bit_length() - 1:
            raise InputError(f"level: the series is too short for level {level}")
        rho = blocking.autocorrelation(self._bins().coarser(2**level))[0]
        return xr.DataArray(rho, {"lag": range(len(rho))}, name="autocorrelation")

    def _bins(self) -> Bins:
        return Bins.of([x[None] for x in self._kept])


def _squared_error(bins: Bins) -> float:
    levels = bins.levels()
    return float(2 * levels[0].plain[0] * blocking.tau_int(levels, levels[0].plain)[0][0])


def analyze(x: ArrayLike, discard: int | str = "auto", provisional: bool = False) -> Analysis:
    """Estimate the mean of a correlated series, with its error and τ_int.

    Parameters
    ----------
    x
        ``x[sample]``, ``x[chain, sample]``, or one series at one point of `open_series`, whose
        padding is trimmed and whose starts are compared.
    discard
        Samples to cut from the start of each chain. ``"auto"`` cuts a transient if one shows.
    provisional
        Give the numbers even if the status says that they cannot be trusted.
    """
    chains, starts = _chains(x)
    if discard != "auto" and not (isinstance(discard, int | np.integer) and discard >= 0):
        raise InputError(f"discard: expected 'auto' or a number of samples, not {discard!r}")
    skipped = 0 if isinstance(discard, str) else int(discard)
    if skipped >= min(map(len, chains)):
        raise InputError(f"discard: {skipped} leaves no samples")
    chains = [chain[skipped:] for chain in chains]
    binned = [bin_chain([[x]], list, len(x), bins_per_chain(len(x), len(chains))) for x in chains]
    found = estimate(binned, starts, np.copy, "if needed" if discard == "auto" else "made")
    status = found.verdict.status
    numbers = found.value, found.error, found.tau, found.tau_error
    shown = provisional or status in ("ok", "constant")
    mean, err, tau, tau_err = (float(n[0]) if shown else np.nan for n in numbers)
    names = [f"chain {k}" for k in range(len(chains))]
    advice = explain(found.verdict, skipped + max(map(len, chains)), "samples", names)
    kept = [chains[k][found.discarded :] for k in found.used]
    return Analysis(mean, err, tau, tau_err, status, advice, skipped + found.discarded, kept)


def _chains(x: Any) -> tuple[list[Floats], list[str]]:
    """The chains of an array, and each one's start if it is labelled."""
    labelled = "sample" in getattr(x, "dims", ())
    starts = None
    if labelled:
        if hasattr(x, "data_vars"):
            raise InputError(f"choose one series to analyse: {', '.join(map(str, x.data_vars))}")
        if extra := [
            d for d in x.dims if d not in ("seed", "start", "chain", "sample") and x.sizes[d] > 1
        ]:
            raise InputError(f"choose one point: select a value of {', '.join(extra)}")
        x = x.transpose(..., "sample")
        if "start" in x.coords:
            starts = x.start.broadcast_like(x.isel(sample=0)).values.ravel()
        x = x.values.reshape(-1, x.sizes["sample"])
    try:
        if np.iscomplexobj(x):
            raise TypeError
        values = np.ma.filled(np.ma.asarray(x, np.float64), np.nan)
    except (TypeError, ValueError):
        raise InputError("expected real numbers, as x[sample] or x[chain, sample]") from None
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"expected x[sample] or x[chain, sample], not the shape {values.shape}")
    chains, labels = [], []
    for k, row in enumerate(np.atleast_2d(values)):
        finite = np.isfinite(row)
        length = len(row) if finite.all() else int(finite.argmin())
        if length < len(row) and not (labelled and np.isnan(row[length:]).all()):
            where = f"sample {length}" + f" of chain {k}" * (values.ndim == 2)
            raise InputError(f"{where} is {str(row[length]).replace('nan', 'NaN')}")
        if length:
            chains.append(row[:length])
            labels.append("" if starts is None else str(starts[k]))
    if not chains:
        raise InputError("there are no samples at this point")
    return chains, labels
