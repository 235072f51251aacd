"""The order that a magnet is expected to take, and the waves that measure it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.magnets.measure import WAVE_SCALE
from sweep.lattices.order import neel_couplings
from sweep.lattices.parameters import lattice_of
from sweep.models.protocol import Parameters

_NODE = 1e-9  # a sine below this at every site is 0 but for rounding


def is_staggered(p: Parameters) -> bool:
    """Whether there is an order parameter besides the magnetisation."""
    return bool(p.order) or neel_couplings(p) is not None


def order_waves(p: Parameters) -> NDArray[np.int32]:
    """The weights [wave, site] of the staggered magnetisation; none if there is none."""
    return _weights(_patterns(p) if is_staggered(p) else [], p)


def structure_waves(p: Parameters, uniform: bool = False) -> NDArray[np.int32]:
    """The weights [wave, site] of the smallest modulations of the order, if ξ is asked for.

    For each k of the smallest waves, their squared sums add up to S(q + k) and S(q - k) averaged,
    summed over the q of the order. With `uniform`, q is 0 whatever the order.
    """
    if not p.correlation_length:
        return _weights([], p)
    lattice = lattice_of(p)
    patterns = _patterns(p) if is_staggered(p) and not uniform else [1.0]
    ripples = (
        wave(lattice.phases(k)) for k in lattice.smallest_waves.q for wave in (np.cos, np.sin)
    )
    return _weights((ripple * pattern for ripple in ripples for pattern in patterns), p)


def _patterns(p: Parameters) -> list[Any]:
    """Néel order's signs, or the cosine and sine of each wave vector of `order`."""
    lattice, neel = lattice_of(p), None if p.order else neel_couplings(p)
    if neel is not None:
        return [lattice.gauge(neel)]
    waves = (wave(lattice.phases(q)) for q in p.order for wave in (np.cos, np.sin))
    return [wave for wave in waves if np.abs(wave).max() > _NODE]


def _weights(waves: Any, p: Parameters) -> NDArray[np.int32]:
    rows = [np.rint(float(WAVE_SCALE) * wave).astype(np.int32) for wave in waves]
    return np.array(rows, np.int32).reshape(len(rows), lattice_of(p).sites)
