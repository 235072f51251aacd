"""The jobs that turn a point's stored samples into its record."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sweep.models.protocol import Model, Parameters
from sweep.statistics.advice import explain, explain_withheld
from sweep.statistics.arrays import RunningBins
from sweep.statistics.binning import Binned, Columns, bin_chain, bins_per_chain
from sweep.statistics.estimate import Estimate, Verdict, estimate
from sweep.status import QUOTABLE
from sweep.store.arrays import write_arrays
from sweep.store.checkpoints import Checkpoints
from sweep.store.chunks import StoredChain
from sweep.store.identities import ChainName, Point
from sweep.store.records import Recipe, Record
from sweep.study.array_results import array_results
from sweep.study.context import Context
from sweep.version import __version__
from sweep.workflow.fingerprint import results_digest
from sweep.workflow.user_models import is_built_in

SECONDS_PER_SAMPLE = 1e-8
_SECONDS_PER_CHAIN, _SECONDS_PER_POINT = 2e-4, 2e-3
# Beyond this much reading, each chain of a point gets a task of its own, unless they are many.
_SPLIT_SECONDS, _MOST_PARTS = 0.2, 256
# Samples that are too far apart show τ = ½ whatever it really is.
_RESOLVED_TAU = 0.8


def code_version(model: Model) -> str:
    """Changes when the same samples might give other results."""
    return __version__ if is_built_in(model) else f"{__version__} {results_digest(model)}"


class Reading(NamedTuple):
    samples: int  # the chain's length
    binned: Binned | None  # None if the cut leaves nothing


@dataclass(frozen=True)
class Read:
    """Bin the samples of one chain from `first` on, up to any `limit`."""

    name: ChainName
    known: int  # samples that it is known to have
    first: int
    limit: int | None
    chains: int  # of the point
    bins: int | None = None  # by default, what the estimators need

    @property
    def seconds(self) -> float:
        return _SECONDS_PER_CHAIN + SECONDS_PER_SAMPLE * min(self.known, self.limit or self.known)

    def parts(self) -> Sequence["Read"]:
        return ()

    def run(self, context: Context, _: float) -> Reading:
        return self.read(context, context.checkpoints(), context.parameters(self.name.point))

    def read(self, context: Context, checkpoints: Checkpoints, p: Parameters) -> Reading:
        stored = StoredChain(checkpoints, context.chunk, self.name)
        if (checkpoint := stored.latest(self.known)) is None:
            return Reading(0, None)
        end = min(checkpoint.samples, self.limit or checkpoint.samples)
        if end <= self.first:
            return Reading(end, None)

        names = context.model.observables_at(p)  # in the order that `derive` expects

        def observe(columns: Columns) -> Columns:
            found = context.model.observe(dict(zip(checkpoint.dtypes, columns, strict=True)), p)
            return [found[name] for name in names]

        pieces = (list(piece.values()) for piece in stored.read(checkpoint, self.first, end))
        bins = self.bins or bins_per_chain(end - self.first, self.chains)
        with np.errstate(all="ignore"):
            return Reading(end, bin_chain(pieces, observe, end - self.first, bins))


@dataclass(frozen=True)
class Reduce:
    """Reduce a point, from the first `limit` samples of each chain or from all of them."""

    point: Point
    chains: dict[ChainName, int]  # with the samples that each is known to have
    recipe: Recipe
    limit: int | None = None

    @property
    def seconds(self) -> float:
        return _SECONDS_PER_POINT + _SECONDS_PER_CHAIN * len(self.chains) + self._reading_seconds

    @property
    def _reading_seconds(self) -> float:
        return SECONDS_PER_SAMPLE * sum(self.chains.values())

    @property
    def _first(self) -> int:
        """The samples that the recipe cuts."""
        return -(-(self.recipe.discard or 0) // self.point.every)

    def parts(self) -> Sequence[Read]:
        split = len(self.chains) <= _MOST_PARTS and self._reading_seconds > _SPLIT_SECONDS
        return self._reads() if split else ()

    def _reads(self) -> list[Read]:
        return [
            Read(
                name,
                known,
                self._first if self.recipe.start in (None, name.start) else sys.maxsize,
                self.limit,
                len(self.chains),
            )
            for name, known in self.chains.items()
        ]

    @np.errstate(over="ignore")  # of a blocking table, which is kept in single precision
    def run(self, context: Context, _: float, *parts: Reading) -> Record:
        model, p, every = context.model, context.parameters(self.point), self.point.every
        checkpoints = context.checkpoints()
        readings = parts or [one.read(context, checkpoints, p) for one in self._reads()]
        lengths = {name: one.samples for name, one in zip(self.chains, readings, strict=True)}
        chains = {n: one.binned for n, one in zip(self.chains, readings, strict=True) if one.binned}
        results, names = tuple(model.results_at(p)), list(chains)
        found = _estimate(chains, model.derive(p), len(results), self.recipe.discard is None)
        used, first = [names[k] for k in found.used], self._first + found.discarded
        resolved = np.where((found.tau >= _RESOLVED_TAU) | (every == 1), every, np.nan)
        arrays = None
        if context.gate and used and model.has_arrays(p):
            tau = float(np.nanmax(found.tau, initial=0.5))
            arrays = self._arrays(context, {name: lengths[name] for name in used}, first, tau)
        return Record(
            identity=self.point.identity,
            lengths={name.member: length for name, length in lengths.items()},
            used=tuple(name.member for name in used),
            recipe=self.recipe,
            goal="",
            status=found.verdict.status,
            advice=_advice(found, model, p, every * max(lengths.values()), names),
            stuck=found.verdict.chain is not None,
            factor=found.verdict.factor,
            withheld={results[k]: verdict.factor for k, verdict in found.withheld.items()},
            names=results,
            value=found.value,
            error=found.error,
            tau=found.tau * resolved,
            tau_error=found.tau_error * resolved,
            discarded=every * first,
            sweeps=every * min((lengths[name] for name in used), default=0),
            starts_agree=found.starts_agree,
            starts_sigmas=found.starts_sigmas,
            by_start=found.by_start,
            blocking=found.blocking.astype(np.float32),
            arrays=arrays,
            widening=tuple(found.widening.tolist()),
        )

    def _arrays(
        self, context: Context, used: dict[ChainName, int], first: int, tau: float
    ) -> int | None:
        """Store the array results, and return their checksum. Only whole chains have bins."""
        checkpoints, chains = context.checkpoints(), []
        for name, length in used.items():
            checkpoint = StoredChain(checkpoints, context.chunk, name).latest(length)
            if checkpoint is None or checkpoint.samples != length:
                return None
            chains.append(RunningBins(checkpoint.bins))
        found = array_results(context.model, context.parameters(self.point), chains, first, tau)
        return write_arrays(context.files, self.point, found)


_NOT_FOR_LACK_OF_SPEED = ("discard", "nothing")


def _advice(
    found: Estimate, model: Model, p: Parameters, sweeps: int, chains: Sequence[ChainName]
) -> str:
    verdict, labels = found.verdict, [f"seed={n.seed}, start={n.start}" for n in chains]
    advice = explain(verdict, sweeps, "sweeps", labels or [""])
    if verdict.status == "constant":
        return f"Nothing changed in {sweeps:,} sweeps, so these values leave out any rarer event."
    if found.withheld:
        names = list(model.results_at(p))
        reasons = sorted(found.withheld.items())
        return " ".join(explain_withheld(why, names[k], sweeps, "sweeps") for k, why in reasons)
    if verdict.status in QUOTABLE or verdict.cause in _NOT_FOR_LACK_OF_SPEED or not model.hint:
        return advice
    return f"{advice} {model.hint(p)}".strip()


def _estimate(
    chains: dict[ChainName, Binned], derive: Any, results: int, automatic: bool
) -> Estimate:
    if not chains:
        return Estimate(Verdict("too_short", "nothing"), *np.full((4, results), np.nan))
    starts = [name.start for name in chains]
    return estimate(list(chains.values()), starts, derive, "auto" if automatic else "made")
