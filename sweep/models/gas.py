"""Lennard-Jones particles in a periodic cube, with ε = σ = k_B = 1, cut off but not shifted."""

from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Gt, Interval
from numpy.typing import NDArray

from sweep.kernels.particles import box, gas_chain
from sweep.kernels.random import streams
from sweep.models.common import ACCEPTANCE_RATE, ACCEPTED
from sweep.models.protocol import Model, Named, Parameter, Parameters, Result, Series

_Positive = Annotated[float, Gt(0)]
_COHESION = 8.61  # ε per particle in a close-packed crystal, the most tightly bound phase


def _side(p: Parameters) -> float:
    return float(p.L or (p.particles / p.density) ** (1 / 3))


def _density(p: Parameters) -> float:
    return float(p.particles / _side(p) ** 3)


def _step(p: Parameters) -> float:
    """The width of a move. The default has about 40% of moves accepted in the liquid."""
    return float(p.step or min(0.18 / _density(p) ** 1.5 / p.beta**0.25, _side(p), 2 * p.cutoff))


def _check(p: Parameters) -> None:
    if (p.L is None) == (p.density is None):
        raise ValueError("L, density: give exactly one of them")
    if p.cutoff > _side(p) / 2:
        raise ValueError(f"cutoff: {p.cutoff:g} is above half the box, {_side(p) / 2:.6g}")


def _crystal(particles: int) -> NDArray[np.float64]:
    """Sites of the smallest face-centred cubic crystal that has enough, with vacancies spread."""
    cells = int(np.ceil((particles / 4) ** (1 / 3) - 1e-9))
    grid = np.indices((2 * cells,) * 3).reshape(3, -1)
    sites = grid[:, grid.sum(axis=0) % 2 == 0]
    return (sites[:, np.arange(particles) * sites.shape[1] // particles].T + 0.5) / (2 * cells)


def _start(p: Parameters, start: str, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
    fractions = rng.random((p.particles, 3)) if start == "hot" else _crystal(p.particles)
    return _side(p) * fractions, streams(rng, 1)[0]


def _advance(state: Any, p: Parameters, _: Any, every: int, out: Named) -> None:
    (positions, random), rows = state, np.empty((3, len(out.U)))
    by_axis = np.ascontiguousarray(positions.T)
    cells = box(p.particles, _side(p), p.cutoff, p.beta, _step(p))
    gas_chain(by_axis, random, cells, p.update == "static", every, rows)
    positions[...] = by_axis.T
    for values, row in zip(out.values(), rows, strict=False):
        values[:] = row


def _series(p: Parameters) -> dict[str, Series]:
    pairs = {"U": Series("pair energy within the cutoff", "ε"), "W": Series("virial Σ r·f", "ε")}
    return pairs if p.update == "static" else pairs | ACCEPTED


def _observables(series: Named, p: Parameters) -> dict[str, Any]:
    u, w = series.U / p.particles, series.W / p.particles
    if p.update != "static":
        return {"u": u, "u2": u * u, "w": w, "accepted": series.accepted}
    weight = np.exp(-p.beta * series.U)
    return {"u": weight * u, "u2": weight * u * u, "w": weight * w, "weight": weight}


def _average(mean: Named, name: str) -> Any:
    return mean[name] / mean.get("weight", 1.0)


def _energy(mean: Named, p: Parameters) -> Any:
    tail = 8 / 3 * np.pi * _density(p) * (p.cutoff**-9 / 3 - p.cutoff**-3)
    return _average(mean, "u") + p.tail * tail


def _pressure(mean: Named, p: Parameters) -> Any:
    tail = 16 / 3 * np.pi * _density(p) ** 2 * (2 / 3 * p.cutoff**-9 - p.cutoff**-3)
    return _density(p) * (1 / p.beta + _average(mean, "w") / 3) + p.tail * tail


def _specific_heat(mean: Named, p: Parameters) -> Any:
    return p.beta**2 * p.particles * (_average(mean, "u2") - _average(mean, "u") ** 2)


_RESULTS = {
    "energy": Result(_energy, "configurational energy per particle", "ε"),
    "pressure": Result(_pressure, "pressure", "ε/σ³"),
    "specific_heat": Result(_specific_heat, "configurational specific heat per particle", "k_B"),
}

gas = Model(
    name="gas",
    parameters={
        "beta": Parameter(_Positive, long_name="inverse temperature β", units="1/ε"),
        "particles": Parameter(Annotated[int, Interval(ge=2, le=10**7)], long_name="particles"),
        "L": Parameter(_Positive, None, "side of the box", "σ"),
        "density": Parameter(_Positive, None, "density", "1/σ³"),
        "cutoff": Parameter(_Positive, 3.0, "cutoff", "σ"),
        "tail": Parameter(bool, True, dynamics=False),
        "step": Parameter(_Positive, None, "width of a move", "σ"),
        "update": Parameter(Literal["metropolis", "static"], "metropolis"),
    },
    start=_start,
    advance=_advance,
    series=_series,
    observables=_observables,
    results=lambda p: _RESULTS if p.update == "static" else _RESULTS | ACCEPTANCE_RATE,
    check=_check,
    size="particles",
    hamiltonian=lambda series, p: None if p.update == "static" else series.U,
    largest_jump=lambda p: _COHESION * p.particles,
    is_weighted=lambda p: p.update == "static",
    hint=lambda p: (
        'Importance sampling, update = "metropolis", needs far fewer.' * (p.update == "static")
    ),
)
