"""Checkpoint files: each holds a bundle of chains at one length, and is named after both.

They are found by identity, never by position in the grid. The chains of four successive seeds of a
point share a folder, so that one short listing finds a chain in whichever bundles it has ridden.
"""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.errors import DamageError
from sweep.store import encoding
from sweep.store.files import PRIVATE, Files
from sweep.store.identities import ChainName

_SEEDS_PER_FOLDER = 4  # with two starts, a full bundle
_CHAINS_PER_FILE = 8  # its name lists them all
_KEPT = 2  # checkpoints of each chain: the one before stays, in case the newest is lost


@dataclass(frozen=True)
class Checkpoint:
    """A chain after so many samples. The dicts are by series."""

    identity: str
    samples: int
    state: Mapping[str, Any]
    dtypes: dict[str, str]
    checksums: dict[str, NDArray[np.uint32]]  # of the full chunks
    unfinished: dict[str, bytes]  # the chunk after those
    bins: Mapping[str, Any] | None = None  # of its array-valued observables
    windows: Mapping[str, Any] | None = None  # of a block's sums, or of a ladder's flow

    @property
    def configuration(self) -> NDArray[Any]:
        return np.asarray(self.state["arrays"][0])


class CheckpointFile(NamedTuple):
    samples: int
    key: str


class Checkpoints:
    """A store's checkpoint files. A folder is listed once, until it is `refresh`ed."""

    PREFIX = f"{PRIVATE}/checkpoints"

    def __init__(self, files: Files, durable: bool = False) -> None:
        self.files, self._durable = files, durable
        self._listed: dict[str, list[str]] = {}
        self._surveyed = False
        self._last: tuple[str, dict[str, bytes]] = "", {}  # a file serves its chains in turn

    def survey(self) -> "Checkpoints":
        """List all folders at once."""
        self._surveyed = True
        for key in self.files.walk(self.PREFIX):
            folder, _, name = key.rpartition("/")
            self._listed.setdefault(folder, []).append(name)
        return self

    def identities(self) -> set[str]:
        """The points that the survey found."""
        return {folder.rpartition("/")[2].partition(".")[0] for folder in self._listed}

    def of(self, chain: ChainName) -> list[CheckpointFile]:
        """The files that hold a chain, the longest first."""
        folder = self._folder(chain)
        if folder not in self._listed and not self._surveyed:
            self._listed[folder] = self.files.names(folder)
        found = (
            CheckpointFile(samples, f"{folder}/{name}")
            for name in self._listed.get(folder, ())
            if (samples := self._samples(chain, name))
        )
        return sorted(found, reverse=True)

    def length(self, chain: ChainName) -> int:
        """The samples that a chain has."""
        return found[0].samples if (found := self.of(chain)) else 0

    def refresh(self, chain: ChainName) -> None:
        self._listed[self._folder(chain)] = self.files.names(self._folder(chain))

    def read(self, chain: ChainName, file: CheckpointFile) -> Checkpoint:
        try:
            found = self._read(chain, file.key)
            if (found.identity, found.samples) != (chain.identity, file.samples):
                raise DamageError("it belongs elsewhere")
        except DamageError as error:
            raise DamageError(f"chain {chain}: checkpoint {file.key}: {error}") from None
        return found

    def write(self, chains: Mapping[ChainName, Checkpoint]) -> list[str]:
        """Store chains in files by folder and length, and return the keys of those."""
        alike = defaultdict(list)
        for chain, checkpoint in chains.items():
            alike[self._folder(chain), checkpoint.samples].append(chain)
        keys = []
        for (folder, samples), names in alike.items():
            for first in range(0, len(names), _CHAINS_PER_FILE):
                share = names[first : first + _CHAINS_PER_FILE]
                entries = {chain.tag: encoding.pack(vars(chains[chain])) for chain in share}
                keys.append(self._put(folder, samples, entries))
        return keys

    def drop(self, chain: ChainName, file: CheckpointFile) -> None:
        """Take a chain out of a file. The sound others stay, for they may count as checked."""
        with contextlib.suppress(DamageError):
            if others := {
                tag: entry
                for tag, entry in self._entries(file.key).items()
                if tag != chain.tag and tag in file.key and encoding.is_intact(entry)
            }:
                self._put(self._folder(chain), file.samples, others)
        self.delete(file)

    def delete(self, file: CheckpointFile) -> None:
        self.files.delete(file.key)
        folder, _, name = file.key.rpartition("/")
        self._listed[folder] = [other for other in self._listed[folder] if other != name]

    def prune(self, chains: Sequence[ChainName], below: int) -> None:
        """Delete the files of these chains, under a length, that no chain in them still needs."""
        for file in sorted({f for chain in chains for f in self.of(chain) if f.samples < below}):
            folder, _, name = file.key.rpartition("/")
            longer = [other for other in self._listed[folder] if _length(other) > file.samples]
            tags = name.partition("-")[2].split(".")
            if all(sum(tag in other for other in longer) >= _KEPT for tag in tags):
                self.delete(file)

    def _folder(self, chain: ChainName) -> str:
        return f"{self.PREFIX}/{chain.point.identity}.{chain.seed // _SEEDS_PER_FOLDER}"

    def _samples(self, chain: ChainName, name: str) -> int:
        """The length of the chain in the file of this name; 0 if it is not there."""
        return _length(name) if chain.tag in name else 0

    def _put(self, folder: str, samples: int, entries: Mapping[str, bytes]) -> str:
        name = f"{samples}-{'.'.join(sorted(entries))}"
        self.files.put(f"{folder}/{name}", encoding.dumps(entries), self._durable)
        self._listed[folder] = list({*self._listed.get(folder, ()), name})
        return f"{folder}/{name}"

    def _read(self, chain: ChainName, key: str) -> Checkpoint:
        return Checkpoint(**encoding.unpack(self._entries(key).get(chain.tag)))

    def _entries(self, key: str) -> dict[str, bytes]:
        """A file's packed checkpoints, by tag."""
        if self._last[0] != key:
            if (content := self.files.get(key)) is None:
                raise DamageError("it is missing")
            found = encoding.loads(content)
            pairs = found.items() if isinstance(found, dict) else ()
            self._last = key, {k: x for k, x in pairs if (type(k), type(x)) == (str, bytes)}
        return self._last[1]


def _length(name: str) -> int:
    samples = name.partition("-")[0]
    return int(samples) if samples.isdecimal() else 0
