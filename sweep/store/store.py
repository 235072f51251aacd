"""An open store."""

import os
from dataclasses import dataclass

from sweep.errors import InputError
from sweep.store.checkpoints import StoredChain
from sweep.store.files import Files, files_at
from sweep.store.manifest import Key, Manifest, Point, read_manifest
from sweep.store.records import Record, read_records


@dataclass
class Store:
    """A store's files, with its manifest and records as they were last read."""

    files: Files
    manifest: Manifest
    records: dict[Key, Record]

    @classmethod
    def open(cls, location: str | os.PathLike[str], with_records: bool = True) -> "Store":
        files = files_at(location)
        # Records first: a running study may add points, but only to a manifest written before them.
        records = read_records(files) if with_records else {}
        if (manifest := read_manifest(files)) is None:
            raise InputError(f"there is no store at {files.location}")
        return cls(files, manifest, records)

    def status(self, key: Key) -> str:
        """A point's status."""
        if (ask := self.manifest.asks.get(key)) is None:
            return "not_requested"
        record = self.records.get(key)
        return record.status if record and record.answers(ask) else "incomplete"

    def chain(self, point: Point, key: Key) -> StoredChain:
        return StoredChain(self.files, self.manifest.chunk, self.manifest.chain(point, key))

    def known_length(self, point: Key, chain: Key) -> int:
        """The samples that a chain had when its point was last reduced."""
        return self.records[point].lengths.get(chain, 0) if point in self.records else 0
