"""A block of disordered Ising models, advanced by one compiled loop.

Bonds of one size in no field go one walker to a bit. Any others go one walker to a lane.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.kernels import coins
from sweep.kernels.glass.equal_bonds import Bonds, Coins
from sweep.kernels.glass.loop import EqualBonds, Glass, Tallies, Times, bits_loop, reals_loop
from sweep.kernels.glass.measure import Pairs, Probes, Singles
from sweep.kernels.glass.real_bonds import RealBonds
from sweep.kernels.glass.sums import TERMS_AT_ONCE, Counter, Terms
from sweep.kernels.glass.swaps import ALL_DOWN, NO_TURN, Flow, Rungs
from sweep.kernels.lanes import as_records, empty_lanes
from sweep.kernels.magnets.measure import WAVE_SCALE
from sweep.kernels.random import streams
from sweep.kernels.simd import BITS, LANES, Words, aligned
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models import tempering
from sweep.models.ensembles import OVERLAP_BINS, OVERLAPS, Block
from sweep.models.ising import glass_tables
from sweep.models.ising.glass_tables import Layout
from sweep.models.magnets import disorder, ordering
from sweep.models.magnets.odds import Couplings
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Model, Parameters
from sweep.models.tempering import Sums

# In lanes, a block has enough walkers to be worth a job and its files, and few more.
_WALKERS_IN_LANES, _FEWEST_IN_LANES = 64, 16


def serves(p: Parameters) -> bool:
    """Whether this loop can run a point. Other updates visit each walker's sites differently."""
    return disorder.is_disordered(p) and bool(p.update == "metropolis")


def fits_in_bits(p: Parameters) -> bool:
    one_size = len(set(np.abs(couplings_of(p)))) == 1
    return one_size and p.disorder != "gaussian" and not p.field


