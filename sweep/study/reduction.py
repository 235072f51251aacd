"""The jobs that turn a point's stored samples into its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sweep.models.protocol import Model
from sweep.statistics.advice import explain
from sweep.statistics.binning import Binned, Columns, bin_chain, bins_per_chain
from sweep.statistics.estimate import Estimate, Verdict, estimate
from sweep.store.manifest import ChainName, Point
from sweep.store.records import QUOTABLE, Record
from sweep.study.context import Context, is_built_in
from sweep.version import __version__
from sweep.workflow.fingerprint import results_digest

SECONDS_PER_SAMPLE = 1e-8
_SPLIT_SECONDS = 0.2  # beyond this, each chain of a point is read by a task of its own

# Samples that are too far apart show τ = ½ whatever it really is.
_RESOLVED_TAU = 0.8


def code_version(model: Model) -> str:
    """Changes when the same samples might give other results."""
    return __version__ if is_built_in(model) else f"{__version__} {results_digest(model)}"


@dataclass(frozen=True)
class Read:
    """Bin one chain. It returns the chain's length, and None if the cut leaves nothing."""

    name: ChainName
    known: int  # samples that it is known to have
    first: int
    limit: int | None
    chains: int  # of the point
    bins: int | None = None  # by default, what the estimators need

    @property
    def seconds(self) -> float:
        return 4e-4 + SECONDS_PER_SAMPLE * min(self.known, self.limit or self.known)

    def parts(self) -> Sequence["Read"]:
        return ()

    def run(self, context: Context, _: float) -> tuple[int, Binned | None]:
        stored = context.stored(self.name)
        if (checkpoint := stored.latest(self.known)) is None:
            return 0, None
        end = min(checkpoint.samples, self.limit or checkpoint.samples)
        if end <= self.first:
            return end, None
        model, p = context.model, context.parameters(self.name.point)

        def observe(columns: Columns) -> Columns:
            return list(
                model.observe(dict(zip(checkpoint.dtypes, columns, strict=True)), p).values()
            )

        pieces = (list(piece.values()) for piece in stored.read(checkpoint, self.first, end))
        bins = self.bins or bins_per_chain(end - self.first, self.chains)
        with np.errstate(all="ignore"):
            return end, bin_chain(pieces, observe, end - self.first, bins)


@dataclass(frozen=True)
class Reduce:
    """Reduce a point, from the first `limit` samples of each chain or from all of them."""

    point: Point
    chains: dict[ChainName, int]  # with the samples that each is known to have
    discard: int | None  # in sweeps
    code: str
    start: str | None = None  # the only one to use
    limit: int | None = None

    @property
    def recipe(self) -> tuple[Any, ...]:
        return self.discard, self.start, self.code

    @property
    def seconds(self) -> float:
        return 2e-3 + 4e-4 * len(self.chains) + SECONDS_PER_SAMPLE * sum(self.chains.values())

    def parts(self) -> Sequence[Read]:
        few = len(self.chains) <= 256
        return (
            self._reads() if few and self.seconds - 4e-4 * len(self.chains) > _SPLIT_SECONDS else ()
        )

    def _reads(self) -> list[Read]:
        first = -(-(self.discard or 0) // self.point.every)
        return [
            Read(
                name,
                known,
                first if self.start in (None, name.start) else 2**62,
                self.limit,
                len(self.chains),
            )
            for name, known in self.chains.items()
        ]

    def run(self, context: Context, deadline: float, *parts: tuple[int, Binned | None]) -> Record:
        read = dict(
            zip(
                self.chains, parts or [r.run(context, deadline) for r in self._reads()], strict=True
            )
        )
        chains = {name: binned for name, (_, binned) in read.items() if binned}
        model, p, every = context.model, context.parameters(self.point), self.point.every
        results, names = tuple(model.results_at(p)), list(chains)
        found = _estimate(chains, model.derive(p), len(results), self.discard is None)
        used = [names[k] for k in found.used]
        sweeps = every * min((read[name][0] for name in used), default=0)

        verdict, labels = found.verdict, [f"seed={n.seed}, start={n.start}" for n in names]
        advice = explain(
            verdict, every * max(length for length, _ in read.values()), "sweeps", labels or [""]
        )
        if (
            verdict.status not in QUOTABLE
            and verdict.cause not in _NOT_FOR_LACK_OF_SPEED
            and model.hint
        ):
            advice = f"{advice} {model.hint(p)}".strip()
        resolved = np.where((found.tau >= _RESOLVED_TAU) | (every == 1), every, np.nan)
        return Record(
            lengths={name.key: length for name, (length, _) in read.items()},
            used=tuple(name.key for name in used),
            recipe=self.recipe,
            goal="",
            status=verdict.status,
            advice=advice,
            stuck=verdict.chain is not None,
            factor=verdict.factor,
            names=results,
            numbers=np.array(
                [found.value, found.error, found.tau * resolved, found.tau_error * resolved]
            ),
            discarded=every * (-(-(self.discard or 0) // every) + found.discarded),
            sweeps=sweeps,
            starts_agree=found.starts_agree,
            starts_sigmas=found.starts_sigmas,
            by_start=found.by_start,
            blocking=found.blocking.astype(np.float32),
        )


_NOT_FOR_LACK_OF_SPEED = ("discard", "nothing")


def _estimate(
    chains: dict[ChainName, Binned], derive: Any, results: int, automatic: bool
) -> Estimate:
    if not chains:
        return Estimate(Verdict("too_short", "nothing"), *np.full((4, results), np.nan))
    starts = [name.start for name in chains]
    return estimate(list(chains.values()), starts, derive, "auto" if automatic else "made")
