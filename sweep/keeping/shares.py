"""What each store holds of a point or ladder, and which of it goes into a merged store."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sweep.errors import DamageError, InputError
from sweep.store.arrays import has_sound_arrays
from sweep.store.checkpoints import Checkpoints
from sweep.store.chunks import StoredChain
from sweep.store.copying import check_chain
from sweep.store.identities import ChainName, Point
from sweep.store.records import Record
from sweep.store.requests import Member, Value
from sweep.store.store import Store


@dataclass(frozen=True, eq=False)
class Share:
    """One store's part of a point, with the other rungs of its ladder."""

    store: Store  # under its whole manifest
    checkpoints: Checkpoints
    rungs: tuple[Point, ...]
    lengths: dict[Member, int]  # at which all the rungs have a checkpoint
    reduced: dict[Member, int]  # the samples in its results; empty unless it is finished
    realizations: int
    is_target: bool

    @property
    def freed(self) -> bool:
        return self.rungs[0].freed

    @property
    def cut(self) -> float:
        """The `discard` of its workflow, with "auto" as the largest."""
        discard = self.store.manifest.requested[self.rungs[0].key].discard
        return math.inf if discard is None else discard

    def records(self) -> list[Record]:
        return [record for rung in self.rungs if (record := self.store.records.get(rung.key))]

    def has_sound_arrays(self) -> bool:
        pairs = zip(self.rungs, self.records(), strict=True)
        return all(has_sound_arrays(self.store.files, rung, one.arrays) for rung, one in pairs)


@dataclass(frozen=True)
class Choice:
    """How a point or ladder is merged."""

    along: dict[str, Value]  # of its hottest rung
    chains: dict[Member, Share]  # where each is longest, and undamaged
    finished: Share | None  # whose request and results stand, until they are reduced again
    freed: bool
    cuts_differ: bool  # between the stores that have finished it
    passes_over_series: bool  # a source has all those that the target has dropped


def choices(target: Store | None, sources: Iterable[Store]) -> list[Choice]:
    """For each point or ladder that a source has. The stores' axes may come in any order."""
    shares = defaultdict(list)
    for store in *filter(None, [target]), *sources:
        for share in _shares(store, store is target):
            shares[frozenset(share.rungs[0].along.items())].append(share)
    return [_choose(found) for found in shares.values() if not found[-1].is_target]


def chains_of(store: Store, rungs: Sequence[Point], member: Member) -> list[ChainName]:
    """What is stored of one ladder, the hottest first: a chain for each rung, or one block."""
    return list(dict.fromkeys(store.manifest.chain(rung, member) for rung in rungs))


def _shares(store: Store, is_target: bool) -> Iterator[Share]:
    finished = {store.manifest.point(key).identity for key, _ in store.finished()}
    store = store.under(store.manifest.whole)
    manifest, checkpoints = store.manifest, store.checkpoints().survey()
    for point in map(manifest.point, manifest.requested):
        if (rungs := manifest.rungs(point))[0] != point:
            continue
        lengths = {}
        for member in (name.member for name in store.chains(point)):
            names = chains_of(store, rungs, member)
            each = [{file.samples for file in checkpoints.of(name)} for name in names]
            if common := set.intersection(*each):
                lengths[member] = max(common)
        is_finished = all(rung.identity in finished for rung in rungs)
        record = store.records.get(point.key) if is_finished else None
        reduced, realizations = (record.lengths, record.realizations) if record else ({}, 0)
        yield Share(store, checkpoints, rungs, lengths, reduced, realizations, is_target)


