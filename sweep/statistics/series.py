"""The estimators, applied to a series from any program."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sweep.discard import parse_discard
from sweep.errors import InputError
from sweep.statistics import blocking
from sweep.statistics.advice import explain
from sweep.statistics.binning import BLOCK, MOST_BINS, Columns, bin_chain, bins_per_chain, halve
from sweep.statistics.blocking import BINS_PER_FREEDOM, Bins, Level
from sweep.statistics.estimate import estimate
from sweep.statistics.unpacking import Samples, unpack
from sweep.statistics.verdicts import SAMPLES_PER_CHAIN
from sweep.status import QUOTABLE
from sweep.threads import one_blas_thread

if TYPE_CHECKING:
    import xarray as xr

_FEWEST_THINNED = 200  # samples; fewer give no useful error
_MOST_THINNED_TAUS = 20  # samples further apart are independent, and the table says nothing new
_ALWAYS_THINNED = 4  # samples added to that, so that a series without correlation has a table too
_MOST_OFFSETS = 4  # of the ways to keep every nth sample, which each cost a pass through the series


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
    chains
        The chains that went in. One that is too short for the cut is left out.
    """

    mean: float
    err: float
    tau: float
    tau_err: float
    status: str
    advice: str
    discarded: int
    chains: int
    _kept: Sequence[Samples] = field(repr=False, compare=False)

    @cached_property
    @one_blas_thread()
    def blocking(self) -> "xr.Dataset":
        """The `plain` and `improved` estimates of n · error² by `level`, and their errors."""
        import xarray as xr

        coarse = _bins(self._kept)
        finer = (_fine_level(self._kept, 2**k) for k in range(coarse.size.bit_length() - 1))
        levels = [*finer, *coarse.levels()]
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
    @one_blas_thread()
    def thinning(self) -> "xr.Dataset":
        """What measuring only `every` so many samples would do to n · error² and to the error.

        Here n counts the samples before thinning. `error_ratio` is relative to using them all.
        """
        import xarray as xr

        longest = min(
            sum(map(len, self._kept)) / _FEWEST_THINNED,
            min(map(len, self._kept)) / 2,
            _MOST_THINNED_TAUS * self.tau + _ALWAYS_THINNED,
        )
        series = (m * 10**k for k in range(12) for m in (1, 2, 3, 4, 5))
        everies = [n for n in series if n == 1 or n <= longest]
        costs = []
        for every in everies:
            # Each offset is one way to have measured less often; averaging them lessens the noise.
            offsets = range(0, every, -(-every // _MOST_OFFSETS))
            thinned = (_bins([x[k::every] for x in self._kept]) for k in offsets)
            costs.append(every * np.mean([_squared_error(bins) for bins in thinned]))
        with np.errstate(all="ignore"):
            ratio = np.sqrt(np.array(costs) / costs[0])
        return xr.Dataset(
            {"n_err2": ("every", costs), "error_ratio": ("every", ratio)}, {"every": everies}
        )

    @one_blas_thread()
    def autocorrelation(self, level: int = 0) -> "xr.DataArray":
        """ρ by `lag`, of the means of bins of 2^`level` samples."""
        import xarray as xr

        if not 0 <= level < max(map(len, self._kept)).bit_length() - 1:
            raise InputError(f"level: the series is too short for level {level}")
        rho = blocking.autocorrelation(_bins(self._kept, 2**level))[0]
        return xr.DataArray(rho, {"lag": range(len(rho))}, name="autocorrelation")


def _bins(chains: Sequence[Samples], size: int | None = None) -> Bins:
    """Bins of `size` samples; by default of a power of two that keeps their memory bounded."""
    lengths = [len(chain) for chain in chains]
    size = size or 2 ** min(sum(lengths) // (2 * MOST_BINS), max(lengths) // 4).bit_length()
    whole = (x[: len(x) - len(x) % size].reshape(1, -1, size) for x in chains)
    return Bins.of([x.mean(axis=2, dtype=np.float64) for x in whole], size)


def _fine_level(chains: Sequence[Samples], size: int) -> Level:
    """Both estimates from bins that are too many to hold at once."""
    mean = np.sum([x.sum(dtype=np.float64) for x in chains]) / sum(map(len, chains))
    squares = products = 0.0
    count, step = sum(len(x) // size for x in chains), max(BLOCK, size)
    for chain in chains:
        for at in range(0, len(chain), step):
            d = halve(chain[at : at + step + size] - mean, size)  # with the next block's first bin
            squares += float(d[: step // size] @ d[: step // size])
            products += float(d[1:] @ d[:-1])
    plain, improved = size / count * np.array([[squares], [squares + 2 * products]])
    improved = np.where(improved > 0, improved, plain)
    return Level(size, count, plain, improved, count / BINS_PER_FREEDOM)


@np.errstate(invalid="ignore")  # a constant series has no τ
def _squared_error(bins: Bins) -> float:
    """n · error², from the plateau of the improved estimate."""
    levels = bins.levels()
    variance = levels[0].plain / bins.size
    return float(2 * variance[0] * blocking.tau_int(levels, variance)[0][0])


@one_blas_thread()
def analyze(x: ArrayLike, discard: int | str = "auto", provisional: bool = False) -> Analysis:
    """Estimate the mean of a correlated series, with its error and τ_int.

    Parameters
    ----------
    x
        ``x[sample]``, ``x[chain, sample]``, or one series at one point of `open_series`, whose
        starts are compared. Chains may differ in length: give a list of them, or end the shorter
        ones with NaN or masked values.
    discard
        Samples to cut from the start of each chain. ``"auto"`` cuts at any sign of a transient.
    provisional
        Give the numbers even if the status says that they cannot be trusted.
    """
    given, cut = unpack(x), parse_discard(discard)
    skipped = cut or 0
    if skipped >= max(map(len, given.samples)):
        raise InputError(f"discard: {skipped} leaves no samples")
    # A remnant too short for any estimate would cost the other chains theirs.
    fewest = min(SAMPLES_PER_CHAIN, max(map(len, given.samples)) - skipped) if skipped else 1
    left = [k for k, chain in enumerate(given.samples) if len(chain) - skipped >= fewest]
    chains, starts = [given.samples[k][skipped:] for k in left], [given.starts[k] for k in left]
    binned = [
        bin_chain([[x]], _doubles, len(x), bins_per_chain(len(x), len(chains))) for x in chains
    ]
    found = estimate(binned, starts, np.copy, "if needed" if cut is None else "made")
    verdict = found.verdict
    if verdict.status == "ok":
        verdict = found.withheld.get(0, verdict)
    trusted = verdict.status in QUOTABLE and 0 not in found.withheld
    numbers = found.value, found.error, found.tau, found.tau_error
    mean, err, tau, tau_err = (float(n[0]) if trusted or provisional else np.nan for n in numbers)
    names = [f"chain {given.rows[k]}" for k in left]
    advice = explain(verdict, skipped + max(map(len, chains)), "samples", names)
    kept = [chains[k][found.discarded :] for k in found.used]
    discarded = skipped + found.discarded
    return Analysis(mean, err, tau, tau_err, verdict.status, advice, discarded, len(kept), kept)


def _doubles(columns: Columns) -> Columns:
    return [np.asarray(column, np.float64) for column in columns]
