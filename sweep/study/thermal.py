"""What reweighting sees of a model at one point: H and the scalar observables of its samples."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from sweep.models.bundle import Chain
from sweep.models.protocol import Model, Named, Parameters
from sweep.statistics.binning import Floats
from sweep.study.formulas import DerivedModel

_NOT_THERMAL = ("acceptance_rate",)  # it belongs to the update, not to the distribution
_PIECE = 2**20  # numbers that are sampled at a time


class Thermal:
    """A model that `can_reweight`, at one point."""

    def __init__(self, model: Model, p: Parameters) -> None:
        self.model, self.p = model, p
        self.observables, self._means = model.observables_at(p), model.means_at(p)
        self.results = {n: r for n, r in model.results_at(p).items() if n not in _NOT_THERMAL}
        if isinstance(model, DerivedModel):
            self.results = {
                n: model.results_at(p)[n] for n in model.formulas.inner_results.values()
            }

    def table(self, series: Mapping[str, Any], p: Parameters) -> list[Floats]:
        """The samples' H, and then each observable."""
        assert self.model.hamiltonian is not None
        found = self.model.observe(series, p)
        floats = Named({name: np.asarray(x, np.float64) for name, x in series.items()})
        rows = self.model.hamiltonian(floats, p), *(found[name] for name in self.observables)
        return [np.asarray(row, np.float64) for row in np.broadcast_arrays(*rows)]

    def sample(self, chain: Chain, count: int, every: int) -> Floats:
        """The `table` of a chain's next samples."""
        piece = max(_PIECE // sum(x.size for x in chain.empty(1).values()), 1)
        counts = (min(piece, count - done) for done in range(0, count, piece))
        return np.concatenate([self.table(chain.sample(n, every), chain.p) for n in counts], 1)

    @np.errstate(all="ignore")
    def derive(self, results: Collection[str], means: Floats, beta: float) -> Floats:
        """These results at a β, as [result, k], from means [observable, k]."""
        mean = Named(zip(self._means, means, strict=True))
        p, found = self.p._replace(beta=float(beta)), np.empty((len(results), means.shape[1]))
        for row, name in enumerate(results):
            found[row] = self.results[name].function(mean, p)
        return found

    def observables_of(self, results: Collection[str]) -> list[str]:
        """The observables that any of these results reads."""
        count = len(self._means)
        typical = np.linspace(1, 2, count)[:, None]
        # The last column has all the means, and each other one lacks one of them.
        means = np.where(np.eye(count, count + 1), np.nan, typical)
        found = self.derive(results, means, self.p.beta)
        # A result that is NaN in any case may read anything.
        reads = (found[:, :-1] != found[:, -1:]).any(axis=0)
        return [name for name, is_read in zip(self.observables, reads, strict=False) if is_read]
