"""Joining stores of one study."""

import math
import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import xarray as xr

from sweep.analysis.reducing import reduce_points
from sweep.errors import DamageError, InputError, SweepError
from sweep.execution.where import compute_on
from sweep.keeping.common_study import common_study
from sweep.keeping.shares import Choice, chains_of, choices
from sweep.models.bundle import WIDTH
from sweep.store import datasets, formats
from sweep.store.checkpoints import Checkpoints
from sweep.store.chunks import StoredChain
from sweep.store.claim import Claim
from sweep.store.copying import copy_chain, copy_record
from sweep.store.files import files_at
from sweep.store.identities import Point
from sweep.store.manifest import Manifest
from sweep.store.requests import Request, Value, split
from sweep.store.store import Store
from sweep.study.publisher import Publisher
from sweep.study.reduction import code_version
from sweep.workflow.definition import Source, Workflow

Location = str | os.PathLike[str]


def merge(
    sources: Location | Sequence[Location],
    store: Location,
    *,
    workflow: Source | None = None,
    **where: Any,
) -> xr.Dataset:
    """Copy the chains of several stores of one study into a store, and return its results.

    A chain that is in several stores counts once, at its greatest length. The sources are only
    read. If it is interrupted, call it again.

    Parameters
    ----------
    sources
        Paths or URLs.
    store
        A path or URL: a new store, or one that keeps what it has.
    workflow
        Needed if the model is your own.
    **where
        ``client``, ``workers``, ``scheduler`` or ``cluster``, as for `run`, to reduce the points
        whose chains come from several stores.
    """
    others = _open_sources(sources, store)
    before = formats.read_manifest(files := files_at(store))
    target = Store(files, before) if before else None
    stores = [target, *others] if target else others
    loaded = None if workflow is None else Workflow.load(workflow)
    manifest, model = common_study(stores, target is None, loaded)
    chosen = choices(target, others)
    _warn_of(chosen)
    manifest = _with_choices(_with_requests(manifest, stores, chosen), target, chosen)
    with compute_on(**where) as place, Claim(files) as claim:
        if formats.read_manifest(files) != before:
            raise SweepError(f"{files.location} is busy: another run has just changed it")
        publisher = Publisher(claim.files, before, replace(manifest, under_way="merge"))
        merged, whole = publisher.store, publisher.store.under(manifest.whole)
        checkpoints, outdated = merged.checkpoints().survey(), []
        for choice in chosen:
            _copy_chains(choice, whole, checkpoints, _rungs(whole.manifest, choice))
            if choice.finished:
                rungs = _rungs(manifest, choice)
                if not _take_results(choice, publisher, checkpoints, rungs, code_version(model)):
                    outdated.append(rungs[0].key)
        publisher.save()
        if manifest.code:  # the receiving store's own points may have redefined results
            outdated += [key for key, record in merged.finished() if record.status == "incomplete"]
        reduce_points(publisher, model, dict.fromkeys(outdated), {}, place, claim.gate)
        publisher.describe(replace(merged.manifest, under_way=""))
        publisher.show()
    return datasets.results(merged)


def _open_sources(sources: Any, target: Any) -> list[Store]:
    """Each once, and without the target."""
    given = sources if isinstance(sources, list | tuple) else [sources]
    for location in *given, target:
        if not isinstance(location, str | os.PathLike) or location == "":
            raise InputError(f"expected a store's path or URL, not {location!r}")
    own = files_at(target).location
    locations = [x for x in dict.fromkeys(files_at(one).location for one in given) if x != own]
    if not locations:
        raise InputError("name at least one store to merge, besides the one that receives it")
    for location in locations:
        if own.startswith(f"{location}/"):
            raise InputError(f"store: {own} lies inside {location}, which is only to be read")
    return [Store.open(location) for location in locations]


