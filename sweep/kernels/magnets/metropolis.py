"""Single-site updates of colours and of vectors: Metropolis's, and overrelaxation.

An attempt is given two random words: one for the `choice` of a proposal, one for its `luck`.
"""

from typing import Any, NamedTuple

import numpy as np

from sweep.jit import inline
from sweep.kernels.chance import from_one_to_two, is_below_exp, uniform_of
from sweep.kernels.coins import fair_words
from sweep.kernels.lanes import Lanes, fetch, fma, minus, put, select, times, zeros_like
from sweep.kernels.magnets.potts_moves import recolour, shifted_colour
from sweep.kernels.magnets.spins import (
    Magnet,
    Spins,
    Vector,
    by_spin,
    coordination,
    dot,
    local_field,
    polished,
)
from sweep.kernels.random import below, next_word
from sweep.kernels.simd import Words, high_product, item

BATCH = 128  # attempts at random sites whose words are drawn together
_AXIS_BITS = 21  # of `choice`, for each component of the axis of a turn
_WEAKEST = 1e-200  # the square of a local field that is too weak to reflect a spin about


class Heat(NamedTuple):
    """What depends on a chain's temperature."""

    beta: Lanes
    step: Lanes  # the largest tangent of half the angle by which a vector is turned
    rarity: Lanes  # 1 over the probability that a discrete spin's move is proposed
    odds: Any  # the table of `potts_moves.recolour`


@inline
def _other_colour(old: Any, choice: Any, q: int) -> Any:
    """A uniform choice among the colours other than `old`."""
    new = np.uint64(high_product(choice, q - 1))
    return new + np.uint64(new >= old)


@inline
def _axis_component(choice: Lanes, used: int, heat: Heat) -> Lanes:
    """A number within ±`step`, from the bits after the first `used`. Inverting them negates it."""
    middle = 1.5 - 2.0 ** (used - 65)
    return fma(from_one_to_two(choice << np.uint64(used)), 2.0 * heat.step, -2 * middle * heat.step)


@inline
def _cross(a: Vector, b: Vector, plus: Vector) -> Vector:
    """a × b + plus."""
    a_next, b_next = (a[1], a[2], a[0]), (b[1], b[2], b[0])
    a_last, b_last = (a[2], a[0], a[1]), (b[2], b[0], b[1])
    return fma(a_next, b_last, fma(times(-1.0, a_last), b_next, plus))


# Cayley's rotation about t, by the angle 2 arctan |t|. Its inverse is that about -t, which is as
# likely, so the proposal is symmetric.
def _turn_in_plane(old: Vector, choice: Lanes, _: Magnet, heat: Heat) -> Vector:
    t = _axis_component(choice, 0, heat)
    change = fma(-1.0 * t, old, (-1.0 * old[1], old[0]))
    return polished(fma((t + t) / fma(t, t, 1.0), change, old))


def _turn_in_space(old: Vector, choice: Lanes, _: Magnet, heat: Heat) -> Vector:
    x, y = _axis_component(choice, 0, heat), _axis_component(choice, _AXIS_BITS, heat)
    t = x, y, _axis_component(choice, 2 * _AXIS_BITS, heat)
    across = _cross(t, old, (-0.0, -0.0, -0.0))
    return polished(fma(2.0 / (dot(t, t) + 1.0), _cross(t, across, across), old))


_propose = by_spin(
    lambda old, choice, magnet, heat: _other_colour(old, choice, magnet.q),
    lambda old, choice, magnet, heat: times(-1.0, old),
    _turn_in_plane,
    _turn_in_space,
)


def _colour_gain(spins: Spins, magnet: Magnet, site: int, old: Lanes, new: Lanes) -> Lanes:
    table, first = magnet.neighbours, np.uint64(0)
    row = item(table.rows, site)
    before = after = zeros_like(old)
    if magnet.field:
        before = select(old == first, magnet.field, 0.0)
        after = select(new == first, magnet.field, 0.0)
    for k in range(row, row + coordination(table)):
        colour, coupling = fetch(spins, site + item(table.strides, k)), fetch(table.couplings, k)
        before += select(colour == old, coupling, -0.0)
        after += select(colour == new, coupling, -0.0)
    return after - before


@inline
def _anisotropy_gain(magnet: Magnet, old: Vector, new: Vector) -> Lanes:
    return magnet.anisotropy * (new[-1] - old[-1]) * (new[-1] + old[-1])


def _vector_gain(spins: Spins, magnet: Magnet, site: int, old: Vector, new: Vector) -> Lanes:
    gain = dot(minus(new, old), local_field(spins, magnet, site))
    return gain + _anisotropy_gain(magnet, old, new) if magnet.anisotropy else gain


