"""Samples that are given twice, which would make an error too small.

Chains are compared by when they rise and fall, since rounding a copy never reverses a move.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_WORD = 64  # steps whose rises make one integer
_SOUGHT, _FEWEST_SOUGHT = 2048, 2 * _WORD  # words from the chains' heads: in all, and from each
_PRIME = 262_139  # far more than the words sought, as a rule
_MOST_PLACES = 8  # at which one word is followed up
_LONGEST_HEAD = 2**14  # samples that are compared
_PHRASE = 8  # successive waits between turns; what is periodic, or nearly so, has few such phrases
_TELLING_PHRASES = 48  # chains do not begin with so many in common by chance, ...
_TELLING_ANYWHERE = 100  # ... nor have these in common at any of 10⁹ offsets


class Repeat(NamedTuple):
    """The first samples of the chain `head` are also those of the chain `other` from `at` on."""

    head: int
    other: int
    at: int


def find_repeat(chains: Sequence[NDArray[Any]]) -> Repeat | None:
    """A place where the beginning of a chain comes again, exactly or rounded."""
    for one in *_alike_heads(chains), *_likeliest_places(chains):
        shared = _shared_phrases(chains[one.head], chains[one.other][one.at :])
        if shared >= (_TELLING_ANYWHERE if one.at else _TELLING_PHRASES):
            return one
    return None


def _alike_heads(chains: Sequence[NDArray[Any]]) -> Iterator[Repeat]:
    """Chains whose first moves are the same, however seldom they move."""
    seen: dict[bytes, int] = {}
    for k, chain in enumerate(chains):
        head = chain[:_LONGEST_HEAD]
        moves = np.flatnonzero(head[1:] != head[:-1])[:_WORD]
        if (first := seen.setdefault(moves.tobytes() + chain[moves].tobytes(), k)) != k:
            yield Repeat(first, k, 0)


def _likeliest_places(chains: Sequence[NDArray[Any]]) -> list[Repeat]:
    """For each chain, the place at which most words of its head come again, if any does.

    The chains are cut into words end to end, and each head into words that begin at every step.
    """
    sought = max(_SOUGHT // len(chains), _FEWEST_SOUGHT)
    heads, cut = np.zeros((len(chains), sought + _WORD - 1), bool), []
    for head, chain in zip(heads, chains, strict=True):
        rises = chain[1:] > chain[:-1]
        head[: len(rises)] = rises[: len(head)]
        cut.append(np.packbits(rises[: len(rises) // _WORD * _WORD]).view(np.uint64))
    words, edges = np.concatenate(cut), np.cumsum([0, *map(len, cut)])
    probes = np.packbits(sliding_window_view(heads, _WORD, axis=1).ravel()).view(np.uint64)

    probe, word, places_of_word = _matches(probes, words)
    owner, other = probe // sought, edges.searchsorted(word, "right") - 1
    at = _WORD * (word - edges[other]) - probe % sought
    elsewhere = (at > 0) | ((at == 0) & (owner < other))

    shape = len(chains), len(chains), max(map(len, chains))
    votes = np.ravel_multi_index([x[elsewhere] for x in (owner, other, at)], shape)
    places, place = np.unique(votes, return_inverse=True)
    score = np.bincount(place, 1 / places_of_word[elsewhere])  # a common word says little
    ranked = np.transpose(np.unravel_index(places[np.argsort(-score, kind="stable")], shape))
    return [Repeat(*x) for x in ranked[np.unique(ranked[:, 0], return_index=True)[1]].tolist()]


def _matches(probes: NDArray[np.uint64], words: NDArray[np.uint64]) -> tuple[NDArray[np.intp], ...]:
    """The indices of equal probes and words, and for each pair how many words are equal to it."""
    # A table of remainders rules out most of both, in far less time than sorting them takes.
    of_probes, of_words = ((x % _PRIME).astype(np.intp) for x in (probes, words))
    order = np.flatnonzero(np.isin(of_words, of_probes, kind="table"))
    asked = np.flatnonzero(np.isin(of_probes, of_words[order], kind="table"))
    order = order[words[order].argsort(kind="stable")]
    first, end = (words[order].searchsorted(probes[asked], side) for side in ("left", "right"))
    found, nth = np.nonzero(np.arange(_MOST_PLACES) < (end - first)[:, None])
    return asked[found], order[first[found] + nth], (end - first)[found]


def _shared_phrases(a: NDArray[Any], b: NDArray[Any]) -> int:
    """How many different phrases two series share before they first move in opposite ways."""
    length = min(len(a), len(b), _LONGEST_HEAD)
    ways = np.sign(np.diff([a[:length], b[:length]]))
    agreement = np.r_[ways[0] * ways[1], -1]
    moves = np.flatnonzero(agreement[: agreement.argmin()])
    waits = np.diff(moves[np.flatnonzero(np.diff(ways[0, moves]))]).tolist()
    return len({tuple(waits[k : k + _PHRASE]) for k in range(len(waits) - _PHRASE + 1)})
