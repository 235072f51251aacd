"""Vouching for a store of version 0.1.0, by making the first samples of its chains again.

Such a store has no trial chain of a user's model, and knows a chain only by its place in the grid.
"""

from collections.abc import Iterator
from typing import Any

from sweep.errors import DamageError, InputError
from sweep.models.protocol import Model
from sweep.store.formats import FORMAT
from sweep.store.identities import ChainName
from sweep.store.store import Store
from sweep.study.same_model import changed
from sweep.study.trials import TRIAL_SAMPLES, Trials, agree, first_samples
from sweep.workflow.user_models import is_built_in

_MANY_SAMPLES = 256  # for a user's model, since nothing else would show an edit
_POINTS_IN_DEPTH = 8  # that replay so many


def check_by_replay(store: Store, model: Model, accept_code_change: bool) -> None:
    """Refuse an old store whose chains are not those of this model at their points."""
    manifest, users = store.manifest, not is_built_in(model)
    if manifest.trial if users else store.format == FORMAT:
        return
    if users and accept_code_change:
        return
    trials, outcomes = Trials(model), []
    stride = -(-len(manifest.requested) // _POINTS_IN_DEPTH)
    for k, (name, stored) in enumerate(_beginnings(store)):
        values, every = manifest.values(name.point.along), name.point.every
        if model.stream_at(model.at(values)) != name.point.stream:
            continue
        count = _MANY_SAMPLES if users and k % stride == 0 else -(-TRIAL_SAMPLES // every)
        found = trials.run(first_samples, values, name.start, count, name.seed, every)
        outcomes.append(found is not None)
        if found and not agree(found, stored):
            if users:
                raise changed(f"it does not replay the chain {name}, so it may have changed")
            raise InputError(f"store: the chain {name} holds another's samples; use a new store")
    if users and outcomes and not any(outcomes):
        raise changed("no stored chain could be replayed in time, to show that it is unchanged")


def _beginnings(store: Store) -> Iterator[tuple[ChainName, dict[str, Any]]]:
    """One readable chain of each point, taking seeds and starts in turn, with its first samples."""
    for k, point in enumerate(map(store.manifest.point, store.manifest.requested)):
        if point.freed:
            continue
        names = store.chains(point)
        for name in names[k % len(names) :] + names[: k % len(names)]:
            try:
                if checkpoint := (chain := store.chain(name)).latest():
                    first = next(chain.read(checkpoint, 0, _MANY_SAMPLES))
                    yield name, {series: {"samples": x[:, None]} for series, x in first.items()}
                    break
            except DamageError:
                continue  # the run recomputes it
