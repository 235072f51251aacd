"""The chains of a point, put on common bins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sweep.statistics.binning import Binned, Floats, halve
from sweep.statistics.blocking import Bins


@dataclass(frozen=True)
class Pool:
    """Chains on common bins. Values are relative to `origin`, to keep small differences exact."""

    bins: Bins
    rest: Floats  # [observable, chain]: the sums of the samples after the last bin
    samples: Floats  # per chain
    origin: Floats

    @classmethod
    def of(cls, chains: Sequence[Binned]) -> "Pool":
        """Pool chains on the longest of their bins."""
        size = max(chain.size for chain in chains)
        origin = max(chains, key=lambda chain: chain.samples).bins[:, -1]
        samples = np.array([chain.samples for chain in chains])
        loose = np.array([chain.samples % chain.size for chain in chains])
        rest = np.array([chain.rest for chain in chains]).T - np.outer(origin, loose)
        lengths = samples // size
        values = np.zeros((len(origin), len(chains), lengths.max()))
        for k, (chain, length) in enumerate(zip(chains, lengths.tolist(), strict=True)):
            fine, factor = chain.bins - origin[:, None], size // chain.size
            values[:, k, :length] = halve(fine, factor)
            if factor > 1:
                rest[:, k] += chain.size * fine[:, length * factor :].sum(axis=1)
        return cls(Bins(values, lengths, size), rest, samples.astype(np.float64), origin)

    def part(self, chosen: Sequence[int], cut: int = 0) -> "Pool":
        """Some of the chains, without their first `cut` bins."""
        index = slice(None) if len(chosen) == len(self.samples) else np.asarray(chosen)
        samples = self.samples[index] - cut * self.bins.size
        return Pool(self.bins.chains(index).after(cut), self.rest[:, index], samples, self.origin)

    def mean(self) -> Floats:
        """The mean of each observable over all samples."""
        sums = self.bins.size * self.bins.sum() + self.rest.sum(axis=1)
        return np.asarray(self.origin + sums / self.samples.sum())
