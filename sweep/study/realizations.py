"""One pass over the blocks of a disordered ladder, which keeps what its results and tests need."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sweep.models import tempering
from sweep.models.ensembles import OVERLAPS
from sweep.models.protocol import Model, Parameters
from sweep.statistics import disorder
from sweep.statistics.binning import Floats
from sweep.statistics.disorder import GROUPS, Groups, Resampled, unbiased
from sweep.statistics.equilibration import memory_products
from sweep.statistics.windows import Sums, Windows

_AT_ONCE = 512  # realizations: enough to spread the cost of calling the results' functions
_FLOW = frozenset(tempering.flow_zeros(0, 0))  # the names of the sums that tempering adds
_BY_REALIZATION = tempering.SWAPS, tempering.ROUND_TRIPS


class Span(NamedTuple):
    """A stretch of a run, in samples."""

    first: int
    end: int


class Spans(NamedTuple):
    """What the results use; and what the tests compare: the last half, and the windows before."""

    kept: Span
    half: Span
    quarter: Span
    eighth: Span

    @classmethod
    def of(cls, run: Windows, cut: int | None) -> "Spans":
        """A cut is moved up to the next edge. A span is empty where the run has no window."""
        end, half = run.samples, run.edge_at_most(run.samples / 2)
        later = (window.first for window in run.windows if window.first >= (cut or 0))
        first = half if cut is None else min(later, default=end)
        quarter, eighth = run.edge_at_most(half / 2), min(run.edge_at_most(half / 4), first)
        return cls(Span(first, end), Span(half, end), Span(quarter, half), Span(eighth, quarter))


class Realizations:
    """The first `count` realizations of a ladder, from the replicas with this `start`, or all."""

    def __init__(
        self,
        model: Model,
        ladder: Sequence[Parameters],
        members: Sequence[tuple[int, str]],
        start: str | None,
        spans: Spans,
        count: int,
    ) -> None:
        self.spans, self.count, p = spans, count, ladder[0]
        self.results, self.means = model.results_at(p), model.means_at(p)
        self.observables = model.observables_at(p)
        self._chosen = np.array([start in (None, own) for _, own in members])
        self.starts = [own for _, own in members if start in (None, own)]
        self._derive = [model.derive(p) for p in ladder]
        self._of_averages = np.array([one.of_averages for one in self.results.values()])
        self._by_span = {span: Groups() for span in spans}
        self._averages: dict[tuple[Span, int], tuple[Resampled, Resampled]] = {}
        self._taken = 0
        self._links = [model.link_identity(p) for p in ladder] if model.link_identity else [None]

        self.own_names = [name for name, one in self.results.items() if not one.of_averages]
        self.own = np.empty((len(self.own_names), len(ladder), count))  # each one's results
        self.products = Groups()  # for `equilibration.remembers`
        self.start_gaps = Groups()  # [observable, rung] for each start, less the first start's
        self.flows: list[Sums] = []
        self.overlaps = Groups()  # over blocks, not realizations

    def read(self, blocks: Iterable[Windows]) -> None:
        """Take in the blocks, in the order of their realizations."""
        waiting: list[list[Sums]] = []
        for sums, taken in self._sums(blocks):
            waiting.append(sums)
            if taken - self._taken >= _AT_ONCE or taken == self.count:
                self._take(waiting, taken)
                waiting = []

    def averages(self, span: Span, groups: int = GROUPS) -> tuple[Resampled, Resampled]:
        """The results and the means in one of the spans, each as [quantity, rung]."""
        if (span, groups) not in self._averages:
            both, own = self._by_span[span].resampled(groups), len(self.own_names)
            self._averages[span, groups] = both.map(self._results), both.map(lambda x: x[own:])
        return self._averages[span, groups]

    def rounding(self, span: Span) -> tuple[Floats, Floats]:
        """Bounds on the rounding of the two `averages`."""
        means, samples = self.averages(span)[1].value, span.end - span.first
        rungs = zip(self._derive, means.T, strict=True)
        of_results = [disorder.rounding_of_results(f, own, samples) for f, own in rungs]
        return np.stack(of_results, axis=1), disorder.rounding_of_means(means, samples)

    def identity(self, span: Span) -> Resampled | None:
        """energy + c (1 - link_overlap) as [1, rung], where that is 0 in equilibrium."""
        if None in self._links:
            return None
        energy, links = map(list(self.results).index, ("energy", "link_overlap"))
        c = np.array(self._links)[:, None]
        return self.averages(span)[0].map(lambda x: (x[energy] + c * (1 - x[links]))[None])

    def _results(self, averages: Floats) -> Floats:
        own, means = np.split(averages, [len(self.own_names)])
        found = np.stack([f(means[:, k]) for k, f in enumerate(self._derive)], axis=1)
        found[~self._of_averages] = own
        return found

    def _sums(self, blocks: Iterable[Windows]) -> Iterator[tuple[list[Sums], int]]:
        """Each block's sums in each span, and the realizations up to its end."""
        taken = 0
        for block in blocks:
            nothing = {name: 0 * values for name, values in block.windows[0].sums.items()}
            sums = [block.between(*s) if s.end > s.first else nothing for s in self.spans]
            (kept, half, *_), wanted = sums, self.count - taken
            flow = {name: counts for name, counts in half.items() if name in _FLOW}
            self.flows.append(flow | {n: flow[n][:wanted] for n in _BY_REALIZATION if n in flow})
            if OVERLAPS in kept:
                self.overlaps.add(kept[OVERLAPS][..., None])
            taken = min(taken + len(kept[self.observables[0]]), self.count)
            yield sums, taken
            if taken == self.count:
                return

    def _take(self, blocks: Sequence[Sequence[Sums]], taken: int) -> None:
        by_span = zip(self.spans, zip(*blocks, strict=True), strict=True)
        means = {span: self._means(sums, span, taken - self._taken) for span, sums in by_span}
        for span, values in means.items():
            own = [unbiased(f, values[:, k]) for k, f in enumerate(self._derive)]
            results = np.stack(own, axis=1)[~self._of_averages]
            self._by_span[span].add(np.concatenate([results, values.mean(axis=-1)]))
            if span == self.spans.kept:
                self.own[..., self._taken : taken] = results
        single = slice(len(self.observables))
        half, quarter, eighth = (means[span][single] for span in self.spans[1:])
        self.products.add(memory_products(half, quarter, eighth))
        starts = np.array(self.starts)
        first, *others = (half[..., starts == s].mean(axis=-1) for s in dict.fromkeys(self.starts))
        if others:
            self.start_gaps.add(np.concatenate([other - first for other in others]))
        self._taken = taken

    def _means(self, blocks: Sequence[Sums], span: Span, count: int) -> Floats:
        """[mean, rung, realization, replica]. Every replica is given the means of the pairs."""
        found = np.empty((len(self.means), len(self._derive), count, len(self.starts)))
        for row, name in zip(found, self.means, strict=True):
            sums = np.concatenate([block[name] for block in blocks])[:count].swapaxes(0, 1)
            if name in self.observables:
                row[...] = sums[..., self._chosen]
            else:  # pairs mix the starts
                row[...] = sums[..., None] if self._chosen.all() else math.nan
        return found / (span.end - span.first)
