"""Progress on standard error: a bar on a terminal or in a notebook, plain lines in a log."""

import contextlib
import time
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from sweep.text import duration

_REDRAWS_PER_SECOND = 4


class Reporter:
    """Shows how far a run is, for the length of a `with` block."""

    def __init__(self, points: int, enabled: bool = True) -> None:
        self._points = points
        self._console = Console(
            stderr=True, quiet=not enabled, markup=False, highlight=False, soft_wrap=True
        )
        self._live = enabled and (self._console.is_terminal or self._console.is_jupyter)
        columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
        self._bar = Progress(
            *columns, console=self._console, transient=True, refresh_per_second=_REDRAWS_PER_SECOND
        )
        self._task = self._bar.add_task("starting", total=1.0)
        self._began = self._last_shown = time.monotonic()
        self._working_since: float | None = None
        self._output: Any = None  # of a notebook's cell
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> "Reporter":
        if self._live and self._console.is_jupyter:
            # rich's own live display would need ipywidgets. Any notebook can replace an output.
            from IPython.display import HTML, display

            self._output = display(self._bar, display_id=True)
            self._undo.callback(self._output.update, HTML(""))
        elif self._live:
            self._undo.enter_context(self._bar)
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def say(self, text: str) -> None:
        self._console.print(text)

    def show(self, done: float, left: float, ended: int, workers: int) -> None:
        """`done` and `left` are amounts of work in this run, and `ended` counts its points."""
        now = time.monotonic()
        if workers and self._working_since is None:
            self._working_since = self._began if done else now
        text = f"{ended:,} of {self._points:,} points, " + (
            f"{workers} worker{'s' * (workers > 1)}" if workers else "waiting for workers"
        )
        if done > 0 and self._working_since is not None:
            text += f", about {duration((now - self._working_since) * left / done)} left"
        fraction = done / (done + left) if done > 0 else 0.0
        self._bar.update(self._task, completed=fraction, description=text)
        since = now - self._last_shown
        if self._output and since > 1 / _REDRAWS_PER_SECOND:
            self._last_shown = now
            self._output.update(self._bar)
        elif not self._live and since > min(max(5, (now - self._began) / 10), 600):
            self._last_shown = now
            self.say(f"[{duration(now - self._began)}] {fraction:.0%}, {text}")
