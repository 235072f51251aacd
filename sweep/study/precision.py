"""How long a point must run to reach a precision.

The lengths lie on a fixed ladder, and each step is decided from the samples below it alone. So a
resumed run climbs the same rungs as an undisturbed one.
"""

import math
from dataclasses import dataclass

import numpy as np

from sweep.store.records import Record
from sweep.store.requests import PointRequest

RUNGS_PER_DOUBLING = 4
_MAX_LEAP = 8


@dataclass
class Ladder:
    """One point's climb. `length` is the rung that it is to reach next, in samples."""

    request: PointRequest
    length: int
    stuck: int = 0  # rungs in a row at which a chain was stuck

    def shortfall(self, record: Record) -> float:
        """How many times as long the chains should be; at most 1 if the goal is met."""
        errors = [
            record.error[record.names.index(name)] / goal
            for name, goal in self.request.precision.items()
            if name in record.names
        ]
        imprecise = float(np.nanmax([0.0, *errors])) ** 2
        if record.status in ("ok", "constant"):
            return imprecise
        return float(np.fmax(record.factor, 2.0))

    def climb(self, record: Record) -> bool:
        """Choose the next rung from the record at this one. Returns False at the end."""
        shortfall, self.stuck = self.shortfall(record), self.stuck + 1 if record.stuck else 0
        if shortfall <= 1 or self.length >= self.request.most or self.hopeless:
            return False
        # An error is uncertain itself: from far away, aim short, and look again on the way.
        leap = 4 if record.stuck else min(shortfall / 2 if shortfall > 4 else shortfall, _MAX_LEAP)
        rung = math.ceil(RUNGS_PER_DOUBLING * math.log2(self.length * leap) + 0.01)
        self.length = min(
            max(round(2 ** (rung / RUNGS_PER_DOUBLING)), self.length + 1), self.request.most
        )
        return True

    @property
    def hopeless(self) -> bool:
        """Stuck throughout a 64-fold growth, unless that was a tiny part of the budget."""
        return self.stuck >= 7 or (self.stuck >= 4 and 256 * self.length >= self.request.most)

    def remark(self, record: Record) -> str:
        """What to say of a point that ends short of its goal."""
        if self.shortfall(record) <= 1:
            return ""
        if self.hopeless:
            return "It stayed stuck, so the run gave up on it."
        if record.status != "ok":
            return "It reached max_sweeps."
        wanted = record.sweeps * self.shortfall(record)
        return (
            f"It reached max_sweeps short of the precision, which takes about {wanted:.1e} sweeps."
        )
