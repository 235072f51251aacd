"""Trials of ladders and blocks: what they cost, and whether a user's model may be tempered."""

from collections.abc import Mapping
from typing import Any

from sweep.errors import InputError, ProtocolError
from sweep.models import ensembles
from sweep.models.ensembles import Block
from sweep.models.protocol import Model
from sweep.study.reweighting_check import Probe, verify
from sweep.study.thermal import Thermal
from sweep.study.trials import seconds_each


def time_walker(
    model: Model, values: Mapping[str, Any], start: str, _: bool
) -> tuple[float, float]:
    """Like `time_sweep`, for one walker. `values` also has the point's ``_company``."""
    (company, every), p = values["_company"], model.at(values)
    ladder = tuple(p._replace(beta=beta) for beta in company.ladder) or (p,)
    members, realizations = company.replicas or ((0, start),), range(company.block or 1)
    block = Block(ladder, members, realizations, every, company.swap_every)
    running = (ensembles.ensemble if company.block else ensembles.ChainEnsemble)(model, block)
    sums, walkers = running.zeros(), len(ladder) * len(members) * len(realizations)
    running.advance(1, sums)
    return seconds_each(lambda count: running.advance(count, sums)) / int(every * walkers), 0.0


def check_hamiltonian(model: Model, values: Mapping[str, Any], start: str) -> None:
    """Swaps by any other H than the one that the model samples would spoil every rung."""
    thermal, probe = Thermal(model, model.at(values)), Probe(model.starts_at(model.at(values)))
    run = probe.run(thermal, thermal.p.beta, ())
    try:
        verify(thermal, (), [run] if run else [], probe)
    except InputError as error:
        raise ProtocolError(f"it cannot be tempered: {error}") from None
