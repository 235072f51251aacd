"""From what a user hands to `analyze` to its chains, or to a refusal."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError
from sweep.statistics.repeats import find_repeat

Samples = NDArray[np.floating[Any]]

_EXPECTED = "expected real numbers, as x[sample] or x[chain, sample]"
FEW_COLUMNS = 16  # no estimate comes from chains so short, so the columns must be the chains
_PATCH = 4096, 64  # the chains and samples compared: enough to see a correlation of 0.02
_ALIKE_SIGMAS = 6  # independent chains never come near this


class Chains(NamedTuple):
    """Each chain that has samples, with its start ("" if unknown) and its row in the input."""

    samples: list[Samples]
    starts: list[str]
    rows: list[int]


def unpack(x: Any) -> Chains:
    """The chains of an array, of a list of arrays, or of one point of `open_series`."""
    labelled, starts = "sample" in getattr(x, "dims", ()), None
    if labelled:
        x, starts = _one_point(x)
    several = isinstance(x, list | tuple) and len(x) > 0 and hasattr(x[0], "__len__")
    rows: Any = [_floats(row) for row in x] if several else _floats(x)
    if several and (shapes := [row.shape for row in rows if row.ndim != 1]):
        raise InputError(f"{_EXPECTED}, not a chain of the shape {shapes[0]}")
    if not several and (rows.ndim not in (1, 2) or not rows.size):
        raise InputError(f"{_EXPECTED}, not the shape {rows.shape}")
    single = not several and not labelled and rows.size == len(rows)
    found = Chains([], [], [])
    for k, row in enumerate([rows.ravel()] if single else rows):
        finite = np.isfinite(row)
        length = len(row) if finite.all() else int(finite.argmin())
        padded = (not single or np.ma.is_masked(x)) and np.isnan(row[length:]).all()
        if length < len(row) and not padded:
            where = f"sample {length}" + f" of chain {k}" * (not single)
            raise InputError(f"{where} is {str(row[length]).replace('nan', 'NaN or masked')}")
        if length:
            found.samples.append(row[:length])
            found.starts.append("" if starts is None else str(starts[k]))
            found.rows.append(k)
    if not found.rows:
        raise InputError("there are no samples")
    if not labelled and len(found.rows) > 1:
        _check_independent(found)
    if not labelled:
        _check_no_repeat(found)
    return found


def _one_point(x: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """A DataArray as [chain, sample], and each chain's start if it has them."""
    if hasattr(x, "data_vars"):
        raise InputError(f"choose one series to analyse: {', '.join(map(str, x.data_vars))}")
    known = "seed", "start", "chain", "sample"
    if extra := [name for name in x.dims if name not in known and x.sizes[name] > 1]:
        raise InputError(f"choose one point: select a value of {', '.join(extra)}")
    x = x.transpose(..., "sample")
    starts = (
        x.start.broadcast_like(x.isel(sample=0)).values.ravel() if "start" in x.coords else None
    )
    return x.values.reshape(-1, x.sizes["sample"]), starts


def _floats(x: Any) -> Samples:
    """Floats with NaN for what is masked. An array of floats is not copied."""
    try:
        if np.iscomplexobj(values := np.asanyarray(x)):
            raise TypeError
        kind = np.float32 if values.dtype == np.float32 else np.float64
        return np.asarray(np.ma.filled(values.astype(kind, copy=False), np.nan))
    except (TypeError, ValueError):
        raise InputError(_EXPECTED) from None


def _check_independent(chains: Chains) -> None:
    """Refuse steps × walkers, which would give too small an error."""
    count, longest = len(chains.rows), max(map(len, chains.samples))
    if longest < min(count, FEW_COLUMNS) or _neighbours_alike(chains.samples):
        raise InputError(
            f"these {count:,} rows of {longest:,} values do not look like independent chains; "
            "if each row is a step and each column a walker, transpose the array"
        )


def _check_no_repeat(chains: Chains) -> None:
    if (repeat := find_repeat(chains.samples)) is None:
        return
    head, other = chains.rows[repeat.head], chains.rows[repeat.other]
    place = f"from sample {repeat.at:,} on"
    if head == other:
        fault = (
            f"the first samples{f' of chain {head}' * (len(chains.rows) > 1)} come again {place}"
        )
    elif repeat.at:
        fault = f"chain {head} begins with the samples that chain {other} has {place}"
    else:
        fault = f"chains {head} and {other} begin with the same samples"
    raise InputError(f"{fault}; give each sample only once")


def _neighbours_alike(chains: Sequence[Samples]) -> bool:
    """Whether samples resemble those of the next chain more than the next of their own."""
    most_chains, most_samples = _PATCH
    end = min(map(len, chains[:most_chains]))
    patch = np.array([x[max(end - most_samples, 0) : end] for x in chains[:most_chains]], float)
    patch -= patch.mean(axis=0)  # a transient that all chains share is no resemblance
    patch /= np.abs(patch).max() or 1
    across, along = patch[:-1, :-1] * patch[1:, :-1], patch[:-1, :-1] * patch[:-1, 1:]
    excess = across - np.sign(along.sum()) * along
    return bool(excess.sum() > _ALIKE_SIGMAS * np.sqrt(np.sum(excess**2)))
