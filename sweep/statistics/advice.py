"""A verdict in words: why a point has no estimate, and what to do."""

import math
from collections.abc import Sequence

from sweep.statistics.estimate import Verdict

_TOO_SHORT = {
    "samples": "There are too few samples: run at least {length}.",
    "thermalisation": "The chains are not thermalised by their middle: run at least {length}.",
    "tau": "The chains span too few autocorrelation times: run about {length}.",
    "events": "A few rare events or large weights carry the variance: run about {length}.",
    "frozen": "Nothing fluctuates, so there is no error to give: run at least {length}.",
    "nothing": "No samples are left after the cut: discard less, or run longer.",
    "discard": 'The start still shows after the cut: discard more, or use discard = "auto".',
}
_OTHERS = {
    "starts_disagree": "The starts have not reached one distribution: run at least {length}.",
    "chains_disagree": "One chain ({chain}) is stuck apart from the others: run at least {length}.",
}


def explain(verdict: Verdict, length: int, unit: str, chains: Sequence[str]) -> str:
    """Advice for chains that are `length` units long, and have these names."""
    template = _TOO_SHORT.get(verdict.cause) or _OTHERS.get(verdict.status, "")
    wanted = math.ceil(length * verdict.factor) if math.isfinite(verdict.factor) else length
    digit = 10 ** (len(str(wanted)) - 1)
    rounded = -(-wanted // digit) * digit
    return template.format(length=f"{rounded:,} {unit} per chain", chain=chains[verdict.chain or 0])
