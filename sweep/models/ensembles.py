"""Disorder: a block of realizations that advance together, and keep sums in place of samples.

A built-in model says where it `is_disordered`, how many realizations a block holds
(`block_size`), and may give a compiled `ensemble` for it. All others ride `ChainEnsemble`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError, ProtocolError
from sweep.models import tempering
from sweep.models.bundle import Chain, dynamics
from sweep.models.protocol import Model, Parameters
from sweep.models.seeding import generator
from sweep.models.tempering import Ladder, Sums

OVERLAPS = "_overlaps"  # [rung, bin]: counts of q in the whole block, in equal bins over [-1, 1]
OVERLAP_BINS = 64
_CHAINS_PER_BLOCK, _MOST_REALIZATIONS = 128, 8  # few files, yet little work that nobody asked for
_SAMPLES_AT_ONCE = 256  # bounds the memory


@dataclass(frozen=True)
class Block:
    """What one job advances. Its walkers may be coupled, so their samples depend on all of this."""

    ladder: tuple[Parameters, ...]  # the rungs, by rising β; one without tempering
    members: tuple[tuple[int, str], ...]  # the seed and start of each replica
    realizations: range  # a whole block, even if fewer were asked for
    every: int  # sweeps per sample
    swap_every: int  # sweeps between rounds of swaps; 0 without tempering

    def generator(self, model: Model) -> np.random.Generator:
        """For the dynamics of this block."""
        rungs = [dynamics(model, p) for p in self.ladder]
        return generator("block", model.name, rungs, self.members, self.realizations.start)


class Ensemble(Protocol):
    """A running block.

    Its sums are each observable as [realization, rung, replica]; each pair series, averaged over
    pairs of replicas, as [realization, rung]; `OVERLAPS`, if there is an overlap; and with
    tempering, the counts of `tempering.flow_zeros`.
    """

    def zeros(self) -> Sums:
        """The sums of no samples."""

    def advance(self, count: int, sums: Sums) -> None:
        """Add samples to the sums one by one, so that no bit depends on how calls split them."""

    def save(self) -> dict[str, Any]:
        """The state, as plain arrays."""


def block_size(model: Model, p: Parameters, rungs: int, replicas: int) -> int:
    """The realizations in a block."""
    own = model.block_size(p, rungs, replicas) if model.block_size else 0
    return own or min(max(_CHAINS_PER_BLOCK // (rungs * replicas), 1), _MOST_REALIZATIONS)


def ensemble(model: Model, block: Block, saved: Mapping[str, Any] | None = None) -> Ensemble:
    """A block at its start, or where it was `saved`."""
    own: Ensemble | None = model.ensemble(block, saved) if model.ensemble else None
    return own or ChainEnsemble(model, block, saved)


class ChainEnsemble:
    """An `Ensemble` of ordinary chains. Replicas are paired with their neighbours: 0 with 1, ..."""

    def __init__(self, model: Model, block: Block, saved: Mapping[str, Any] | None = None) -> None:
        self.model, self.block = model, block
        self._pair_names = model.pair_series_at(block.ladder[0])
        self._ladders: list[Ladder] = []
        for row, realization in enumerate(block.realizations):
            for member in block.members:
                old = saved["ladders"][len(self._ladders)] if saved else None
                states = old["chains"] if old else [None] * len(block.ladder)
                chains = [
                    Chain(model, p._asdict() | {"realization": realization}, *member, state)
                    for p, state in zip(block.ladder, states, strict=True)
                ]
                if not same_disorder(chains[0].p, chains[-1].p):
                    raise InputError(
                        "tempering: the model's disorder depends on beta, so rungs cannot swap"
                    )
                self._ladders.append(Ladder(chains, row, old))
        self._chains = [chain for ladder in self._ladders for chain in ladder.chains]
        self._shape = len(block.realizations), len(block.members), len(block.ladder)

    def zeros(self) -> Sums:
        realizations, replicas, rungs = self._shape
        names = self.model.observables_at(self.block.ladder[0])
        sums = {name: np.zeros((realizations, rungs, replicas)) for name in names}
        sums |= {name: np.zeros((realizations, rungs)) for name in self._pair_names}
        if "q" in self._pair_names:
            sums[OVERLAPS] = np.zeros((rungs, OVERLAP_BINS))
        return sums | (tempering.flow_zeros(realizations, rungs) if self.block.swap_every else {})

    def save(self) -> dict[str, Any]:
        return {
            "ladders": [
                ladder.save() | {"chains": [chain.save() for chain in ladder.chains]}
                for ladder in self._ladders
            ]
        }

    def advance(self, count: int, sums: Sums) -> None:
        for first in range(0, count, _SAMPLES_AT_ONCE):
            self._advance(min(count - first, _SAMPLES_AT_ONCE), sums)

    def _advance(self, count: int, sums: Sums) -> None:
        stacked = {
            name: np.empty((len(self._chains), count), series.dtype)
            for name, series in self._chains[0].series.items()
        }
        stretch = 1 if self._pair_names else count  # pairs are measured on the states themselves
        for at in range(0, count, stretch):
            outs = [
                {name: rows[k, at : at + stretch] for name, rows in stacked.items()}
                for k in range(len(self._chains))
            ]
            tempering.fill(self._ladders, outs, self.block.every, self.block.swap_every, sums)
            if self._pair_names:
                self._measure_pairs(sums)
        for rung, p in enumerate(self.block.ladder):
            series = {name: rows[rung :: self._shape[2]].ravel() for name, rows in stacked.items()}
            for name, values in self.model.observe(series, p).items():
                _add_in_order(sums[name][:, rung], np.reshape(values, (*self._shape[:2], count)))

    def _measure_pairs(self, sums: Sums) -> None:
        realizations, replicas, rungs = self._shape
        measure: Any = self.model.measure_pair
        found = [
            measure(one.state, other.state, one.p)
            for row in range(realizations)
            for first in range(row * replicas, (row + 1) * replicas - 1, 2)
            for one, other in zip(
                *(x.chains for x in self._ladders[first : first + 2]), strict=True
            )
        ]
        values = np.array(found, np.float64).reshape(realizations, replicas // 2, rungs, -1)
        if values.shape[3] != len(self._pair_names) or not np.isfinite(values).all():
            names = ", ".join(self._pair_names)
            raise ProtocolError(f"'measure_pair' must return a finite number for each of {names}")
        for k, name in enumerate(self._pair_names):
            sums[name] += values[..., k].mean(axis=1)
            if name == "q":
                bins = np.clip((values[..., k] + 1) * OVERLAP_BINS // 2, 0, OVERLAP_BINS - 1)
                np.add.at(sums[OVERLAPS], (np.arange(rungs), bins.astype(int)), 1)


def _add_in_order(total: NDArray[np.float64], values: NDArray[Any]) -> None:
    """Along the last axis. A plain sum would add pairwise."""
    total[...] = np.concatenate([total[..., None], values], axis=-1).cumsum(axis=-1)[..., -1]


def same_disorder(first: Parameters, second: Parameters) -> bool:
    """Whether the parameters of two chains hold the same draw of a model's `disorder`."""
    one, other = (getattr(p, "quenched", ()) for p in (first, second))
    pairs = zip(one, other, strict=True) if isinstance(one, tuple) else [(one, other)]
    return all(np.array_equal(*pair) for pair in pairs)
