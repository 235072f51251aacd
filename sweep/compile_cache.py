"""numba's disk cache, made safe to lose: whatever is wrong with it only costs a compilation."""

import contextlib
import hashlib
import pickle
from typing import Any

from numba.core import caching, serialize


def cache_on_disk(compiled: Any) -> None:
    """Like ``compiled.enable_caching()``, which has no way to choose the cache's class."""
    with contextlib.suppress(RuntimeError, OSError):  # no folder is writable
        compiled._cache = _Cache(compiled.py_func)


class _CheckedCode(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code could run and give wrong numbers, so it is stored with a checksum."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(content).digest(), content

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, content = stored
        if hashlib.sha256(content).digest() != checksum:
            return None
        return super().rebuild(context, pickle.loads(content))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with contextlib.suppress(OSError):
                self.flush()  # a sound index, for the new code to be saved under
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # a full quota, or an index that is still damaged
            super().save_overload(signature, compiled)
