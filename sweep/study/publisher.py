"""The client's writes to a store that it has claimed: the manifest, the records and the groups."""

import time
from dataclasses import replace

from sweep.store import formats
from sweep.store.arrays import prune_arrays
from sweep.store.files import Files
from sweep.store.identities import Key
from sweep.store.manifest import Manifest
from sweep.store.records import Record
from sweep.store.store import Store


class _Schedule:
    """When to repeat a chore: at most every `seconds`, and for at most a `share` of the time."""

    def __init__(self, seconds: float, share: float, delay: float = 0.0) -> None:
        self._seconds, self._share, self._next = seconds, share, time.monotonic() + delay
        self.needed = False

    def is_due(self) -> bool:
        return self.needed and time.monotonic() > self._next

    def note_done(self, began: float) -> None:
        self.needed = False
        self._next = began + max(self._seconds, (time.monotonic() - began) / self._share)


class Publisher:
    """Writes new results soon, but spends only a small part of its time on that.

    It begins by upgrading the store as it was `before`, and giving it the new `manifest`.
    """

    def __init__(self, files: Files, before: formats.Found | None, manifest: Manifest) -> None:
        if before:
            formats.upgrade(files, before)
        self.store = Store(files, formats.Found(formats.FORMAT, manifest), forgiving=True)
        self._saving = _Schedule(1.0, 0.03)
        self._showing = _Schedule(30.0, 0.01, delay=1.0)  # so a short run shows only at its end
        self._arrays: dict[Key, int] = {}  # of the records that are not saved yet
        self.describe(manifest)

    def describe(self, manifest: Manifest) -> None:
        """Write a new manifest."""
        self.store.manifest = manifest.following()
        formats.write_manifest(self.store.files, self.store.manifest)
        self._showing.needed = True

    def reach(self, samples: int) -> None:
        """Make room along the sample axis, before any chain needs it."""
        if samples > self.store.manifest.samples and not self.store.manifest.blocks:
            self.describe(replace(self.store.manifest, samples=samples))

    def add(self, key: Key, record: Record) -> None:
        self.store.records.put(key, record)
        self._saving.needed = self._showing.needed = True
        if record.arrays is not None:
            self._arrays[key] = record.arrays

    def now_and_then(self) -> None:
        if self._saving.is_due():
            self.save()
        if self._showing.is_due():
            self.show()

    def save(self) -> None:
        """Write the records."""
        began = time.monotonic()
        self.store.records.save(self.store.files)
        while self._arrays:
            key, checksum = self._arrays.popitem()
            prune_arrays(self.store.files, self.store.manifest.point(key), checksum)
        self._saving.note_done(began)

    def show(self) -> None:
        """Write the groups that plain xarray opens."""
        from sweep.store import groups  # zarr is slow to import, and the workers need not wait

        began = time.monotonic()
        groups.write_all(self.store)
        self._showing.note_done(began)
