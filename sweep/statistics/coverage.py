"""Where reweighting is blind, and which runs would let it see.

However well the sampled energies support a β, a phase that no run has visited may dominate there.
If its H lies a jump away, its weight grows by exp(jump · Δβ) beyond the last run of a group.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sweep.statistics import levels
from sweep.statistics.matching import Group

_GROWTH = 1.0  # of the logarithm of that weight, which was too small to be seen at the run itself
_SPREADS_APART = 2.0  # of H: even the shortest runs that are ok then overlap well
# In 1/spread of H: so far the weight passes from one phase to the other, and no third is expected.
_ACROSS_COEXISTENCE = 2.0
_MOST_LISTED = 4
#: Stands for the status of a run that withholds a result, as rare visits to a phase make it do.
WITHHELD = "withheld"
_SIGNS_OF_A_PHASE = ("starts_disagree", "chains_disagree", WITHHELD)


class Run(NamedTuple):
    """What advice needs to know of a run."""

    beta: float
    mean: float  # of H
    spread: float
    is_constant: bool  # whether its whole group has seen only one energy
    has_two_peaks: bool  # whether it passes between two phases


@dataclass(frozen=True)
class Coverage:
    """The runs of a line along β, and what they leave open."""

    groups: Sequence[Sequence[Run]] = ()  # of runs that overlap, from warm to cool
    failed: Mapping[float, str] = field(default_factory=dict)  # the status of each further β
    largest_jump: float | None = None  # of H at any first-order transition, if the model knows
    in_temperature: bool = False  # whether advice speaks of T
    has_one_jump: bool = False  # whether a first-order transition is known to be the only one

    def reaches(self) -> list[tuple[float, float]]:
        """For each group, the range of β in which no unseen phase can have taken over."""
        found = []
        for k, group in enumerate(self.groups):
            warmer = self.groups[k - 1][-1] if k else None
            cooler = self.groups[k + 1][0] if k + 1 < len(self.groups) else None
            found.append((self._end(group, warmer, -1), self._end(group, cooler, 1)))
        return found

    def _end(self, group: Sequence[Run], beyond: Run | None, direction: int) -> float:
        last = group[-1 if direction > 0 else 0]
        if last.is_constant:  # nothing tells how far away the next level is
            jump = math.inf
        elif self.has_one_jump and any(run.has_two_peaks for run in group):  # and it has been seen
            jump = 0
        elif last.has_two_peaks and self.largest_jump is not None:
            jump = last.spread / _ACROSS_COEXISTENCE
        elif beyond is not None:  # a phase further out than that run would have shown in it
            jump = abs(beyond.mean - last.mean)
            jump = jump if self.largest_jump is None else min(jump, self.largest_jump)
        elif self.largest_jump is not None:
            jump = self.largest_jump
        else:
            further = (x for beta, x in self.failed.items() if direction * (beta - last.beta) > 0)
            jump = math.inf if any(status in _SIGNS_OF_A_PHASE for status in further) else 0
        return last.beta + direction * (_GROWTH / jump if jump else math.inf)

    def gaps(self) -> list[str]:
        """Advice on each pair of neighbouring runs that do not overlap."""
        return [self._between(a[-1], b[0]) for a, b in itertools.pairwise(self.groups)]

    def advice(self, beta: float) -> str:
        """What to do for an answer at a β that has none."""
        runs = [run for group in self.groups for run in group]
        if not runs:
            return "No point is ok at these values of the other axes: see their advice."
        if beta in (run.beta for run in runs):
            return f"The run at {self._named([beta])} has too few independent samples: extend it."
        if 0 < (k := int(np.searchsorted([run.beta for run in runs], beta))) < len(runs):
            return self._between(runs[k - 1], runs[k])
        side, last = ("cooler", runs[-1]) if k else ("warmer", runs[0])
        failed = self._failed(*((last.beta, math.inf) if k else (-math.inf, last.beta)))
        return (
            f"The run at {self._named([last.beta])} does not reach so far: "
            f"add {side} runs, as far as you need results.{failed}"
        )

    def advice_from_zero(self, beta: float) -> str:
        """What to do for runs that connect β = 0 to one that has an answer."""
        low, high = sorted([0, beta])
        pairs = [(a[-1], b[0]) for a, b in itertools.pairwise(self.groups)]
        found = [self._between(a, b) for a, b in pairs if low < b.beta and a.beta < high]
        if (first := self.groups[0][0]).beta > 0:
            count = math.ceil(first.beta * first.spread / _SPREADS_APART)
            wanted = np.linspace(0, first.beta, max(count, 1), endpoint=False).tolist()
            add = self._to_add(wanted, as_beta=True) + self._failed(-math.inf, first.beta)
            found.insert(0, f"The runs do not reach beta = 0: {add}")
        return " ".join(found) or "The runs do not reach beta = 0: add a run there."

    def _between(self, warm: Run, cool: Run) -> str:
        # Since var(H) = -d⟨H⟩/dβ, this is about how many spreads of H the two lie apart.
        distance = math.sqrt((cool.beta - warm.beta) * abs(warm.mean - cool.mean))
        steps = max(math.ceil(distance / _SPREADS_APART), 2)
        digits = 1 - math.floor(math.log10((cool.beta - warm.beta) / steps))
        wanted = np.linspace(warm.beta, cool.beta, steps + 1)[1:-1].round(digits).tolist()
        return (
            f"The energies of the runs at {self._named([warm.beta, cool.beta])} overlap too "
            f"little: {self._to_add(wanted)}{self._failed(warm.beta, cool.beta)}"
        )

    def _to_add(self, betas: Sequence[float], as_beta: bool = False) -> str:
        runs = "a run" if len(betas) == 1 else "runs"
        if len(betas) > _MOST_LISTED:
            ends = self._named([betas[0], betas[-1]], as_beta).replace(" and ", " to ")
            return f"add {len(betas):,} runs, evenly spaced from {ends}."
        return f"add {runs} at {self._named(betas, as_beta)}."

    def _failed(self, low: float, high: float) -> str:
        there = sorted(beta for beta in self.failed if low < beta < high)[:_MOST_LISTED]
        if not there:
            return ""
        return f" What was run at {self._named(there)} is not ok yet: see the advice there."

    def _named(self, betas: Sequence[float], as_beta: bool = False) -> str:
        in_temperature = self.in_temperature and not as_beta and all(betas)
        *first, last = (f"{1 / beta if in_temperature else beta:.7g}" for beta in betas)
        listed = f"{', '.join(first)} and {last}" if first else last
        return f"{'T' if in_temperature else 'beta'} = {listed}"


def summaries(groups: Sequence[Group]) -> list[list[Run]]:
    """The `Coverage.groups` of these."""
    found = []
    for group in groups:
        is_constant = len(levels.distinct(group.energies + group.origin)) == 1
        found.append(
            [Run(x.beta, x.mean, x.spread, is_constant, x.has_two_peaks) for x in group.runs]
        )
    return found
