"""Progress on standard error: a bar on a terminal or in a notebook, plain lines in a log."""

import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from sweep.text import duration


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
            *columns,
            console=self._console,
            transient=True,
            disable=not self._live,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("starting", total=1.0)
        self._began = self._last_line = time.monotonic()
        self._working_since: float | None = None

    def __enter__(self) -> "Reporter":
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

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
        if not self._live and now - self._last_line > min(max(5, (now - self._began) / 10), 600):
            self._last_line = now
            self.say(f"[{duration(now - self._began)}] {fraction:.0%}, {text}")
