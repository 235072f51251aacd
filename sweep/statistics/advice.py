"""A verdict in words: why a point has no estimate, and what to do."""

import math
from collections.abc import Sequence

from sweep.statistics.verdicts import Verdict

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
    "nothing": "No samples are left after the cut: discard less, or run longer.",
    "discard": 'The start still shows after the cut: discard more, or use discard = "auto".',
}
_OTHERS = {
    "starts_disagree": "The starts have not reached one distribution: run at least {length}.",
    "chains_disagree": "One chain ({chain}) is stuck apart from the others: run at least {length}.",
}
_WITHHELD = {
    "events": "{name} is withheld, as a few rare events carry its variance: run about {length}.",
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


def _longer(length: int, factor: float, unit: str) -> str:
    """`factor` times the length, rounded up to one digit."""
    wanted = math.ceil(length * factor) if math.isfinite(factor) else length
    digit = 10 ** (len(str(wanted)) - 1)
    return f"{-(-wanted // digit) * digit:,} {unit} per chain"
