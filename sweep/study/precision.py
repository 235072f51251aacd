"""How long a point must run to reach a precision.

The lengths come from a fixed scale, and each step is decided from the samples below it alone. So a
resumed run takes the same steps as an undisturbed one.
"""

import math
from dataclasses import dataclass

import numpy as np

from sweep.statistics.blocking import UNCORRELATED
from sweep.statistics.verdicts import LONGER
from sweep.status import QUOTABLE
from sweep.store.records import Record
from sweep.store.requests import PointRequest

STEPS_PER_DOUBLING = 4  # so that a run overshoots by 9% on average
_ROUNDING = 0.01  # of a step: lengths are whole numbers, and so lie slightly off the scale
_SURE_LEAP = 1.4  # a shortfall up to this is made good at once
_MARGIN = 1.15  # on a number of realizations, since the error that it rests on is uncertain
_MAX_LEAP = 8  # an error says little about a run that is longer than this
_LEAST_UNTRUSTED_SHORTFALL = 2.0

# A run that stops as soon as its error is small stops when it has met few large events. That
# biases its value by about its skewness times its error, and running on regardless dilutes it.
_RUN_ON = 2
_SHORT_TAUS = 2000  # in all; from here on, the bias under a light tail is below 0.1 errors
_HEAVY_TAIL = math.sqrt(2)  # the widening of an error of which the tail term is half

# When to give up on a point that gets nowhere, in steps that each make it `LONGER`.
_PATIENCE = 4  # a 64-fold growth, ...
_TINY_SHARE = 1 / 256  # ... unless that took less than this share of max_sweeps
_UTMOST_PATIENCE = 7
_FINAL = ("constant", "bottleneck")  # statuses that no length changes


@dataclass
class Climber:
    """One point's way to its precision. `length` is what it is to reach next, in samples."""

    request: PointRequest
    length: int
    futile: int = 0  # steps in a row with a stuck chain, or with no number for a goal
    ran_on: bool = False

    def climb(self, record: Record) -> bool:
        """Choose the next length from the record at this one. Returns False at the end."""
        self.futile = self.futile + 1 if record.stuck or self._missing(record) else 0
        if self.length >= self.request.most or self._hopeless or record.status in _FINAL:
            return False
        if self.futile:
            leap = LONGER
        elif (shortfall := self._shortfall(record)) > 1:
            # An error is uncertain, and its tail term fades fast: aim short, and look again.
            leap = min(shortfall, max(math.sqrt(shortfall), _SURE_LEAP), _MAX_LEAP)
        elif not self.ran_on and self._may_be_lucky(record):
            leap, self.ran_on = _RUN_ON, True
        else:
            return False
        step = math.ceil(STEPS_PER_DOUBLING * math.log2(self.length * leap) - _ROUNDING)
        next_step = math.ceil(STEPS_PER_DOUBLING * math.log2(self.length) + _ROUNDING)
        length = round(2 ** (max(step, next_step) / STEPS_PER_DOUBLING))
        self.length = min(max(length, self.length + 1), self.request.most)
        return True

    def remark(self, record: Record) -> str:
        """What to say of a point that ends short of its goal."""
        if record.status == "bottleneck":  # its advice says what would help
            return ""
        if missing := self._missing(record):
            return f"The precision is not met, as there is no estimate of {', '.join(missing)}."
        if (shortfall := self._shortfall(record)) <= 1:
            return ""
        if self._hopeless:
            return "It stayed stuck, so the run gave up on it."
        if record.status != "ok" or record.withheld.keys() & self.request.precision:
            return "It reached max_sweeps."
        wanted = record.sweeps * shortfall
        return (
            f"It reached max_sweeps short of the precision, which takes about {wanted:.1e} sweeps."
        )

    @property
    def _hopeless(self) -> bool:
        patient = self.length < _TINY_SHARE * self.request.most
        return self.futile >= (_UTMOST_PATIENCE if patient else _PATIENCE)

    def _goals(self, record: Record) -> dict[str, int]:
        """The position of each result that has a precision."""
        return {name: k for k, name in enumerate(record.names) if name in self.request.precision}

    def _missing(self, record: Record) -> list[str]:
        """The goals that are not a number, or that stand still while the other results move."""
        return [
            name
            for name, k in self._goals(record).items()
            if (record.used and not np.isfinite(record.value[k]))
            or (name in record.withheld and np.isnan(record.error[k]))
        ]

    def _shortfall(self, record: Record) -> float:
        """How many times as long the chains should be; at most 1 if the goal is met."""
        if record.status not in QUOTABLE:
            return float(np.fmax(record.factor, _LEAST_UNTRUSTED_SHORTFALL))
        shortfalls = [
            record.withheld.get(name, (record.error[k] / self.request.precision[name]) ** 2)
            for name, k in self._goals(record).items()
        ]
        return float(np.nanmax([0.0, *shortfalls]))

    def _may_be_lucky(self, record: Record) -> bool:
        """Whether the run is short, or a goal's tail heavy, enough for stopping now to bias it."""
        goals = self._goals(record).values()
        every = record.sweeps / min(record.lengths[member] for member in record.used)
        samples = len(record.used) * (record.sweeps - record.discarded) / every
        tau = np.nanmax(record.tau / every, initial=UNCORRELATED)
        heavy = any(record.widening[k] > _HEAVY_TAIL for k in goals)
        return bool(goals and (samples < _SHORT_TAUS * tau or heavy))


