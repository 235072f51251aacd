"""What a store has of each point, before a run adds to it."""

from itertools import islice
from typing import NamedTuple

from sweep.models.bundle import WIDTH
from sweep.store import formats
from sweep.store.identities import Key
from sweep.store.requests import Member
from sweep.store.store import Store
from sweep.study.abandoned import standing_lengths


class Holding(NamedTuple):
    """One point. Its first few chains stand for the others."""

    lengths: dict[Member, int]  # of the chains that have any samples
    checkpoints: float = 1  # of each chain
    per_file: float = 1  # chains in a checkpoint's file
    stands: bool = False  # whether its record stays, with the `standing_lengths`


NOTHING = Holding({})


def holdings(store: Store, code: str) -> tuple[dict[Key, Holding], bool]:
    """Those of all points, and whether the store also has checkpoints of unknown points."""
    checkpoints, held = store.checkpoints().survey(), {}
    strangers = checkpoints.identities() if store.format == formats.FORMAT else set()
    for point in map(store.manifest.point, store.manifest.requested):
        lengths = store.lengths(point, checkpoints)
        first = [store.manifest.chain(point, member) for member in islice(lengths, WIDTH)]
        files = [file for name in first for file in checkpoints.of(name)]
        shares = (len(files) / len(first), len(files) / len(set(files))) if files else ()
        held[point.key] = Holding(lengths, *shares)
        if standing := standing_lengths(store, point, lengths, code):
            held[point.key] = held[point.key]._replace(lengths=standing, stands=True)
        strangers.discard(point.identity)
    return held, bool(strangers)
