"""Whether reweighting holds for a user's model: its `hamiltonian`, and each of its observables."""

import contextlib
import copy
import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sweep.errors import InputError
from sweep.execution import sandbox
from sweep.models.bundle import Chain
from sweep.models.common import ACCEPTED
from sweep.models.protocol import Model, Parameters
from sweep.statistics.binning import Floats
from sweep.statistics.histogram_overlap import Comparison, compare, comparisons
from sweep.statistics.histograms import Histogram, HistogramBuilder
from sweep.statistics.series import Analysis, analyze
from sweep.study.thermal import Thermal

_ALARM = 6.0  # standard errors: a sound model must pass thousands of comparisons
_ENOUGH_POWER = 3 * _ALARM  # then an H that is too large by a factor of 2 raises the alarm
_PROBE_INDEPENDENT = 4000  # samples, which give that power
_PROBE_FIRST, _PROBE_MOST = 512, 2**20  # samples of a chain; the limit is for memory
_PROBE_SEED = 2**62  # no stored chain is likely to share its random numbers
_PROBE_SECONDS = 2.0  # what counts as cheap
_PROBE_ROUNDS = 3  # enough to come back from a first step that is far too long
_OTHER_BETAS = (1e-6, 0.7, 1e6)  # on both sides of any threshold that a formula may have


@dataclass(frozen=True)
class Probe:
    """How to make a short run at a further β. Past `samples`, a chain grows only while cheap."""

    starts: Sequence[str]
    every: int = 1
    samples: int = 0

    def run(self, thermal: Thermal, beta: float, names: Collection[str]) -> Histogram | None:
        """None if H does not settle. Only the named observables that settle are not NaN."""
        values = thermal.p._asdict() | {"beta": beta}
        chains = [Chain(thermal.model, values, _PROBE_SEED, start) for start in self.starts[:2]]
        rows = [0, *(1 + thermal.observables.index(name) for name in names)]

        def more(count: int) -> Floats:
            sandbox.heartbeat()
            return np.stack([thermal.sample(chain, count, self.every) for chain in chains], axis=1)

        made = more(1)  # [H or observable, chain, sample]
        until = time.monotonic() + _PROBE_SECONDS
        while (length := made.shape[2]) < _PROBE_MOST:
            settled = _settled(made, rows if length >= _PROBE_FIRST else ())
            enough = len(settled) == len(rows) and all(
                len(chains) * (length - one.discarded) >= 2 * one.tau * _PROBE_INDEPENDENT
                for one in settled.values()
                if one.status == "ok"
            )
            if enough or (length >= self.samples and time.monotonic() > until):
                break
            made = np.concatenate([made, more(length)], axis=2)
        if 0 not in (settled := _settled(made, rows)):
            return None
        made[[row for row in range(len(made)) if row not in settled]] = np.nan
        cut = max(one.discarded for one in settled.values())
        energies, *observables = made[:, :, cut:].reshape(len(made), -1)
        builder = HistogramBuilder(energies, len(observables), len(energies))
        builder.add(energies, observables)
        return builder.finish(beta, np.fmax(settled[0].tau, 0.5))


def verify(
    thermal: Thermal, results: Collection[str], runs: Sequence[Histogram], probe: Probe
) -> bool:
    """Raise `InputError` if reweighting these runs would make one of these results wrong.

    If the runs cannot test each other, as when there is only one, a probe is compared with one.
    Returns whether any comparison could be made.
    """
    names = thermal.observables_of(results)
    _check_no_beta(thermal, names, probe.starts[-1])
    found = list(comparisons(runs))
    _judge(thermal, names, found)
    if runs and not any(comparison.power > _ENOUGH_POWER for comparison in found):
        found += _against_probe(thermal, names, runs, probe)
        _judge(thermal, names, found)
    return bool(found)


def _against_probe(
    thermal: Thermal, names: Collection[str], runs: Sequence[Histogram], probe: Probe
) -> list[Comparison]:
    """The probe should lie a spread of H away. If H is wrong, that takes some tries to find."""
    run = min(runs, key=lambda run: run.beta)
    spread = run.spread or 1.0
    step = min(1 / spread, abs(run.beta) / 2 or math.inf) * (-1 if run.beta > 0 else 1)
    found: list[Comparison] = []
    for _ in range(_PROBE_ROUNDS):
        other = None
        with contextlib.suppress(Exception):  # the model need not work at a β that nobody asked for
            other = probe.run(thermal, run.beta + step, names)
        shift = abs(other.mean - run.mean) / spread if other else 4
        if other and (comparison := compare(run, other)):
            found.append(comparison)
            if shift < 2:
                break
        step /= max(shift, 2)
    return found


