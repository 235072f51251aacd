"""A short trial that shows how many bytes each part of a chain, or of a block, takes in a store."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.execution import sandbox
from sweep.models import bundle
from sweep.models.bundle import Chain, Samples
from sweep.models.protocol import OBSERVED, Model
from sweep.store import encoding
from sweep.store.checkpoints import Checkpoint
from sweep.study.coupled_trials import trial_ensemble
from sweep.study.stand_ins import Values
from sweep.study.trials import width_of

_SECONDS = 0.01  # of sampling, unless the fewest samples take longer
_SLOW_CALL = 0.25  # seconds: a model that twice takes longer makes too few samples to matter
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 2048
_MOST_ARRAY_VALUES = 2**18  # in the samples of one call
_VARIED = 32  # samples: from fewer, a made-up chunk would compress better than a real one
_MADE_UP = 2**13  # samples in that chunk
_SMALL_ARRAY = 1 / 8  # of the configuration: an array under this does not grow with the system


class Footprint(NamedTuple):
    """The bytes of one chain or block. They are compressed, unless the name says `raw`."""

    series: float = 0  # their number, ...
    observables: float = 0  # ... and that of the scalar observables
    empty_chunks: float = 0  # one of each series
    counts: float = 0  # in one sample: the series of integers, ...
    reals: float = 0  # ... and the others
    raw_sample: float = 0
    fixed: float = 0  # what any checkpoint holds. The rest grows in proportion to the system:
    state: float = 0
    raw_state: float = 0
    snapshot: float = 0
    raw_snapshot: float = 0
    bin: float = 0  # one of the array-valued observables, or one window of a block's sums
    raw_bin: float = 0

    def scaled(self, work: float, to: float) -> "Footprint":
        """The same for a larger system. A count takes as many bits as its fluctuations have."""
        grown = ["state", "raw_state", "snapshot", "raw_snapshot"]
        grown += ["bin", "raw_bin"] if self.series else []  # a block's sums are single numbers
        counts = self.counts * math.log(2 + to) / math.log(2 + work)
        return self._replace(counts=counts, **{n: getattr(self, n) * to / work for n in grown})


def of_chain(
    model: Model, values: Values, start: str, last_start: str, every: int, samples: int, chunk: int
) -> Footprint:
    """The mean over two starts, for chains that are to have so many `samples`."""
    chains = [Chain(model, values, seed, name) for seed, name in enumerate((start, last_start))]
    bundles = [chains] if width_of(model, values) > 1 else [[chain] for chain in chains]
    most = max(_MOST_ARRAY_VALUES // sum(x.size for x in chains[0].empty(1).values()), 1)

    def sample(count: int, sweeps: int) -> list[Samples]:
        return [one for some in bundles for one in bundle.sample(some, min(count, most), sweeps)]

    began = time.thread_time()
    sample(1, 1)
    affordable = _SECONDS / _VARIED / max(time.thread_time() - began, 1e-9)
    sweeps = int(np.clip(affordable, 1, every))
    calls = _briefly(lambda count: sample(count, sweeps), samples * every // sweeps, most)
    found = [
        _of_samples(chain, {n: np.concatenate([one[n] for one in made]) for n in made[0]}, chunk)
        for chain, made in zip(chains, zip(*calls, strict=True), strict=True)
    ]
    return Footprint(*np.mean(found, axis=0).tolist())


def of_block(model: Model, values: Values, start: str, samples: int) -> Footprint:
    """For all the rungs and replicas of one block of realizations."""
    running = trial_ensemble(model, values, start)
    sums = running.zeros()
    _briefly(lambda count: running.advance(count, sums), samples, _MOST_SAMPLES)
    state = running.save()
    return Footprint(
        fixed=_checkpoint_bytes({}, {}),
        state=len(encoding.pack(state)),
        raw_state=len(encoding.dumps(state)),
        bin=len(encoding.pack(sums)),
        raw_bin=len(encoding.dumps(sums)),
    )


def _briefly(advance: Callable[[int], Any], samples: int, at_once: int) -> list[Any]:
    """What the last calls of ``advance(count)`` returned, which lie furthest from the start."""
    made, done, count, slow_calls = list[Any](), 0, 1, 0
    until = time.thread_time() + _SECONDS
    while True:
        sandbox.heartbeat()
        began = time.monotonic()
        made.append(advance(count))
        done += count
        slow_calls += time.monotonic() - began > _SLOW_CALL
        enough = done >= min(samples, _MOST_SAMPLES) or time.thread_time() > until
        if (enough and done >= _FEWEST_SAMPLES) or slow_calls > 1:
            return made[-1:] if count >= _VARIED else made[-_FEWEST_SAMPLES:]
        count = min(2 * count, at_once)


def _of_samples(chain: Chain, samples: Samples, chunk: int) -> Footprint:
    model, configuration, state = chain.model, chain.arrays[0], chain.save()
    kept = {name: values for name, values in samples.items() if values.ndim == 1}
    sums = np.empty(0)
    if len(kept) < len(samples):
        observed = model.observe(samples, chain.p)
        kept |= {OBSERVED + name: observed[name] for name in model.stored_observables(chain.p)}
        sums = np.hstack([np.sum(x, axis=0, dtype=float).ravel() for x in observed.values()])
    empty = {name: _chunk(values[:1], chunk) for name, values in kept.items()}
    each = {name: _sample_bytes(values) for name, values in kept.items()}
    small = [x for x in chain.arrays if x.nbytes < _SMALL_ARRAY * configuration.nbytes]
    fixed = _checkpoint_bytes(state | {"arrays": small}, empty)
    return Footprint(
        series=len(kept),
        observables=len(model.observables_at(chain.p)),
        empty_chunks=sum(map(len, empty.values())),
        counts=sum(size for name, size in each.items() if kept[name].dtype.kind == "i"),
        reals=sum(size for name, size in each.items() if kept[name].dtype.kind != "i"),
        raw_sample=sum(values.itemsize for values in kept.values()),
        fixed=fixed,
        state=max(_checkpoint_bytes(state, empty) - fixed, 0),
        raw_state=sum(x.nbytes for x in chain.arrays),
        snapshot=_snapshot_bytes(configuration),
        raw_snapshot=configuration.nbytes,
        bin=len(encoding.pack(sums)) * bool(sums.size),
        raw_bin=sums.nbytes,
    )


def _chunk(values: NDArray[Any], length: int) -> bytes:
    buffer = np.full(length, encoding.fill_value(values.dtype), values.dtype)
    buffer[: len(values)] = values
    return encoding.encode(buffer)


def _sample_bytes(values: NDArray[Any]) -> float:
    """From a chunk of values that are drawn from these. A few are spread out by their gaps."""
    rng = np.random.default_rng(0)
    drawn, one, other = rng.choice(values, (3, _MADE_UP))
    if len(values) < _VARIED:
        drawn = drawn + rng.integers(-2, 3, _MADE_UP).astype(values.dtype) * (one - other)
    return len(encoding.encode(drawn)) / _MADE_UP


def _checkpoint_bytes(state: Mapping[str, Any], chunks: dict[str, bytes]) -> int:
    dtypes, checksums = dict.fromkeys(chunks, "float64"), {n: np.empty(0, "u4") for n in chunks}
    return len(encoding.pack(vars(Checkpoint("", 0, state, dtypes, checksums, chunks))))


def _snapshot_bytes(configuration: NDArray[Any]) -> float:
    """What it adds to a chunk of them. A small one adds far less than it takes alone."""
    alone, nothing = (
        len(encoding.pack_configurations([x])) for x in (configuration, configuration[:0])
    )
    return max(alone - nothing, 1)
