"""Whether the walkers of a tempering ladder get from end to end, and a better ladder if not."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import erfcinv, pdtr

from sweep.statistics.binning import Floats
from sweep.statistics.verdicts import LONGER, Verdict

LEAST_SWAP_RATE = 0.02  # below it, a few more rungs would give ten times the round trips
_GOOD_SWAP_RATE = 0.3  # near the most round trips for the work
_BY_CHANCE = 0.05  # that a pair with just that rate shows so few swaps
_COUNTABLE = 10  # swaps that tell how far apart two rungs are

FEWEST_TRIPS = 2  # for each replica: a ladder with fewer has hardly renewed its coldest state
# Of n ladders, this many times √n may be slower. Were each wrong by the whole spread between
# ladders, they would shift the average by this many errors.
_SLOW_ALLOWED = 0.5
_MOST_LONGER = 16.0  # so few trips say little about a run that is longer than this


@dataclass(frozen=True)
class Flow:
    """How walkers moved in several copies of a ladder: replicas, or realizations."""

    betas: Floats
    swaps: Floats  # [copy, pair of rungs]: the accepted ones
    attempts: Floats  # [pair of rungs], in one copy
    trips: Floats  # [copy]: the round trips of all walkers, for each replica
    from_hot: Floats  # [rung]: the share of walkers that last touched the hottest rung

    @property
    def rates(self) -> Floats:
        """[copy, pair of rungs]; NaN before the first attempt."""
        return self.swaps / np.where(self.attempts > 0, self.attempts, np.nan)

    @property
    def slow(self) -> int:
        """The copies with too few round trips."""
        return int(np.count_nonzero(self.trips < FEWEST_TRIPS))


def judge(flow: Flow) -> Verdict:
    """The verdict on a ladder as a whole."""
    swaps, attempts = flow.swaps.sum(axis=0), len(flow.swaps) * flow.attempts
    if (pdtr(swaps, LEAST_SWAP_RATE * attempts) < _BY_CHANCE).any():
        return Verdict("bottleneck")
    allowed = int(_SLOW_ALLOWED * math.sqrt(len(flow.trips)))
    if flow.slow <= allowed:
        return Verdict("ok")
    seen = np.sort(flow.trips)[allowed] or flow.trips.mean() / LONGER
    factor = 2 * FEWEST_TRIPS / seen if seen else _MOST_LONGER  # twice, as counts scatter
    return Verdict("too_short", "trips", float(min(factor, _MOST_LONGER)))


def better_ladder(flow: Flow) -> Floats:
    """A ladder with the same ends and no fewer rungs, whose swap rates are equal and good.

    For a normal H of width σ, the rate is erfc(σ Δβ / 2) (Kone and Kofke, 2005). So its inverse is
    a distance that adds up along the ladder.
    """
    swaps, attempts = flow.swaps.sum(axis=0), len(flow.swaps) * flow.attempts
    distances = erfcinv((swaps + 0.5) / (attempts + 1))
    steps, counted = np.diff(flow.betas), swaps >= _COUNTABLE
    if counted.any():  # elsewhere the count gives only a lower bound, and σ is borrowed
        middles = flow.betas[:-1] + steps / 2
        widths = np.interp(middles, middles[counted], (distances / steps)[counted])
        distances = np.maximum(distances, widths * steps)
    along = np.r_[0, distances.cumsum()]
    pairs = max(math.ceil(along[-1] / erfcinv(_GOOD_SWAP_RATE)), len(steps))
    return np.asarray(np.interp(np.linspace(0, along[-1], pairs + 1), along, flow.betas))


def explain_bottleneck(flow: Flow) -> str:
    """Where the ladder is blocked, and a line for the workflow that mends it."""
    rates, ladder = flow.rates.mean(axis=0), better_ladder(flow)
    worst = int(np.nanargmin(rates))
    decimals = 2 - math.floor(math.log10(np.diff(ladder).min()))
    values = [ladder[0], *ladder[1:-1].round(decimals), ladder[-1]]
    return (
        f"The ladder has a bottleneck: {rates[worst]:.1%} of the swaps between "
        f"β = {flow.betas[worst]:.4g} and {flow.betas[worst + 1]:.4g} are accepted. "
        f"In a new store, use beta = [{', '.join(f'{beta:.10g}' for beta in values)}]"
    )
