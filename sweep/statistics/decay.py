"""A slow transient under noise, found by fitting a constant plus A exp(-t/θ) to all chains at once.

The fit adds up the whole transient, so it sees one that is far smaller than the fluctuations, and
it tells how much is left after the transient has sunk out of sight.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from sweep.statistics.binning import Floats
from sweep.statistics.blocking import Bins

NOISE_BINS = 128  # in all: long enough to see slow modes, and enough to know the noise to 11%
_STEPS = 128  # times at which the chains are compared with the curve
_FEWEST_STEPS = 16  # with fewer, three parameters fit anything
_BETTER_CHI2 = 1  # even the weakest exponential loses by so much in only a sixth of series

# θ as a share of the chain. Crossings find faster decays, and slower ones look like the last.
_DECAY_TIMES = np.geomspace(1 / _STEPS, 1 / 2, 49)


@dataclass(frozen=True)
class Decay:
    """The best fit to the observable in which a decay shows most clearly."""

    chance: float  # that noise alone gives so large an amplitude at this θ, in any observable
    time: float  # θ, in bins
    area: float  # the transient's sum over all bins; a sum of n bins of noise is about √n

    def bins_until(self, bias: float, kept: float) -> int:
        """The bins to cut, for a mean of `kept` bins to be off by no more than `bias` errors."""
        return math.ceil(self.time * math.log(max(self.area / math.sqrt(kept) / bias, 1)))


def fit_decay(bins: Bins) -> Decay:
    """Least squares, for each θ in turn."""
    if bins.lengths.max() < _FEWEST_STEPS:
        return Decay(chance=1, time=0, area=0)
    fit = _fit(bins, lambda t: np.exp(-t))
    clearest = int(fit.sigmas.argmax())
    chance = 2 * len(fit.sigmas) * float(stdtr(fit.freedom, -fit.sigmas[clearest]))
    time = fit.time[clearest]
    area = fit.height[clearest] * fit.chains[0] / -math.expm1(-1 / time) * math.sqrt(fit.step)
    return Decay(chance, float(time * fit.step), float(area))


def end_of_power_law(bins: Bins, bias: float) -> int:
    """The bins to cut, for a tail A/(1 + t/θ)² to move the mean by no more than `bias` errors.

    It is 0 unless that curve fits better than an exponential. Such a tail is too flat to
    be seen in the samples that are kept, so only the shape of its beginning gives it away.
    """
    fit, rival = _fit(bins, _power_law), _fit(bins, lambda t: np.exp(-t))
    better = fit.sigmas**2 * (1 - rival.explained / fit.explained) > _BETTER_CHI2
    curves = _power_law(np.arange(len(fit.chains)) / fit.time[better, None])
    left, kept = (np.cumsum(x[..., ::-1], axis=-1) for x in (curves * fit.chains, fit.chains))
    biased = fit.height[better, None] * left / np.sqrt(kept) > bias  # by the steps kept
    return fit.step * (len(kept) - int(biased.any(axis=0).argmax())) if biased.any() else 0


def _power_law(t: Floats) -> Floats:
    return 1 / (1 + t) ** 2


class _Fit(NamedTuple):
    """The best curve of one family, by observable. Times are in steps."""

    step: int  # bins
    chains: NDArray[np.int64]  # at each step
    time: Floats
    height: Floats  # at the start, in units of one step's noise
    sigmas: Floats  # of the height
    explained: Floats  # the sum of squares that the curve takes away
    freedom: float  # of the noise


def _fit(bins: Bins, curve: Callable[[Floats], Floats]) -> _Fit:
    step = -(-int(bins.lengths.max()) // _STEPS)
    coarse = bins.coarser(step).centred()
    chains = coarse.present.sum(axis=0)
    curves = curve(np.arange(len(chains)) / len(chains) / _DECAY_TIMES[:, None])
    shapes = curves - (curves @ chains / coarse.count)[:, None]
    norms = np.sqrt(shapes**2 @ chains)
    overlaps = coarse.values.sum(axis=1) @ shapes.T / norms  # [observable, θ]
    best = np.abs(overlaps).argmax(axis=1)
    amplitude = overlaps[np.arange(len(best)), best] / norms[best]

    # The noise is all that the curve leaves, so a rare event near the start hardly passes for one.
    fitted = amplitude[:, None, None] * shapes[best, None]
    level = coarse.with_values(coarse.values - fitted).about(NOISE_BINS).level()
    noise = np.sqrt(level.improved / coarse.size)  # of a sum, per √step
    height = np.divide(np.abs(amplitude), noise, out=np.zeros_like(noise), where=noise > 0)
    time, explained = _DECAY_TIMES[best] * len(chains), (amplitude * norms[best]) ** 2
    return _Fit(step, chains, time, height, height * norms[best], explained, level.freedom)
