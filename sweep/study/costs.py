"""What a sample costs on this machine, in time and in bytes."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sweep.errors import InputError, ProtocolError
from sweep.models.bundle import Chain
from sweep.models.protocol import Model, Parameters
from sweep.text import label

_TRIAL_SECONDS = 0.01
_LARGEST_TRIAL = 2**18  # of `Model.work`; larger systems are scaled up from smaller ones
_MAX_KINDS = 16
_UNKNOWN = 1e-5


def sweep_seconds(model: Model, points: Sequence[Mapping[str, Any]], start: str) -> list[float]:
    """CPU seconds per sweep at each point, from short trials at a few sizes of each kind.

    The trials also compile the kernels, once, before any worker needs them.
    """
    kinds: dict[tuple[Any, ...], dict[float, Mapping[str, Any]]] = defaultdict(dict)
    places = []
    for values in points:
        kind = tuple(v for v in values.values() if isinstance(v, str | bool))
        places.append((kind, work := _work(model, model.at(values))))
        kinds[kind][work] = values
    seconds = {}
    for count, (kind, by_work) in enumerate(kinds.items()):
        works = sorted(by_work)
        small = [work for work in works if work <= _LARGEST_TRIAL] or works[:1]
        tried = sorted(
            {small[0], small[len(small) // 2], small[-1]} if count < _MAX_KINDS else {small[0]}
        )
        per_work = [_trial(model, by_work[work], start) / work for work in tried]
        for work in works:
            seconds[kind, work] = work * float(np.interp(math.log(work), np.log(tried), per_work))
    return [seconds[place] for place in places]


def sample_bytes(model: Model, p: Parameters) -> float:
    """About how many bytes a sample takes, compressed. An extensive count varies by about √N."""
    count = min(4, (2 + 0.85 * math.log2(max(_work(model, p), 1))) / 8)
    return sum(
        {"int32": count, "float32": 3.0}.get(s.dtype, 7.5) for s in model.series_at(p).values()
    )


def _work(model: Model, p: Parameters) -> float:
    work = model.work(p) if model.work else getattr(p, model.size, 1)
    return float(work) if isinstance(work, int | float) and work > 0 else 1.0


def _trial(model: Model, values: Mapping[str, Any], start: str) -> float:
    """A model that breaks the protocol is refused here. Other errors are left to its chains."""
    try:
        chain = Chain(model, values, 0, start)
        chain.sample(1)
        count, seconds, before = 1, 0.0, 0.0
        while True:
            began = time.thread_time()
            chain.sample(count)
            before, seconds = seconds, time.thread_time() - began
            if seconds > _TRIAL_SECONDS and (count > 1 or seconds > 1):
                # The difference leaves out what a call costs, however short it is.
                return max(seconds - before, seconds / 8) / (count - count // 4)
            count *= 4
    except ProtocolError as error:
        raise InputError(f"chain {label({**values, 'seed': 0, 'start': start})}: {error}") from None
    except Exception:
        return _UNKNOWN
