"""An open store."""

import itertools
import os
from collections.abc import Iterator

import numpy as np

from sweep.errors import InputError
from sweep.store import formats
from sweep.store.checkpoints import Checkpoint, Checkpoints
from sweep.store.chunks import StoredChain
from sweep.store.files import Files, files_at
from sweep.store.identities import ChainName, Key, Point
from sweep.store.manifest import Manifest
from sweep.store.records import Record
from sweep.store.requests import Member


class Store:
    """A store's files, with its manifest as it was last read. `forgiving` is as for `Records`."""

    def __init__(self, files: Files, found: formats.Found, forgiving: bool = False) -> None:
        self.files, self.format, self.manifest = files, found.format, found.manifest
        self.records = formats.records(files, found, forgiving)

    @classmethod
    def open(cls, location: str | os.PathLike[str], forgiving: bool = False) -> "Store":
        files = files_at(location)
        if (found := formats.read_manifest(files)) is None:
            raise InputError(f"there is no store at {files.location}")
        return cls(files, found, forgiving)

    def under(self, manifest: Manifest) -> "Store":
        """The same files, as another manifest describes them."""
        return Store(self.files, formats.Found(self.format, manifest), forgiving=True)

    def status(self, key: Key) -> str:
        """A point's status."""
        if (request := self.manifest.requested.get(key)) is None:
            return "not_requested"
        record = self.records.get(key)
        return record.status if record and record.answers(request) else "incomplete"

    def finished(self) -> Iterator[tuple[Key, Record]]:
        """The records that answer what was asked."""
        requested = self.manifest.requested
        return ((key, r) for key, r in self.records.items() if r.answers(requested[key]))

    def checkpoints(self) -> Checkpoints:
        """A fresh view of the checkpoint files."""
        return formats.checkpoints(self.files, self.format)

    def chain(self, name: ChainName) -> StoredChain:
        return StoredChain(self.checkpoints(), self.manifest.chunk, name)

    def chains(self, point: Point) -> list[ChainName]:
        """The chains that any run has asked of a point, or added for its precision."""
        request = self.manifest.requested.get(point.key)
        members = request.lengths if request else {}
        if self.manifest.blocks and (record := self.records.get(point.key)):
            members = members | record.lengths
        return [self.manifest.chain(point, member) for member in members]

    def require_series(self, what: str) -> None:
        """Refuse to give something that only a study without disorder keeps."""
        if self.manifest.blocks:
            raise InputError(f"a study with disorder keeps no {what}; see open_realizations")

    def known_length(self, name: ChainName) -> int:
        """The samples that a chain had when its point was last reduced."""
        record = self.records.get(name.point.key)
        return record.lengths.get(name.member, 0) if record else 0

    def latest(self, name: ChainName) -> Checkpoint | None:
        """A chain's last checkpoint, which must be as long as the chain is known to be."""
        return self.chain(name).latest(self.known_length(name))

    def lengths(self, point: Point, checkpoints: Checkpoints) -> dict[Member, int]:
        """The samples of each of a point's chains that has any, or is known to have had."""
        record = self.records.get(point.key)
        known = record.lengths if record else {}
        return {
            name.member: length
            for name in self.chains(point)
            if (length := max(checkpoints.length(name), known.get(name.member, 0)))
        }

    def remove_stray_chunks(self) -> None:
        """Delete what lies past the ends of the chains, where plain Zarr would take it for theirs.

        Such chunks are left by copying another version of the store over this one.
        """
        checkpoints, manifest = self.checkpoints().survey(), self.manifest
        if manifest.blocks:
            return
        lengths = {
            (name := manifest.chain(manifest.point(key), member)).index: checkpoints.length(name)
            for key in np.ndindex(manifest.shape)
            for member in itertools.product(manifest.seeds, manifest.starts)
        }
        for series in manifest.series:
            for key in list(self.files.walk(f"series/{series}")):
                index, _, k = key.rpartition("/c.")[2].rpartition(".")
                if index in lengths and k.isdecimal() and int(k) * manifest.chunk >= lengths[index]:
                    self.files.delete(key)
