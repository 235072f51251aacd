"""A verdict in words: why a point has no estimate, and what to do."""

import math
from collections.abc import Sequence

from sweep.statistics.verdicts import LONGER, Verdict

_TOO_SHORT = {
    "samples": "There are too few samples: run at least {length}.",
    "thermalisation": "The chains are not thermalised by their middle: run at least {length}.",
    "tau": "The chains span too few autocorrelation times: run about {length}.",
    "events": "A few rare events or large weights carry the variance: run about {length}.",
    "frozen": "Nothing fluctuates, so there is no error to give: run at least {length}.",
    "undefined": (
        "No result is a finite number: check that every observable is. If rare events or large "
        "weights explain it, run at least {length}."
    ),
    "rounding": "The fluctuations are lost in the rounding of the values: subtract their mean.",
    "trips": "Too few walkers have gone along the ladder and back: run about {length}.",
    "drift": "The averages still drift from one window of time to the next: run about {length}.",
    "memory": "The replicas of a realization stay apart from each other: run about {length}.",
    "identity": "An identity that holds in equilibrium is not met: run about {length}.",
    "replicas": "A disorder average needs two replicas of each realization: add seeds.",
    "nothing": "No samples are left after the cut: discard less, or run longer.",
    "phases": (
        "The chains are stuck between phases: each stays in one, as near a first-order transition. "
        "Use smaller sizes or tempering, or run at least {length}."
    ),
    "discard": 'The start still shows after the cut: discard more, or use discard = "auto".',
}
_OTHERS = {
    "starts_disagree": "The starts have not reached one distribution: run at least {length}.",
    "chains_disagree": "One chain ({chain}) is stuck apart from the others: run at least {length}.",
}
_WITHHELD = {
    "events": "{name} is withheld, as a few rare events carry its variance: run about {length}.",
    "rounding": "{name} is withheld, as it is lost in the rounding of the means that it subtracts.",
    "frozen": "{name} is withheld, as it never changed, so that its error is unknown.",
    "undefined": "{name} is withheld, as it is not a finite number at or near these means.",
}


def explain(verdict: Verdict, length: int, unit: str, chains: Sequence[str]) -> str:
    """Advice for chains that are `length` units long, and have these names."""
    template = _TOO_SHORT.get(verdict.cause) or _OTHERS.get(verdict.status, "")
    chain = chains[verdict.chain or 0]
    return template.format(length=_longer(length, verdict.factor, unit), chain=chain)


def explain_withheld(verdict: Verdict, name: str, length: int, unit: str) -> str:
    """Why the result `name` alone is not given, from chains that are `length` units long."""
    template = _WITHHELD[verdict.cause]
    return template.format(name=name, length=_longer(length, verdict.factor, unit))


def explain_few_realizations(name: str, cause: str, realizations: int) -> str:
    """Why the disorder average `name` is not given, where more sweeps would not help."""
    if cause != "events":
        return _WITHHELD[cause].format(name=name)
    wanted = _rounded_up(realizations, LONGER)
    return f"{name} is withheld, as a few realizations carry its variance: use about {wanted:,}."


def _longer(length: int, factor: float, unit: str) -> str:
    return f"{_rounded_up(length, factor):,} {unit} per chain"


def _rounded_up(length: int, factor: float) -> int:
    """`factor` times the length, rounded up to one digit."""
    wanted = math.ceil(length * factor) if math.isfinite(factor) else length
    digit = 10 ** (len(str(wanted)) - 1)
    return int(-(-wanted // digit) * digit)