def _choose(shares: Sequence[Share]) -> Choice:
    """Of equals the first is taken, so that nothing is copied that the target has already."""
    point, freed = shares[0].rungs[0], _must_be_freed(shares)
    usable = [share for share in shares if share.freed == freed]
    chains = {member: _sound_copy(usable, member) for member in _longest(usable)}
    finished = _finished(usable)
    if finished and finished.realizations:
        _check_no_loss(finished, usable)
    if finished and not freed and not _covers(_lengths(chains), finished.reduced):
        raise DamageError(f"{finished.store.files.location}: at {point}: a checkpoint is missing")
    cuts = {share.cut for share in usable if share.reduced}
    series = _lengths(_longest([share for share in shares if not share.freed]))
    passes_over = shares[0].is_target and shares[0].freed and _covers(series, shares[0].reduced)
    return Choice(point.along, chains, finished, freed, len(cuts) > 1, passes_over)


def _sound_copy(shares: Sequence[Share], member: Member) -> Share:
    """The first that has a chain undamaged, at its greatest length."""
    longest, damage = max(share.lengths.get(member, 0) for share in shares), []
    for share in (share for share in shares if share.lengths.get(member) == longest):
        try:
            for name in chains_of(share.store, share.rungs, member):
                check_chain(
                    StoredChain(share.checkpoints, share.store.manifest.chunk, name), longest
                )
        except DamageError as error:
            damage.append(f"{share.store.files.location}: {error}")
        else:
            return share
    raise DamageError(f"{damage[0]}; nothing was merged")


def _finished(shares: Sequence[Share]) -> Share | None:
    """The one whose results rest on the most samples; of equals, that with the safer cut."""
    if not (finished := [share for share in shares if share.reduced]):
        return None
    best = max(finished, key=lambda share: (_rank(share), share.cut, share.has_sound_arrays()))
    if not best.has_sound_arrays():
        raise DamageError(
            f"{best.store.files.location}: at {best.rungs[0]}: its array results are damaged; "
            "nothing was merged"
        )
    return best


def _check_no_loss(longest: Share, shares: Sequence[Share]) -> None:
    """Which of a longer average and a larger one is the better, only the user can tell."""
    if (
        largest := max(shares, key=lambda share: share.realizations)
    ).realizations > longest.realizations:
        first, second = (
            f"{share.store.files.location} has {share.realizations:,} realizations of "
            f"{share.records()[0].sweeps:,} sweeps"
            for share in (largest, longest)
        )
        raise InputError(
            f"at {longest.rungs[0]}: {first}, and {second}, but those of one average must be "
            "equally long; drop that point from one store, or run the first as long as the second"
        )


def _must_be_freed(shares: Sequence[Share]) -> bool:
    """Results without series cannot be combined with anything: one side must have it all."""
    if not (freed := [share for share in shares if share.freed]):
        return False
    whole = [share for share in shares if not share.freed]
    series, best = _lengths(_longest(whole)), max(freed, key=_rank)
    if not freed[0].is_target and whole and all(_covers(series, one.reduced) for one in freed):
        return False
    has_it_all = all(_covers(best.reduced, x) for x in (series, *(one.reduced for one in freed)))
    if has_it_all and not any(share.is_target and share.lengths for share in whole):
        return True
    raise InputError(
        f"{best.store.files.location}: its series at {best.rungs[0]} were dropped, so they cannot "
        "be combined with another store's; drop that point from one of them"
    )


def _rank(share: Share) -> tuple[int, int]:
    """The realizations of an average are equally long, so with disorder the longest decide."""
    lengths = share.reduced.values()
    return max(lengths) if share.realizations else sum(lengths), share.realizations


def _longest(shares: Sequence[Share]) -> dict[Member, Share]:
    found: dict[Member, Share] = {}
    for share in shares:
        for member, length in share.lengths.items():
            if member not in found or length > found[member].lengths[member]:
                found[member] = share
    return found


def _lengths(chains: Mapping[Member, Share]) -> dict[Member, int]:
    return {member: share.lengths[member] for member, share in chains.items()}


def _covers(lengths: Mapping[Member, int], others: Mapping[Member, int]) -> bool:
    return all(lengths.get(member, 0) >= length for member, length in others.items())
