"""Deciding whether a move with the chance exp(x) is made, the same way on every CPU.

The test is log u < x for a uniform u. The logarithm does not depend on the spins, so the CPU works
it out while it waits for them. A rough value settles all but about one decision in 1,000.
"""

import numpy as np

from sweep.jit import inline
from sweep.kernels.lanes import Lanes, any_lane, bits_of, fma, from_bits, magnitude, to_bits

_ONE, _WHOLE = bits_of(1.0), bits_of(2.0**52)
_MANTISSA, _EXPONENT_BIAS = np.uint64(2**52 - 1), 1023
_LOG_2 = 0.6931471805599453
#: The cubic nearest to log m between 1 and 2, highest power first, and a bound on its error.
_CUBIC, ROUGH_ERROR = (0.10969, -0.729104, 2.11263, -1.49278), 5e-4
#: Each term of the series for log m is at most 1/9 of the last, so these reach double precision.
_TERMS = 17


@inline
def from_one_to_two(word: Lanes) -> Lanes:
    """1 plus the top 52 bits of a word, read as a binary fraction."""
    return from_bits(word >> np.uint64(12) | _ONE)


@inline
def uniform_of(word: Lanes) -> Lanes:
    """The middle of one of 2⁵² equal parts of (0, 1), from a random word."""
    return from_one_to_two(word) - (1 - 2.0**-53)


@inline
def _split(u: Lanes) -> tuple[Lanes, Lanes]:
    """The n and m of u = 2ⁿ m, with m from 1 to 2."""
    bits = to_bits(u)
    exponent = from_bits(bits >> np.uint64(52) | _WHOLE) - (2.0**52 + _EXPONENT_BIAS)
    return exponent, from_bits(bits & _MANTISSA | _ONE)


@inline
def rough_log(u: Lanes) -> Lanes:
    n, m = _split(u)
    return fma(fma(fma(_CUBIC[0], m, _CUBIC[1]), m, _CUBIC[2]), m, fma(n, _LOG_2, _CUBIC[3]))


@inline
def log(u: Lanes) -> Lanes:
    """From log m = 2 (t + t³/3 + t⁵/5 + ...), where t = (m - 1) / (m + 1)."""
    n, m = _split(u)
    t = (m - 1.0) / (m + 1.0)
    series = 0.0 * t
    for k in range(_TERMS - 1, -1, -1):
        series = fma(series, t * t, 2 / (2 * k + 1))
    return fma(n, _LOG_2, series * t)


@inline
def is_below_exp(u: Lanes, x: Lanes) -> Lanes:
    """Whether u < exp(x). A lane's answer is the same whether or not another lane is in doubt."""
    margin = x - rough_log(u)
    if any_lane(magnitude(margin) < ROUGH_ERROR):
        margin = x - log(u)
    return margin > 0.0
