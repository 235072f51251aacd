"""Sums over windows of time that grow with the run, so that only a few are ever kept.

Their edges lie at 2ʲ and 3 · 2ʲ⁻¹ samples. So at any length, the last half of a run can be compared
with the quarter and the eighth before it, and a longer run only adds windows.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sweep.statistics.binning import Floats

Sums = dict[str, Floats]
_REACH = 16  # a window is dropped once the run is so many times as long as its beginning


class Window(NamedTuple):
    first: int
    end: int
    sums: Sums


class Windows:
    """The windows of one run. The last may still be open. `saved` is what `save` returned."""

    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        self.windows = [Window(*window) for window in saved["windows"]] if saved else []

    @property
    def samples(self) -> int:
        return self.windows[-1].end if self.windows else 0

    def save(self) -> dict[str, Any]:
        return {"windows": [tuple(window) for window in self.windows]}

    def room(self) -> int:
        """The samples up to the next edge."""
        return _edge_after(self.samples) - self.samples

    def add(
        self, count: int, zeros: Callable[[], Sums], advance: Callable[[int, Sums], Any]
    ) -> None:
        """Let ``advance(count, sums)`` add samples to the open window; at most `room`."""
        first = end = self.samples
        if self.windows and _edge_after(end - 1) != end:
            first, _, saved = self.windows.pop()  # its arrays are read-only
            sums = {name: values.copy() for name, values in saved.items()}
        else:
            sums = zeros()
        advance(count, sums)
        self.windows.append(Window(first, end := end + count, sums))
        self.windows = [w for w in self.windows if w.first >= end // _REACH]

    def edge_at_most(self, samples: float) -> int:
        """The last edge that is not after so many samples, or else the earliest that is kept."""
        edges = (window.first for window in self.windows if window.first <= samples)
        return max(edges, default=self.windows[0].first)

    def between(self, first: int, end: int) -> Sums:
        """The sums from one edge to another, or to the run's end."""
        inside = [window.sums for window in self.windows if first <= window.first < end]
        return {name: sum((x[name] for x in inside[1:]), part) for name, part in inside[0].items()}


def _edge_after(samples: int) -> int:
    step = max(2 ** samples.bit_length() // 4, 1)
    return (samples // step + 1) * step
