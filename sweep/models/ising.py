"""The Ising model, H = -Σ J sᵢsⱼ - h Σ sᵢ."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.exact.ising import kaufman
from sweep.lattices.parameters import lattice_of
from sweep.models import classic_ising, magnet_chain
from sweep.models.cold_starts import ordered_signs
from sweep.models.common import ACCEPTANCE
from sweep.models.magnet import magnet_model
from sweep.models.protocol import Named, Parameters, Walker
from sweep.models.spin import Spin


def _hot(p: Parameters, rng: np.random.Generator) -> NDArray[np.int8]:
    return 2 * rng.integers(2, size=lattice_of(p).shape, dtype=np.int8) - 1


_SPIN = Spin("ising", _hot, ordered_signs)


def _start(p: Parameters, start: str, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
    begin = classic_ising.start if classic_ising.serves(p) else magnet_chain.start
    return begin(_SPIN, p, start, rng)


def _advance(state: Any, p: Parameters, _: Any, every: int, out: Named) -> None:
    if classic_ising.serves(p):
        classic_ising.advance(state, p, every, out)
    else:
        magnet_chain.advance(_SPIN, [Walker(state, p, out)], every)


def _bundle_key(p: Parameters) -> Hashable | None:
    return None if classic_ising.serves(p) else magnet_chain.bundle_key(p)


def _exact(p: Parameters) -> dict[str, float]:
    solved = lattice_of(p).classic and (p.lattice, p.boundary, p.field) == ("square", "periodic", 0)
    if not solved or (p.coupling < 0 and p.L % 2):
        return {}
    values = kaufman(p.L, p.beta * abs(p.coupling))
    return values | {"energy": abs(p.coupling) * values["energy"]}


ising = dataclasses.replace(
    magnet_model(_SPIN, acceptance=ACCEPTANCE),
    start=_start,
    advance=_advance,
    bundle_key=_bundle_key,
    exact=_exact,
    stream=1,
)