# By how much a move lowers the energy.
_gain = by_spin(
    _colour_gain,
    lambda spins, magnet, site, old, new: 2.0 * dot(new, local_field(spins, magnet, site)),
    _vector_gain,
)


def _discrete_rule(_: Spins, magnet: Magnet, heat: Heat, u: Lanes, gain: Lanes) -> Lanes:
    """With R = exp(β gain), whether u < R / (1 + R) or u < min(R, 1) / rarity."""
    if magnet.barker:
        u = u / (1.0 - u)
    else:
        u, gain = u * heat.rarity, select(gain < 0.0, gain, 0.0)
    return is_below_exp(u, heat.beta * gain)


_accepts = by_spin(
    _discrete_rule,
    _discrete_rule,
    lambda spins, magnet, heat, u, gain: is_below_exp(u, heat.beta * gain),
)


@inline
def _weigh(spins: Spins, magnet: Magnet, heat: Heat, site: int, new: Any, luck: Lanes) -> Lanes:
    old = fetch(spins, site)
    accepted = _accepts(spins, magnet, heat, uniform_of(luck), _gain(spins, magnet, site, old, new))
    put(spins, site, select(accepted, new, old))
    return accepted


def _try_colour(spins: Spins, magnet: Magnet, heat: Heat, site: int, new: Any, luck: Lanes) -> Any:
    if magnet.counted:
        return recolour(spins, magnet.neighbours, heat.odds, site, new, luck)
    return _weigh(spins, magnet, heat, site, new, luck)


# Give a site the `new` spin if luck allows, and return whether it did.
_attempt = by_spin(_try_colour, lambda *arguments: _weigh(*arguments))


def _one_word(_: Spins, generator: Any) -> Any:
    word, generator = next_word(generator)
    return word, word, generator


def _two_words(_: Spins, generator: Any) -> Any:
    choice, generator = next_word(generator)
    luck, generator = next_word(generator)
    return choice, luck, generator


# In a sweep in fixed order, a discrete spin's choice comes from the bits that its luck leaves over.
_draw = by_spin(_one_word, _one_word, _two_words)
_propose_in_order = by_spin(
    lambda old, choice, magnet, heat: shifted_colour(old, choice, magnet.q),
    lambda old, choice, magnet, heat: _propose(old, choice, magnet, heat),
)


@inline
def sweep_in_order(spins: Spins, random: Words, magnet: Magnet, heat: Heat) -> Lanes:
    """Attempt a move at every site, and return how many were made.

    Words are drawn one site ahead, so that no attempt waits for them.
    """
    accepted = zeros_like(heat.beta)
    choice, luck, generator = _draw(spins, fetch(random, 0))
    for k in range(len(spins)):
        site, following = item(magnet.order, k), _draw(spins, generator)
        new = _propose_in_order(fetch(spins, site), choice, magnet, heat)
        accepted += select(_attempt(spins, magnet, heat, site, new, luck), 1.0, -0.0)
        choice, luck, generator = following
    put(random, 0, generator)
    return accepted


@inline
def attempts_at_random(random: Words, sites: int) -> Any:
    """At β = 0, N sure flips would conserve a parity, so the last is made only half the time."""
    return sites - below(random, 2)


@inline
def sweep_at_random(
    spins: Spins, random: Words, coins: Words, words: Words, magnet: Magnet, heat: Heat
) -> float:
    """Attempt moves at random sites of one chain, and return how many were made."""
    attempts, accepted = attempts_at_random(random, len(spins)), 0
    for first in range(0, attempts, BATCH):
        count = min(attempts - first, BATCH)
        fair_words(coins, words, 3 * count)
        for k in range(0, 3 * count, 3):
            site = high_product(item(words, k + 2), len(spins))
            new = _propose(fetch(spins, site), fetch(words, k + 1), magnet, heat)
            accepted += _attempt(spins, magnet, heat, site, new, fetch(words, k))
    return float(accepted)


@inline
def overrelax(spins: Spins, random: Words, magnet: Magnet, heat: Heat) -> None:
    """Reflect every vector about its local field (Creutz, Phys. Rev. D 36, 515, 1987).

    That changes only the energy of the anisotropy. A reflection is its own inverse, so Metropolis's
    rule on that change keeps the update exact.
    """
    generator = fetch(random, 0)
    for k in range(len(spins)):
        site = item(magnet.order, k)
        old, field = fetch(spins, site), local_field(spins, magnet, site)
        square = dot(field, field)
        mirrored = minus(times(2.0 * dot(old, field) / square, field), old)
        new = select(square > _WEAKEST, mirrored, old)
        if magnet.anisotropy:
            luck, generator = next_word(generator)
            gain = _anisotropy_gain(magnet, old, new)
            new = select(is_below_exp(uniform_of(luck), heat.beta * gain), new, old)
        put(spins, site, new)
    put(random, 0, generator)
