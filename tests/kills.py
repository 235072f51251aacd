"""Every state in which a kill could leave a store."""

import shutil
from unittest import mock

from sweep.store import groups
from sweep.store.files import Folder


def killed_at_each_write(change, store):
    """Copies of a store from after each write or deletion that `change(store)` makes.

    The Zarr groups are left out while the copies are in use: they are derived, and slow to write.
    """
    copies, private = [], shutil.ignore_patterns("tmp", "claims", "results", "diagnostics")

    def then_copy(method):
        def copying(self, key, *arguments, **options):
            method(self, key, *arguments, **options)
            if "claims" not in key:
                copies.append(shutil.copytree(store, f"killed{len(copies)}.zarr", ignore=private))

        return copying

    with mock.patch.object(groups, "write_all"):
        with mock.patch.multiple(
            Folder, put=then_copy(Folder.put), delete=then_copy(Folder.delete)
        ):
            change(store)
        assert len(copies) > 5
        yield from copies
