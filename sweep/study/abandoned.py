"""Setting aside what earlier runs asked for and left unfinished, once another run has begun.

Such a point goes back to the last request that was answered, or else is no longer part of the
results. Its samples stay, and it goes on from them when it is asked for again.
"""

import functools
from collections.abc import Mapping

from sweep.store import removal
from sweep.store.arrays import has_sound_arrays
from sweep.store.identities import Key, Point
from sweep.store.manifest import Manifest
from sweep.store.records import Recipe
from sweep.store.requests import Member, PointRequest, split
from sweep.store.store import Store
from sweep.study.store_size import Size


def without_abandoned(store: Store) -> Manifest:
    """The store's manifest, in which only the last run may have unfinished requests."""
    manifest = store.manifest
    checkpoints = functools.cache(lambda: store.checkpoints().survey())

    def is_unfinished(key: Key, request: PointRequest) -> bool:
        if (record := store.records.get(key)) and record.answers(request):
            return False
        # If only its record is missing, a point is not abandoned: the run reduces it.
        stored = store.lengths(manifest.point(key), checkpoints())
        is_short = any(stored.get(member, 0) < n for member, n in request.lengths.items())
        return is_short or bool(request.precision)

    *earlier, last = manifest.runs
    decided, aside = set(manifest.requested_by(last)), list(manifest.aside)
    for k, run in reversed(list(enumerate(earlier))):
        asked = manifest.requested_by(run)
        unfinished = (key for key in asked.keys() - decided if is_unfinished(key, asked[key]))
        gone = {rung for key in unfinished for rung in manifest.rungs(manifest.point(key))}
        decided |= asked.keys() - {point.key for point in gone}
        withdrawn, earlier[k] = split(run, [point.along for point in gone])
        aside += withdrawn
    return manifest.with_runs([*earlier, last], aside)


def standing_lengths(
    store: Store, point: Point, stored: Mapping[Member, int], code: str
) -> dict[Member, int] | None:
    """Those of a finished average of which only some blocks have been lengthened since; else None.

    While it is all that is asked for, it stands: to bring the other blocks level would be to go
    on with the run that was given up.
    """
    if not point.company.block or len(set(stored.values())) < 2:
        return None
    for rung in store.manifest.rungs(point):
        record, request = store.records.get(rung.key), store.manifest.requested[rung.key]
        if not (
            record
            and record.answers(request)
            and not record.is_on_the_way(request)
            and record.recipe == Recipe(request.discard, None, code)
            and len({stored.get(block) for block in record.lengths}) > 1
            and has_sound_arrays(store.files, rung, record.arrays)
        ):
            return None
    return record.lengths if record else None


def size_set_aside(store: Store) -> Size:
    """What the points take that have left the results."""
    manifest, whole = store.manifest, store.manifest.whole
    if not manifest.aside:
        return Size()
    shown = {manifest.point(key).identity for key in manifest.requested}
    hidden = [point for point in map(whole.point, whole.requested) if point.identity not in shown]
    sizes = removal.file_sizes(store.under(whole), hidden)
    return Size(other=sum(sizes), files=len(sizes))


def aside_note(before: Manifest, after: Manifest) -> str:
    """What to tell of the requests that have just been set aside; "" if there are none."""
    new = after.aside[len(before.aside) :]
    if not (count := len({frozenset(along.items()) for r in new for along in r.points()})):
        return ""
    return (
        f"Setting aside what an earlier run left unfinished at {count:,} point{'s' * (count > 1)}. "
        "The samples are kept: run that workflow again to go on."
    )