def _warn_of(chosen: Sequence[Choice]) -> None:
    if uneven := [choice.finished for choice in chosen if choice.cuts_differ and choice.finished]:
        first, more = uneven[0], f" and {len(uneven) - 1:,} more" * (len(uneven) > 1)
        warnings.warn(
            f"run.discard: the stores differ at {first.rungs[0]}{more}; the one with the most "
            f"samples decides, which there is {first.store.files.location}, "
            f"with {'auto' if math.isinf(first.cut) else first.cut}",
            stacklevel=3,
        )
    if count := sum(choice.passes_over_series for choice in chosen):
        warnings.warn(
            f"the receiving store's dropped series at {count:,} point{'s' * (count > 1)} "
            "are not restored; to have them again, merge all the stores into a new one",
            stacklevel=3,
        )


def _rungs(manifest: Manifest, choice: Choice) -> tuple[Point, ...]:
    return manifest.rungs(manifest.point(manifest.key(choice.along)))


def _with_requests(
    manifest: Manifest, stores: Sequence[Store], chosen: Sequence[Choice]
) -> Manifest:
    """All the stores' runs. At each point those of a store that has finished it come last.

    They lose their precision, which was judged from other chains than there are now.
    """
    finished: dict[str, list[dict[str, Value]]] = defaultdict(list)
    for share in filter(None, (choice.finished for choice in chosen)):
        finished[share.store.files.location] += [rung.along for rung in share.rungs]
    first, last = list[list[Request]](), list[list[Request]]()
    for store in reversed(stores):
        for run in store.manifest.runs:
            standing, others = split(run, finished[store.files.location])
            first.append(others)
            last.append([replace(request, precision={}) for request in standing])
    aside = [request for store in stores for request in store.manifest.aside]
    return manifest.with_runs(_last_of_each([*first, *last]), _last_of_each(aside))


def _last_of_each(entries: list[Any]) -> list[Any]:
    return list({repr(entry): entry for entry in reversed(entries)}.values())[::-1]


def _with_choices(manifest: Manifest, target: Store | None, chosen: Sequence[Choice]) -> Manifest:
    """With room for the longest chain, and with the points that come without series."""
    freed, longest = set(target.manifest.freed if target else ()), manifest.samples
    for choice in chosen:
        longest = max([longest, *(share.lengths[m] for m, share in choice.chains.items())])
        if choice.freed:
            freed |= {rung.identity for rung in _rungs(manifest.whole, choice)}
    return replace(manifest, freed=sorted(freed), samples=longest)


def _copy_chains(
    choice: Choice, target: Store, checkpoints: Checkpoints, rungs: Sequence[Point]
) -> None:
    wanted = [(member, s) for member, s in sorted(choice.chains.items()) if not s.is_target]
    together = 1 if target.manifest.is_coupled else WIDTH  # as in a run, for files of like size
    for first in range(0, len(wanted), together):
        made = {}
        for member, share in wanted[first : first + together]:
            pairs = chains_of(share.store, share.rungs, member), chains_of(target, rungs, member)
            for old, new in zip(*pairs, strict=True):
                source = StoredChain(share.checkpoints, share.store.manifest.chunk, old)
                copy = StoredChain(checkpoints, target.manifest.chunk, new)
                try:
                    made[new] = copy_chain(source, share.lengths[member], copy)
                except DamageError as error:
                    raise DamageError(f"{share.store.files.location}: {error}") from None
                copy.show_unfinished(made[new])
        checkpoints.write(made)
        checkpoints.prune(list(made), max(checkpoint.samples for checkpoint in made.values()))


def _take_results(
    choice: Choice,
    publisher: Publisher,
    checkpoints: Checkpoints,
    rungs: Sequence[Point],
    code: str,
) -> bool:
    """Store the finished share's records. Returns whether they are those of all the chains.

    With disorder they are, since every store numbers its realizations from 0.
    """
    share, merged = choice.finished, publisher.store
    assert share is not None
    is_final = choice.freed or bool(share.realizations)
    is_all = is_final or share.reduced == merged.lengths(rungs[-1], checkpoints)
    records = share.records()
    for old, new, record in zip(share.rungs, rungs, records, strict=True):
        record = copy_record(record, share.store.files, old, merged.files, new)
        publisher.add(new.key, record if is_all else replace(record, goal="", remark=""))
    return is_all and records[0].recipe.code == code
