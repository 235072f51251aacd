"""The SFC64 generator inside kernels, one word or one vector of words at a time.

Each stream is exactly `numpy.random.SFC64`: the state is its four words (a, b, c, counter).
"""

from typing import Any

import numpy as np

from sweep.jit import inline
from sweep.kernels.simd import Words, high_product

_A, _B, _C, _COUNTER = range(4)


def streams(rng: np.random.Generator, count: int) -> Words:
    """The states [stream, 4] of new, independent generators."""
    states = np.ones((count, 4), np.uint64)
    states[:, :3] = rng.bit_generator.random_raw((count, 3))
    return states


@inline
def sfc64(a: Any, b: Any, c: Any, counter: Any) -> tuple[Any, Any, Any, Any]:
    """One step, on words or on vectors: the output, then the new a, b and c."""
    out = a + b + counter
    turned = (c << np.uint64(24)) | (c >> np.uint64(40))
    return out, b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), turned + out


@inline
def next_word(generator: Any) -> Any:
    """The same step on a tuple of the four: the output, and the new tuple."""
    a, b, c, counter = generator
    word, a, b, c = sfc64(a, b, c, counter)
    return word, (a, b, c, counter + np.uint64(1))


@inline
def word(state: Words) -> Any:
    """64 random bits."""
    out, state[_A], state[_B], state[_C] = sfc64(state[_A], state[_B], state[_C], state[_COUNTER])
    state[_COUNTER] += np.uint64(1)
    return out


@inline
def uniform(state: Words) -> Any:
    """A multiple of 2⁻⁵³ in [0, 1)."""
    return np.int64(word(state) >> np.uint64(11)) * 2.0**-53


@inline
def below(state: Words, limit: int) -> Any:
    """An integer in [0, limit), each with its probability to within 2⁻⁶⁴."""
    return high_product(word(state), limit)


@inline
def direction(state: Words, components: int) -> tuple[float, float, float]:
    """A uniform unit vector in the plane (with z = 0) or in space (Marsaglia's method)."""
    while True:
        u, v = 2 * uniform(state) - 1, 2 * uniform(state) - 1
        square = u * u + v * v
        if 0 < square < 1:
            if components == 2:
                return (u * u - v * v) / square, 2 * u * v / square, 0.0
            scale = 2 * np.sqrt(1 - square)
            return u * scale, v * scale, 1 - 2 * square