def block_size(p: Parameters, rungs: int, _: int) -> int:
    """The realizations in a block. Each replica has rows of its own, so their number is free."""
    if not serves(p):
        return 0
    if fits_in_bits(p):
        return max(BITS // rungs, 1)
    return max(_WALKERS_IN_LANES // rungs // LANES * LANES, _FEWEST_IN_LANES)


class GlassEnsemble:
    """An `Ensemble` of Ising models. Replicas are paired with their neighbours: 0 with 1, ..."""

    def __init__(
        self, model: Model, spin: Spin, block: Block, saved: Mapping[str, Any] | None = None
    ) -> None:
        self.model, self.block, self.p = model, block, block.ladder[0]
        self.lattice, self.in_bits = lattice_of(self.p), fits_in_bits(self.p)
        self.bond_list = self.lattice.bond_list
        self.layout = Layout(len(block.ladder), len(block.realizations), self.lattice.sites)
        self.sweeps: int = saved["sweeps"] if saved else 0
        first = saved["arrays"] if saved else self._start(spin)
        self.arrays = {name: aligned(words).reshape(words.shape) for name, words in first.items()}
        self._quench(spin)
        self._glass = Glass(
            self.arrays["rows"],
            self.layout.zeros(2 * len(block.members)).reshape(len(block.members), -1, LANES),
            self._bonds,
            self._occupied,
            self._probes(),
            self._rungs(),
            Counter(aligned(np.zeros(LANES * LANES)), empty_lanes(BITS // LANES, np.uint8)),
        )
        self._loop, self._graph, self._sweeper = self._bits() if self.in_bits else self._reals()

    def zeros(self) -> Sums:
        shape, replicas = (self.layout.realizations, self.layout.rungs), len(self.block.members)
        sums = {name: np.zeros((*shape, replicas)) for name in self.model.observables_at(self.p)}
        unmeasured = 0.0 if replicas > 1 else np.nan
        sums |= {name: np.full(shape, unmeasured) for name in self.model.pair_series_at(self.p)}
        sums[OVERLAPS] = np.zeros((self.layout.rungs, OVERLAP_BINS))
        return sums | (tempering.flow_zeros(*shape) if self.block.swap_every else {})

    def save(self) -> dict[str, Any]:
        return {"sweeps": self.sweeps, "arrays": {n: a.copy() for n, a in self.arrays.items()}}

    def advance(self, count: int, sums: Sums) -> None:
        layout, block = self.layout, self.block
        tallies = Tallies(
            Singles(*(layout.zeros(len(block.members)) for _ in Singles._fields)),
            Pairs(*(layout.zeros() for _ in Pairs._fields)),
            np.zeros(layout.rungs * OVERLAP_BINS, np.int64),
            Flow(*(layout.zeros() for _ in Flow._fields)),
        )
        kept = tallies.singles._asdict() | tallies.pairs._asdict()
        views = {
            name: layout.from_reals(kept[name]).T.reshape(sums[name].shape)
            for name in sums
            if not name.startswith("_")
        }
        for name, view in views.items():
            view[...] = sums[name]
        times = Times(self.sweeps, self.sweeps + count * block.every, block.every, block.swap_every)
        self._loop(self._glass, self._graph, self._sweeper, tallies, times)
        for name, view in views.items():
            sums[name][...] = view
        sums[OVERLAPS] += tallies.histogram.reshape(layout.rungs, OVERLAP_BINS)
        if block.swap_every:
            flow = Flow(*(layout.from_reals(counts)[0] for counts in tallies.flow))
            rounds = times.end // block.swap_every - times.first // block.swap_every
            sums[tempering.SWAPS] += flow.swaps.T
            sums[tempering.ATTEMPTS][:-1] += rounds * len(block.members)
            sums[tempering.ROUND_TRIPS] += flow.arrivals[0]
            sums[tempering.FROM_HOT] += flow.cooling.sum(axis=1)
            sums[tempering.FROM_COLD] += flow.warming.sum(axis=1)
        self.sweeps = times.end

    def _start(self, spin: Spin) -> dict[str, Words]:
        layout, rng = self.layout, self.block.generator(self.model)
        rows = np.zeros((len(self.block.members), layout.sites + ALL_DOWN + 1, layout.width), "u8")
        for spins, (_, start) in zip(rows[:, : layout.sites], self.block.members, strict=True):
            if start == "hot":
                spins[...] = rng.bit_generator.random_raw(spins.shape)
            else:
                spins[spin.cold(self.p).ravel() < 0] = ~np.uint64(0)
        rows[:, layout.sites + ALL_DOWN] = ~np.uint64(0)
        swaps = streams(rng, LANES).T.ravel()
        if self.in_bits:
            most_planes = 2 * self.lattice.coordination + 1
            flips = np.array([coins.seed(rng, most_planes) for _ in range(layout.vectors)])
        else:
            flips = streams(rng, LANES).T.ravel()
        return {"rows": rows.reshape(len(rows), -1), "swaps": swaps, "flips": flips}

    def _quench(self, spin: Spin) -> None:
        """Draw the realizations, and keep of each what the loop needs."""
        layout, p, lattice = self.layout, self.p, self.lattice
        rows = lattice.bonds + TERMS_AT_ONCE
        whole = 2 * lattice.bonds == lattice.sites * lattice.coordination
        self._gaps = "dilution" in p.disorder or not whole
        self._bonds = Bonds(layout.rows(rows * self.in_bits), layout.rows(rows * self._gaps))
        self._occupied = layout.rows(lattice.sites * (p.disorder == "site-dilution"))
        groups = 0 if self.in_bits else layout.realizations // LANES
        self._couplings = _in_groups(groups, lattice.bonds + 1)
        self._fields = _in_groups(groups, lattice.sites * bool(p.field))
        self._vacant, self._links, self._all_up = [], [], np.empty(layout.realizations)
        for k, realization in enumerate(self.block.realizations):
            one = disorder.quenched(spin, p, realization, self.bond_list)
            if self.in_bits:
                layout.mark(self._bonds.negative, k, one.couplings < 0)
            else:
                fields = (
                    one.fields[glass_tables.sweep_order(lattice), 0] if p.field else np.empty(0)
                )
                self._couplings[k // LANES, :-1, k % LANES] = one.couplings
                self._fields[k // LANES, :, k % LANES] = fields
                self._all_up[k] = -math.fsum([*one.couplings.tolist(), *fields.tolist()])
            if self._gaps:
                layout.mark(self._bonds.present, k, one.present)
            if len(self._occupied):
                layout.mark(self._occupied, k, one.occupied)
            self._vacant.append(np.packbits(~one.occupied))
            self._links.append(np.count_nonzero(one.present))

    def _probes(self) -> Probes:
        layout, p, sites = self.layout, self.p, self.lattice.sites
        has_length = "S" in self.model.observables_at(p)
        weights = (
            np.full((1, sites), WAVE_SCALE, np.int32),
            ordering.order_waves(p),
            ordering.structure_waves(p._replace(correlation_length=has_length)),
            ordering.structure_waves(p, uniform=True),
        )
        uniform, order, structure, of_overlap = (
            glass_tables.waves(layout, one, self._vacant) for one in weights
        )
        bins = np.arange(2 * sites + 1) * OVERLAP_BINS // (2 * sites)
        return Probes(
            sites,
            glass_tables.terms(layout, self.bond_list.i, self.bond_list.j),
            layout.reals(self._links),
            1 / self.lattice.bonds,
            uniform,
            order,
            structure,
            of_overlap,
            1 / (sites * len(self.lattice.smallest_waves.q)) if p.correlation_length else 0.0,
            np.minimum(bins, OVERLAP_BINS - 1).astype(np.uint32),
            (OVERLAP_BINS * (np.arange(layout.used) // layout.realizations)).astype(np.uint32),
            aligned(self.arrays["rows"][0]),
            layout.zeros(),
            layout.zeros(),
        )

    def _rungs(self) -> Rungs:
        layout, rung = self.layout, np.arange(self.layout.rungs)[:, None]
        rises = np.r_[np.diff([p.beta for p in self.block.ladder]), NO_TURN][:, None]
        walkers = BITS * layout.vectors
        longest = max(self.arrays["rows"].shape[1], walkers) if self.block.swap_every else 0
        return Rungs(
            layout.realizations,
            layout.reals([np.where(rung % 2 == turn, rises, NO_TURN) for turn in (0, 1)], NO_TURN),
            layout.bits(rung == 0),
            layout.bits(rung == layout.rungs - 1),
            _as_generator(self.arrays["swaps"]),
            layout.rows(64),
            layout.rows(1),
            aligned(np.zeros(longest + 2 * walkers)),
            margin=walkers,
        )

    def _at_each_rung(self) -> list[Couplings]:
        size = float(np.abs(couplings_of(self.p)).max())
        return [Couplings(p.beta, size, p.field, p.acceptance) for p in self.block.ladder]

    def _bits(self) -> tuple[Any, ...]:
        layout, lattice, rungs = self.layout, self.lattice, self._at_each_rung()
        chances = [glass_tables.flip_chances(lattice, rung, self._gaps) for rung in rungs]
        planes, changes = len(chances[0]), glass_tables.digit_changes(layout, chances)
        return (
            bits_loop(lattice.coordination, self._gaps, planes),
            glass_tables.graph(lattice, self.bond_list, layout.width, layout.width),
            EqualBonds(Coins(self.arrays["flips"], changes), rungs[0].coupling),
        )

    def _reals(self) -> tuple[Any, ...]:
        lattice, rungs, row = self.lattice, self._at_each_rung(), 8 * self.layout.width
        real = RealBonds(
            self.arrays["rows"].view(np.uint8),
            Terms(*(ends.astype(np.uint32) * np.uint32(row) for ends in self.bond_list[:2])),
            self._couplings,
            self._fields,
            self._all_up.reshape(-1, LANES),
            np.array([rung.beta for rung in rungs], np.float64),
            np.array([1 / float(rung.proposed(lattice)) for rung in rungs]),
            self.p.acceptance == "barker",
            _as_generator(self.arrays["flips"]),
        )
        graph = glass_tables.graph(lattice, self.bond_list, row, 1)
        return reals_loop(lattice.coordination, self._gaps), graph, real


def _as_generator(words: Words) -> Any:
    return as_records(words.reshape(1, -1, LANES), 2)


def _in_groups(groups: int, rows: int) -> NDArray[np.float64]:
    return np.reshape(empty_lanes(groups * rows, np.float64), (groups, rows, LANES))
