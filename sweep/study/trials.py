"""Short chains that show what a model costs and what it samples, before any worker runs it."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from sweep.errors import InputError, ProtocolError
from sweep.execution import sandbox
from sweep.models import bundle
from sweep.models.bundle import Chain
from sweep.models.protocol import Model
from sweep.text import label
from sweep.workflow.user_models import is_built_in, pickled, unpickled

T = TypeVar("T")

LIMIT_SECONDS = 10.0  # for one sweep of a user's model; compiling does not count
_MAX_TIMEOUTS = 2  # after one it may be the point that hangs; after two, the model is slow
_TIMING_SECONDS = 0.01
_LONG_SECONDS = 1.0  # a trial that has sampled for so long goes no further
_COMPONENTS = 8  # that stand for an array
TRIAL_SAMPLES = 16  # few enough that chaos does not blow up another CPU's rounding
_TOLERANCE = 1e-5  # of a series' largest value: well above the rounding of float32
_NOISE = 1e-12  # what is left of a quantity that should be 0


class Trials:
    """Runs trials: a user's model in a child process, and a built-in one in this process."""

    def __init__(self, model: Model) -> None:
        self.model, self.timeouts = model, 0
        self._shipped = None if is_built_in(model) else pickled(model)

    def run(
        self, trial: Callable[..., T], values: Mapping[str, Any], start: str, *more: Any
    ) -> T | None:
        """The outcome of ``trial(model, values, start, *more)``, or None if it has none.

        A model that breaks the protocol is refused here. Other failures are left to its chains.
        """
        arguments: Any = trial, values, start, *more
        if self._shipped is None:
            return _attempt(self.model, *arguments)
        if self.timeouts < _MAX_TIMEOUTS:
            try:
                return sandbox.call(self._shipped, _in_child, *arguments, seconds=LIMIT_SECONDS)
            except TimeoutError:
                self.timeouts += 1
            except sandbox.DiedError:
                pass
        return None


def width_of(model: Model, values: Mapping[str, Any]) -> int:
    """How many chains share the lanes of a point's kernel."""
    alone = values.get("_alone") or bundle.bundle_key(model, model.at(values)) is None
    return 1 if alone else bundle.WIDTH


def time_sweep(
    model: Model, values: Mapping[str, Any], start: str, apart: bool
) -> tuple[float, float]:
    """The CPU seconds of a sweep and of a measurement, for all the chains of a bundle.

    Unless they are timed `apart`, the measurement counts as part of the sweep.
    """
    chains = [Chain(model, values, seed, start) for seed in range(width_of(model, values))]
    bundle.sample(chains, 1)
    both = seconds_each(lambda count: bundle.sample(chains, count))
    if not apart:
        return both, 0.0
    enough = 2 * both  # for the sweeps to outweigh the measurement
    sweep = seconds_each(lambda count: bundle.sample(chains, 1, count), enough)
    return sweep, max(both - sweep, 0.0)


def seconds_each(make: Callable[[int], Any], enough: float = 0.0) -> float:
    """The CPU seconds of each of the things that ``make(count)`` makes."""
    count, seconds, before = 1, 0.0, 0.0
    while True:
        sandbox.heartbeat()
        began = time.thread_time()
        make(count)
        before, seconds = seconds, time.thread_time() - began
        if seconds > max(enough, _TIMING_SECONDS) and (count > 1 or seconds > _LONG_SECONDS):
            # The difference leaves out what a call costs, however short it is.
            return max(seconds - before, seconds / 8) / (count - count // 4)
        count *= 4


def first_samples(
    model: Model, values: Mapping[str, Any], start: str, most: int, seed: int = 0, every: int = 1
) -> dict[str, Any]:
    """Each series' `shape`, and its first `samples` as [sample, component], fit for JSON."""
    chain = Chain(model, values, seed, start)
    made = [chain.sample(1, every)]
    until = time.monotonic() + _LONG_SECONDS
    while len(made) < most and time.monotonic() < until:
        sandbox.heartbeat()
        made.append(chain.sample(1, every))
    found = {}
    for name, shape in chain.shapes.items():
        rows = np.array([one[name].ravel() for one in made])
        spread = rows[:, :: -(-rows.shape[1] // _COMPONENTS)]
        found[name] = {"shape": list(shape), "samples": spread.tolist()}
    return found


def agree(a: Mapping[str, Any], b: Mapping[str, Any]) -> bool:
    """Whether two `first_samples` are the same up to rounding, as far as the shorter goes."""
    if a.keys() != b.keys():
        return False
    for name in a:
        count = min(len(a[name]["samples"]), len(b[name]["samples"]))
        x, y = (np.array(one[name]["samples"][:count], float) for one in (a, b))
        if x.shape != y.shape or np.abs(x - y).max() > _TOLERANCE * np.abs(x).max() + _NOISE:
            return False
    return True


def _attempt(
    model: Model, trial: Callable[..., T], values: Mapping[str, Any], start: str, *more: Any
) -> T | None:
    try:
        return trial(model, values, start, *more)
    except ProtocolError as error:
        shown = {name: value for name, value in values.items() if not name.startswith("_")}
        raise InputError(f"chain {label({**shown, 'seed': 0, 'start': start})}: {error}") from None
    except Exception:
        return None


def _in_child(shipped: bytes, trial: Callable[..., T], *arguments: Any) -> T | None:
    return _attempt(unpickled(shipped), trial, *arguments)
