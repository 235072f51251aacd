"""Trials of ladders and blocks: what they cost, and whether a user's model is fit for them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sweep.errors import InputError, ProtocolError
from sweep.execution import sandbox
from sweep.models import ensembles
from sweep.models.bundle import Chain, Samples
from sweep.models.ensembles import Block
from sweep.models.protocol import Model
from sweep.models.tempering import Ladder
from sweep.study.reweighting_check import Probe, measured, verify
from sweep.study.stand_ins import walkers_of
from sweep.study.thermal import Thermal
from sweep.study.trials import seconds_each

_TRIAL_SWAPS = 8  # two small systems may have the same H by chance
_TRIAL_DRAWS = 8  # and two small random arrays may be equal
_ROUNDING = 1e-6  # of an H that is kept in float32


def time_walker(
    model: Model, values: Mapping[str, Any], start: str, apart: bool
) -> tuple[float, float]:
    """Like `time_sweep`, for one walker. Its measurement is never timed `apart`."""
    running, (_, every) = trial_ensemble(model, values, start), values["_company"]
    sums = running.zeros()
    running.advance(1, sums)
    seconds = seconds_each(lambda count: running.advance(count, sums))
    return seconds / (every * walkers_of(values)), 0.0


def trial_ensemble(model: Model, values: Mapping[str, Any], start: str) -> ensembles.Ensemble:
    """A point's first block, or else one ladder."""
    (company, every), p = values["_company"], model.at(values)
    ladder = tuple(p._replace(beta=beta) for beta in company.ladder) or (p,)
    members, realizations = company.replicas or ((0, start),), range(company.block or 1)
    block = Block(ladder, members, realizations, every, company.swap_every)
    return (ensembles.ensemble if company.block else ensembles.ChainEnsemble)(model, block)


def check_disorder_replays(model: Model, values: Mapping[str, Any], _: str) -> None:
    """Refuse a `disorder` that would give each replica and each resumed run other bonds."""
    p = model.at(values)
    for realization in range(_TRIAL_DRAWS):
        sandbox.heartbeat()
        one, again = model.in_realization(p, realization), model.in_realization(p, realization)
        if not ensembles.same_disorder(one, again):
            raise ProtocolError(
                "'disorder' gives another result each time for the same realization: "
                "take every random number from rng, and none from np.random"
            )


def start_is_fixed(model: Model, values: Mapping[str, Any], start: str) -> bool:
    """Whether all seeds begin in the same configuration."""
    first, *others = (Chain(model, values, seed, start).arrays[0] for seed in range(_TRIAL_DRAWS))
    return all(np.array_equal(first, other) for other in others)


def check_tempering(
    model: Model, values: Mapping[str, Any], start: str, betas: Sequence[float]
) -> bool:
    """Refuse a model whose swaps would spoil every rung. Returns whether its H could be tested."""
    hottest, coldest = (
        Chain(model, {**values, "beta": beta}, 0, start)
        for beta in (min(filter(None, betas)), betas[-1])
    )
    thermal, probe = Thermal(model, hottest.p), Probe(model.starts_at(hottest.p))
    run = probe.run(thermal, thermal.p.beta, ())
    try:
        tested = verify(thermal, (), [run] if run else [], probe)
        _check_energy_travels(thermal, [hottest, coldest])
    except InputError as error:
        raise ProtocolError(f"it cannot be tempered: {error}") from None
    return tested


def _check_energy_travels(thermal: Thermal, chains: Sequence[Chain]) -> None:
    """Two states that change places must take their H along."""
    if thermal.model.advance or not thermal.model.measure:  # it is measured only after a sweep
        return

    def energies(samples: Sequence[Samples]) -> list[float]:
        pairs = zip(chains, samples, strict=True)
        return [thermal.table(measured(c, last, c.p), c.p)[0].item() for c, last in pairs]

    ladder = Ladder(chains)
    for _ in range(_TRIAL_SWAPS):
        sandbox.heartbeat()
        samples = [chain.sample(1) for chain in chains]
        before = energies(samples)
        ladder.exchange(0)
        if not np.allclose(energies(samples), before[::-1], rtol=_ROUNDING, atol=0):
            raise InputError(
                "a state's H changes when it moves to another beta. Put the arrays that make up "
                "the configuration first, and give their number as 'travelling'"
            )
