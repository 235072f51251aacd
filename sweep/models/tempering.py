"""Parallel tempering over any sampler (Hukushima and Nemoto, cond-mat/9512035).

A *ladder* is one chain at each of several β, its *rungs*, the hottest first. Every `swap_every`
sweeps, the even and the odd pairs of neighbours take turns to offer each other their states, with
R = exp(Δβ ΔH). A state on its way up and down is a *walker*.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.models import bundle
from sweep.models.bundle import Chain, Samples
from sweep.models.protocol import Named
from sweep.models.seeding import generator

Sums = dict[str, NDArray[np.float64]]

SWAPS = "_swaps"  # [realization, rung]: accepted with the next rung, in all replicas
ATTEMPTS = "_attempts"  # [rung]: tried with the next rung, in all replicas of one realization
ROUND_TRIPS = "_round_trips"  # [realization]: from the hottest rung to the coldest and back
FROM_HOT, FROM_COLD = "_from_hot", "_from_cold"  # [rung]: walkers by the end they last touched

_NOT_YET_HOT, _COOLING, _WARMING = 0, 1, 2


def flow_zeros(realizations: int, rungs: int) -> Sums:
    """The counts that tell how walkers move, before any has."""
    by_rung = {name: np.zeros(rungs) for name in (ATTEMPTS, FROM_HOT, FROM_COLD)}
    return by_rung | {SWAPS: np.zeros((realizations, rungs)), ROUND_TRIPS: np.zeros(realizations)}


def swap_ratio(betas: NDArray[np.float64], energies: NDArray[np.float64]) -> NDArray[np.float64]:
    """R for each rung and the next; at most 1."""
    return np.exp(np.minimum((betas[1:] - betas[:-1]) * (energies[1:] - energies[:-1]), 0))


class Ladder:
    """One replica's rungs. It counts into the row `row` of the flow.

    Pass what `save` returned as `saved` to go on from there.
    """

    def __init__(
        self, chains: Sequence[Chain], row: int = 0, saved: Mapping[str, Any] | None = None
    ) -> None:
        self.chains, self.row = chains, row
        self.sweeps: int = saved["sweeps"] if saved else 0
        self.energies = np.array(saved["energies"]) if saved else np.zeros(len(chains))
        self.headings = np.array(saved["headings"]) if saved else np.zeros(len(chains), np.int8)
        self._travelling = saved["travelling"] if saved else _travelling(chains)
        self._betas = np.array([getattr(chain.p, "beta", 0.0) for chain in chains])

    def save(self) -> dict[str, Any]:
        """All but the chains."""
        return {
            "sweeps": self.sweeps,
            "energies": self.energies.copy(),
            "headings": self.headings.copy(),
            "travelling": self._travelling,
        }

    def exchange(self, rung: int) -> None:
        """Let the walkers of a rung and the next change places."""
        for index in self._travelling:
            warm, cool = self.chains[rung].arrays[index], self.chains[rung + 1].arrays[index]
            warm[...], cool[...] = cool, warm.copy()
        self.headings[rung], self.headings[rung + 1] = self.headings[rung + 1], self.headings[rung]

    def swap(self, first: int, flow: Sums) -> None:
        """Offer swaps between every second rung, from the `first` on, and the next ones."""
        ratios = swap_ratio(self._betas, self.energies)
        lucky = self.chains[0].rng.random(len(ratios)) < ratios
        for k in range(first, len(lucky), 2):
            if lucky[k]:
                self.exchange(k)
        flow[SWAPS][self.row, first:-1:2] += lucky[first::2]
        flow[ATTEMPTS][first:-1:2] += self.row == 0
        flow[ROUND_TRIPS][self.row] += self.headings[0] == _WARMING
        self.headings[0] = _COOLING
        if self.headings[-1] == _COOLING:
            self.headings[-1] = _WARMING
        flow[FROM_HOT] += self.headings == _COOLING
        flow[FROM_COLD] += self.headings == _WARMING


def fill(
    ladders: Sequence[Ladder], outs: Sequence[Samples], every: int, swap_every: int, flow: Sums
) -> None:
    """Fill the arrays of each ladder's chains in turn. `swap_every` is 0 without tempering."""
    chains = [chain for ladder in ladders for chain in ladder.chains]
    bundles = _bundles(chains)

    def advance(into: Sequence[Samples], spacing: int) -> None:
        for riders in bundles:
            bundle.fill([chains[k] for k in riders], [into[k] for k in riders], spacing)

    if not swap_every:
        advance(outs, every)
        return
    step, first = math.gcd(every, swap_every), ladders[0].sweeps
    end = first + every * len(next(iter(outs[0].values())))
    room = functools.cache(lambda count: [chain.empty(count) for chain in chains])
    while (now := ladders[0].sweeps) < end:
        # Swaps come before a stretch, so that the states at its end are those that were measured.
        if now and now % swap_every == 0:
            for ladder in ladders:
                ladder.swap(now // swap_every % 2, flow)
        then = min(now - now % swap_every + swap_every, end)
        advance(made := room((then - now) // step), step)
        kept = slice((every - now % every) // step - 1, None, every // step)
        place = slice((now - first) // every, (then - first) // every)
        for out, samples in zip(outs, made, strict=True):
            for name, values in samples.items():
                out[name][place] = values[kept]
        energies = iter(map(_last_energy, chains, made))
        for ladder in ladders:
            ladder.sweeps, ladder.energies[:] = then, [next(energies) for _ in ladder.chains]


def _bundles(chains: Sequence[Chain]) -> list[list[int]]:
    """The positions of the chains that ride together."""
    alike = defaultdict(list)
    for k, chain in enumerate(chains):
        alike[chain.bundle_key].append(k)
    width = bundle.WIDTH
    return [group[k : k + width] for group in alike.values() for k in range(0, len(group), width)]


def _last_energy(chain: Chain, samples: Samples) -> float:
    assert chain.model.hamiltonian is not None
    last = Named({name: values[-1:].astype(float) for name, values in samples.items()})
    return float(chain.model.hamiltonian(last, chain.p)[0])


def _travelling(chains: Sequence[Chain]) -> list[int]:
    """The arrays that are swapped. One that `start` makes for its β, such as a table, stays."""
    model, hottest, coldest = chains[0].model, chains[0], chains[-1]
    if model.travelling or len(hottest.arrays) == 1 or hottest is coldest:
        return list(range(model.travelling or 1))
    states = (model.start(c.p, model.starts_at(c.p)[0], generator()) for c in (hottest, coldest))
    same = map(np.array_equal, *states)
    return [index for index, alike in enumerate(same) if alike or index == 0]
