"""The Ising model, H = -Σ J sᵢsⱼ - h Σ sᵢ."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.exact.ising import kaufman
from sweep.lattices.parameters import lattice_of
from sweep.models.common import ACCEPTANCE
from sweep.models.ensembles import Block, Ensemble
from sweep.models.ising import classic, glass, overlaps
from sweep.models.magnets import disorder, measurements, sampler
from sweep.models.magnets.cold_starts import ordered_signs
from sweep.models.magnets.model import magnet_model
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Parameters, Walker


def _hot(p: Parameters, rng: np.random.Generator) -> NDArray[np.int8]:
    return 2 * rng.integers(2, size=lattice_of(p).shape, dtype=np.int8) - 1


SPIN = Spin("ising", _hot, ordered_signs)


def _start(p: Parameters, start: str, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
    begin = classic.start if classic.serves(p) else sampler.start
    return begin(SPIN, p, start, rng)


def _advance(walkers: Sequence[Walker], every: int) -> None:
    if classic.serves(walkers[0].p):
        [(state, p, out)] = walkers  # these have no key, and so come alone
        classic.advance(state, p, every, out)
    else:
        sampler.advance(SPIN, walkers, every)


def _bundle_key(p: Parameters) -> Hashable | None:
    return None if classic.serves(p) else sampler.bundle_key(p)


def _ensemble(block: Block, saved: Mapping[str, Any] | None) -> Ensemble | None:
    serves = glass.serves(block.ladder[0])
    return glass.GlassEnsemble(ising, SPIN, block, saved) if serves else None


def _exact(p: Parameters) -> dict[str, float]:
    solved = lattice_of(p).classic and (p.lattice, p.boundary, p.field) == ("square", "periodic", 0)
    side = lattice_of(p).sides[0]
    if not solved or disorder.is_disordered(p) or (p.coupling < 0 and side % 2):
        return {}
    values = kaufman(side, p.beta * abs(p.coupling))
    return values | {"energy": abs(p.coupling) * values["energy"]}


ising = dataclasses.replace(
    magnet_model(SPIN, acceptance=ACCEPTANCE),
    start=_start,
    advance_bundle=_advance,
    bundle_key=_bundle_key,
    results=lambda p: measurements.results(SPIN, p) | overlaps.results(p),
    pair_series=overlaps.pair_series,
    measure_pair=functools.partial(overlaps.measure_pair, SPIN),
    block_size=glass.block_size,
    ensemble=_ensemble,
    is_glass=disorder.is_glass,
    link_identity=disorder.link_identity,
    exact=_exact,
    stream=1,
)
