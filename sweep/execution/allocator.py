"""Letting a worker use freed memory again.

Dask's nanny tells glibc to hand freed memory back to the system as soon as there are 64 kB of it.
Each block of samples then lands on fresh pages, and storing and reducing take four times as long.
"""

import ctypes
import functools
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_KEPT_BYTES = 2**25  # a few chunks


@functools.cache
def keep_freed_memory() -> None:
    """Undo that setting, in a process that has it."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        for setting in _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD:
            ctypes.CDLL(None).mallopt(setting, _KEPT_BYTES)
