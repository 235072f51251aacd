"""A slow transient under noise, found by fitting a constant plus A exp(-t/θ) to all chains at once.

The fit adds up the whole transient, so it sees one that is far smaller than the fluctuations, and
it tells how much is left after the transient has sunk out of sight.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from sweep.statistics.blocking import Bins

NOISE_BINS = 128  # in all: long enough to see slow modes, and enough to know the noise to 11%
_STEPS = 128  # times at which the chains are compared with the curve
_FEWEST_STEPS = 16  # with fewer, three parameters fit anything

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
    step = -(-int(bins.lengths.max()) // _STEPS)
    coarse = bins.coarser(step).centred()
    chains = coarse.present.sum(axis=0)  # at each step
    curves = np.exp(-np.arange(len(chains)) / len(chains) / _DECAY_TIMES[:, None])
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
    clearest = int((height * norms[best]).argmax())
    sigmas = height[clearest] * norms[best[clearest]]
    chance = 2 * len(best) * float(stdtr(level.freedom, -sigmas))
    time = _DECAY_TIMES[best[clearest]] * len(chains)
    area = height[clearest] * chains[0] / -math.expm1(-1 / time) * math.sqrt(step)
    return Decay(chance, float(time * step), float(area))
