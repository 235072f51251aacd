"""The client's writes to a store that it has claimed: the manifest, the records and the groups."""

import time
from dataclasses import replace

from sweep.store.claim import Claim
from sweep.store.manifest import Key
from sweep.store.records import Record, write_records
from sweep.store.store import Store


class Publisher:
    """Writes new results soon, but spends only a small part of its time on that."""

    def __init__(self, store: Store, claim: Claim) -> None:
        self.store, self._claim = store, claim
        self._unsaved = self._unshown = False
        self._next_save = self._next_show = 0.0

    def describe(self) -> None:
        """Write the manifest."""
        self._claim.confirm()
        self.store.manifest.write(self.store.files)
        self._unshown = True

    def reach(self, samples: int) -> None:
        """Make room along the sample axis, before any chain needs it."""
        if samples > self.store.manifest.samples:
            self.store.manifest = replace(self.store.manifest, samples=samples)
            self.describe()

    def add(self, point: Key, record: Record) -> None:
        self.store.records[point] = record
        self._unsaved = self._unshown = True

    def now_and_then(self) -> None:
        if self._unsaved and (began := time.monotonic()) > self._next_save:
            self.save()
            self._next_save = began + max(1.0, 30 * (time.monotonic() - began))
        if self._unshown and (began := time.monotonic()) > self._next_show:
            self.show()
            self._next_show = began + max(30.0, 100 * (time.monotonic() - began))

    def save(self) -> None:
        """Write the records."""
        if self._unsaved:
            self._claim.confirm()
            write_records(self.store.files, self.store.records)
            self._unsaved = False

    def show(self) -> None:
        """Write the groups that plain xarray opens."""
        from sweep.store import groups  # zarr is slow to import, and the workers need not wait

        self._claim.confirm()
        groups.write_series_metadata(self.store.files, self.store.manifest)
        groups.write_results(self.store)
        self._unshown = False