def _settled(made: Floats, rows: Sequence[int]) -> dict[int, Analysis]:
    """The analyses of those rows whose means can be trusted."""
    found = {row: analyze(list(made[row])) for row in rows if made.shape[2] > 1}
    return {row: one for row, one in found.items() if np.isfinite(one.mean)}


def _judge(thermal: Thermal, names: Collection[str], found: Sequence[Comparison]) -> None:
    def evidence(comparison: Comparison, sigmas: float) -> str:
        betas = " and ".join(f"{beta:.6g}" for beta in comparison.betas)
        return f"reweighted and direct values differ by {sigmas:.0f}σ between beta = {betas}"

    for comparison in found:
        if comparison.energy > _ALARM:
            raise InputError(
                f"the model's hamiltonian cannot be reweighted with: "
                f"{evidence(comparison, comparison.energy)}. It must return the whole system's H, "
                "not H per site, and step must sample exp(-beta H)"
            )
    for comparison in found:
        for name, sigmas in zip(thermal.observables, comparison.observables, strict=True):
            if name in names and sigmas > _ALARM:
                raise InputError(
                    f"the observable '{name}' cannot be reweighted: {evidence(comparison, sigmas)}."
                    " It must depend on the configuration alone, and the hamiltonian must have "
                    "every term of H"
                )


def _check_no_beta(thermal: Thermal, names: Collection[str], start: str) -> None:
    """Measure the same states as if at two β. This sees a dependence too weak for statistics."""
    model, p = thermal.model, thermal.p
    other = p._replace(beta=0.99 * p.beta or 0.01)
    if not _starts_alike(model, start, p, other):  # the state may then hold, say, β H
        return
    chain = Chain(model, p._asdict(), _PROBE_SEED, start)
    for _ in range(4):
        samples = chain.sample(1)
        here, there = (thermal.table(measured(chain, samples, at), at) for at in (p, other))
        alike = np.isclose(np.ravel(here), np.ravel(there), rtol=1e-6, atol=0, equal_nan=True)
        if not alike[0]:
            raise InputError("the model's hamiltonian depends on beta: return H, not beta H")
        for name, is_alike in zip(thermal.observables, alike[1:], strict=True):
            if name in names and not is_alike:
                raise InputError(
                    f"the observable '{name}' cannot be reweighted, because it depends on beta; "
                    "use p.beta only in the results"
                )


@np.errstate(all="ignore")
def check_formulas(thermal: Thermal, results: Collection[str], series: Mapping[str, Any]) -> None:
    """Raise `InputError` unless these results of a user's can be reweighted in a built-in model.

    Its H is known to be right, and its series to depend on the configuration alone, but for the
    acceptance rate. So it is enough to form the observables of some samples as if at other β.
    """
    p, names = thermal.p, thermal.observables_of(results)
    here = thermal.model.observe(series, p)
    changed = {name: x + 1 if name in ACCEPTED else x for name, x in series.items()}
    for beta in _OTHER_BETAS:
        there = thermal.model.observe(changed, p._replace(beta=beta))
        for name in names:
            if not np.allclose(here[name], there[name], rtol=1e-9, atol=0, equal_nan=True):
                raise InputError(
                    f"the observable '{name}' cannot be reweighted, because it depends on beta "
                    "or on the update; use p.beta only in the results"
                )


def _starts_alike(model: Model, start: str, *points: Parameters) -> bool:
    a, b = (model.start(p, start, np.random.default_rng(0)) for p in points)
    return all(map(np.array_equal, a, b)) if isinstance(a, tuple) else np.array_equal(a, b)


def measured(chain: Chain, samples: Mapping[str, Any], p: Parameters) -> Mapping[str, Any]:
    """The chain's last sample as `measure` would give it at `p`."""
    from sweep.kernels.user_loop import by_series

    if chain.model.advance or chain.model.measure is None:
        return samples
    values = chain.model.measure(copy.deepcopy(chain.state), p)
    arrays = any(chain.shapes.values())
    values = by_series(values, len(samples)) if arrays else np.ravel(values)
    return {name: np.array([value]) for name, value in zip(samples, values, strict=True)}
