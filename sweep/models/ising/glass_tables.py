"""From a block of disordered Ising models to the tables of `kernels.glass.loop`."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sweep.kernels import coins
from sweep.kernels.glass.equal_bonds import Graph, mark_rows
from sweep.kernels.glass.sums import TERMS_AT_ONCE, Reals, Terms, Waves
from sweep.kernels.glass.swaps import ALL_DOWN, ALL_UP
from sweep.kernels.magnets.measure import WAVE_SCALE
from sweep.kernels.simd import BITS, LANES, Words, aligned
from sweep.lattices.lattice import BondList, Lattice
from sweep.models.magnets.disordered_tables import bonds_by_site
from sweep.models.magnets.odds import Couplings

_FAIR = Decimal("0.5")
_STRETCH = 256  # sites that a sweep finishes while they are in the CPU's cache


@dataclass(frozen=True)
class Layout:
    """The walker of a rung and a realization has the number rung × realizations + realization."""

    rungs: int
    realizations: int
    sites: int

    @property
    def used(self) -> int:
        return self.rungs * self.realizations

    @property
    def vectors(self) -> int:
        """In a row, which has a bit for each walker."""
        return -(-self.used // BITS)

    @property
    def width(self) -> int:
        """The words in a row."""
        return LANES * self.vectors

    def by_walker(self, values: ArrayLike, unused: float = 0) -> NDArray[Any]:
        """[..., walker], from anything that broadcasts to [..., rung, realization]."""
        values = np.asarray(values)
        outer = values.shape[:-2]
        out = np.full((*outer, BITS * self.vectors), unused, values.dtype)
        full = np.broadcast_to(values, (*outer, self.rungs, self.realizations))
        out[..., : self.used] = full.reshape(*outer, self.used)
        return out

    def reals(self, values: ArrayLike, unused: float = 0) -> Reals:
        """The same as reals for a kernel."""
        flat = self.by_walker(np.asarray(values, np.float64), unused)
        shape = *flat.shape[:-1], flat.shape[-1] // LANES, LANES
        return aligned(flat.view(np.uint64)).view(np.float64).reshape(shape)

    def bits(self, flags: ArrayLike) -> Words:
        """The same as rows of bits."""
        return aligned(np.packbits(self.by_walker(flags), -1, "little").view(np.uint64))

    def from_reals(self, reals: Reals) -> NDArray[np.float64]:
        """A view [row, rung, realization] of reals for a kernel."""
        flat = reals.reshape(-1, BITS * self.vectors)[:, : self.used]
        return flat.reshape(-1, self.rungs, self.realizations)

    def zeros(self, rows: int = 1) -> Reals:
        """So many rows of reals, one after another."""
        return self.rows(64 * rows).view(np.float64).reshape(-1, LANES)

    def rows(self, count: int) -> Words:
        """So many rows of bits that are 0."""
        return aligned(np.zeros(count * self.width, np.uint64))

    def mark(self, rows: Words, realization: int, flags: NDArray[np.bool_]) -> None:
        """Set the bits of one realization in the rows that are flagged."""
        mark_rows(rows, self.bits(np.arange(self.realizations) == realization), flags)


@functools.lru_cache(maxsize=2)
def sweep_order(lattice: Lattice) -> NDArray[np.intp]:
    """Alternate sites first, which are seldom neighbours, so that the CPU works on several."""
    parity = np.ravel(sum(lattice.coordinates(), np.int32(0)) % 2)
    return np.lexsort((parity, np.arange(lattice.sites) // _STRETCH))


def graph(lattice: Lattice, bonds: BondList, site_size: int, bond_size: int) -> Graph:
    """A sweep's visits, given the sizes of a site's row and of a bond's."""
    order = sweep_order(lattice)
    others, numbers = (rows[order] for rows in bonds_by_site(lattice, bonds))
    tables = order * site_size, others * site_size, numbers * bond_size
    return Graph(*(table.astype(np.uint32) for table in tables))


def terms(layout: Layout, i: NDArray[Any], j: NDArray[Any]) -> Terms:
    """The comparisons of these rows, padded with some that always give 0."""
    padding = np.full(-len(i) % TERMS_AT_ONCE, layout.sites + ALL_UP)
    return Terms(*((np.r_[rows, padding] * layout.width).astype(np.uint32) for rows in (i, j)))


def waves(layout: Layout, weights: NDArray[np.int32], vacant: Sequence[NDArray[Any]]) -> Waves:
    """The sums with these weights [wave, site], given each realization's packed vacancies."""
    groups, sizes, first_group = [terms(layout, np.empty(0), np.empty(0))], [], [0]
    for wave in weights:
        by_size = np.argsort(np.abs(wave), kind="stable")
        found, firsts = np.unique(np.abs(wave)[by_size], return_index=True)
        for size, sites in zip(found, np.split(by_size, firsts[1:]), strict=True):
            if size:
                against = layout.sites + np.where(wave[sites] < 0, ALL_DOWN, ALL_UP)
                groups.append(terms(layout, sites, against))
                sizes.append(size)
        first_group.append(len(sizes))
    vacancies = (np.flatnonzero(np.unpackbits(packed)) for packed in vacant)
    missing = np.array([weights[:, sites].sum(axis=1, dtype=np.int64) for sites in vacancies]).T
    base = np.abs(weights).sum(axis=1, dtype=np.int64)[:, None] - missing
    return Waves(
        Terms(*map(np.concatenate, zip(*groups, strict=True))),
        np.cumsum([len(group.i) for group in groups], dtype=np.int64),
        -2 / WAVE_SCALE * np.array(sizes, np.float64),
        np.array(first_group, np.int64),
        layout.reals(base[:, None] / WAVE_SCALE),
    )


def flip_chances(lattice: Lattice, couplings: Couplings, gaps: bool) -> list[Decimal]:
    """The probability of a flip for each plane of `kernels.glass.equal_bonds`.

    With `gaps`, a spin may have no bond at all, and would turn over in nearly every sweep. So there
    a flip that costs nothing is made half the time.
    """
    z, proposed = lattice.coordination, couplings.proposed(lattice)
    chances = []
    for broken in range(z, -z - 1, -1 if gaps else -2):
        is_free = gaps and not broken
        chances.append(_FAIR if is_free else couplings.odds(couplings.cost(broken, True), proposed))
        if broken <= 0 and not is_free and couplings.acceptance == "metropolis":
            break
    return chances


def digit_changes(layout: Layout, chances: Sequence[Sequence[Decimal]]) -> Words:
    """The table `Coins.changes` for each vector of a row, from the chances [rung, plane]."""
    changes = np.array([coins.digit_changes(planes) != 0 for planes in chances])
    rows = layout.bits(changes.T[..., None]).reshape(-1, layout.vectors, LANES)
    words = len(chances[0]) * coins.DIGITS * LANES
    return aligned(rows.swapaxes(0, 1)).reshape(layout.vectors, words)