@dataclass
class Spread:
    """A disordered point's way to its precision: more sweeps until it is in equilibrium, and then
    more realizations, whose spread is nearly all of the error."""

    request: PointRequest
    length: int
    realizations: int = 0

    def climb(self, record: Record) -> bool:
        """Choose the next length or number from the record. Returns False at the end."""
        if record.stuck:  # its advice says what would help
            return False
        if (longer := self._longer(record)) > 1:
            # By doublings, so that the windows of time stay whole.
            leap = 2 ** math.ceil(math.log2(min(longer, _MAX_LEAP)))
            before, self.length = self.length, min(self.length * leap, self.request.most)
            return self.length > before
        if (more := self._more(record)) <= 1:
            return False
        wanted = math.ceil(record.realizations * min(_MARGIN * more, _MAX_LEAP))
        self.realizations = min(wanted, self.request.most_realizations)
        return self.realizations > record.realizations

    def remark(self, record: Record) -> str:
        """What to say of a point that ends short of its goal."""
        if record.stuck:
            return ""
        if self._longer(record) > 1:
            return "It reached max_sweeps."
        if (more := self._more(record)) > 1:
            wanted = f"about {record.realizations * more:.1e} realizations"
            return f"It reached max_realizations short of the precision, which takes {wanted}."
        if missing := [name for name, error in self._errors(record).items() if not error > 0]:
            return f"The precision is not met, as there is no error of {', '.join(missing)}."
        return ""

    def _factors(self, record: Record) -> list[float]:
        """For what cannot be quoted: the factor of sweeps, or NaN if it lacks realizations."""
        # A result that is alike in all realizations so far would be so in more of them.
        varying = (name for name, error in self._errors(record).items() if error != 0)
        own = [record.withheld[name] for name in varying if name in record.withheld]
        return own if record.status in QUOTABLE else [record.factor]

    def _longer(self, record: Record) -> float:
        known = [factor for factor in self._factors(record) if not math.isnan(factor)]
        return max(*known, _LEAST_UNTRUSTED_SHORTFALL) if known else 1

    def _more(self, record: Record) -> float:
        goals = self.request.precision
        squares = [(error / goals[name]) ** 2 for name, error in self._errors(record).items()]
        return float(
            np.nanmax([_LEAST_UNTRUSTED_SHORTFALL * bool(self._factors(record)), *squares])
        )

    def _errors(self, record: Record) -> dict[str, float]:
        """Of the results that have a precision; 0 for one that is lost in rounding."""
        pairs = zip(record.names, record.error.tolist(), strict=True)
        return {
            name: 0.0 if record.withheld.get(name) == 0 else error
            for name, error in pairs
            if name in self.request.precision
        }
