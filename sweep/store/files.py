"""Where a store's bytes live: a folder, or a bucket. Every write is atomic.

A run writes through a *gate* that it opens in the store. Once the gate is gone, because the run
ended, or was taken over, or the store was deleted, none of its tasks can write there any more.
"""

import contextlib
import functools
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

from sweep.errors import ExpelledError, InputError

PRIVATE = "_sweep"  # everything that is not Zarr lies under this prefix
GATES = f"{PRIVATE}/tmp"


class Files(Protocol):
    """Keys are paths with "/" between their parts. Failures are `OSError`."""

    @property
    def location(self) -> str:
        """The path or URL."""

    def get(self, key: str) -> bytes | None:
        """The content, or None if there is none."""

    def put(self, key: str, content: bytes, durable: bool = False) -> None:
        """Replace the content in one step. If `durable`, it survives a power cut."""

    def delete(self, key: str) -> None:
        """Remove a key, if it is there."""

    def names(self, prefix: str) -> list[str]:
        """What lies directly under a prefix."""

    def walk(self, prefix: str) -> Iterator[str]:
        """Every key under a prefix."""

    def through(self, gate: str) -> "Files":
        """The same files, for writing. Without the gate, a change raises `ExpelledError`."""

    def open_gate(self, gate: str) -> None:
        """Let a run write."""

    def close_gate(self, gate: str) -> None:
        """Stop a run's writes, and remove what it left half written."""


def files_at(location: str | os.PathLike[str]) -> Files:
    """The files at a path or at an s3://, gs:// or az:// URL."""
    text = os.fspath(location)
    if "://" not in text:
        return Folder(os.path.abspath(os.path.expanduser(text)))
    url = urlsplit(text)
    if url.scheme == "file":
        return Folder(os.path.abspath(unquote(url.path)))
    if url.scheme not in ("s3", "gs", "az"):
        raise InputError(f"store: {url.scheme}:// is not supported; use s3://, gs:// or az://")
    if "@" in text or "?" in text:
        raise InputError("store: give credentials in environment variables, not in the URL")
    return _bucket(text.rstrip("/"))


@dataclass(frozen=True)
class Folder:
    """A folder on a local or shared file system. A gate is the folder of a run's temporary files,
    so the very rename that would do harm is what fails."""

    location: str
    gate: str = "closed"

    def get(self, key: str) -> bytes | None:
        try:
            with open(f"{self.location}/{key}", "rb", buffering=0) as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def put(self, key: str, content: bytes, durable: bool = False) -> None:
        temporary = f"{self._gate_folder(self.gate)}/{secrets.token_hex(8)}"
        try:
            with open(temporary, "wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            self._rename(temporary, f"{self.location}/{key}")
        except BaseException:
            Path(temporary).unlink(missing_ok=True)
            self._confirm()
            raise

    def _rename(self, temporary: str, path: str) -> None:
        try:
            os.replace(temporary, path)
        except FileNotFoundError:
            self._confirm()
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.replace(temporary, path)

    def delete(self, key: str) -> None:
        self._confirm()
        Path(self.location, key).unlink(missing_ok=True)

    def through(self, gate: str) -> "Folder":
        return replace(self, gate=gate)

    def open_gate(self, gate: str) -> None:
        os.makedirs(self._gate_folder(gate), exist_ok=True)

    def close_gate(self, gate: str) -> None:
        # A rename closes it in one step, even while tasks go on making files in it.
        closed = self._gate_folder(secrets.token_hex(8))
        with contextlib.suppress(FileNotFoundError):
            os.rename(self._gate_folder(gate), closed)
        shutil.rmtree(closed, ignore_errors=True)

    def _gate_folder(self, gate: str) -> str:
        return f"{self.location}/{GATES}/{gate}"

    def _confirm(self) -> None:
        if not os.path.isdir(self._gate_folder(self.gate)):
            raise ExpelledError(self.location) from None

    def names(self, prefix: str) -> list[str]:
        try:
            return os.listdir(f"{self.location}/{prefix}")
        except FileNotFoundError:
            return []
        except NotADirectoryError:
            raise InputError(f"store: {self.location} is a file, not a store") from None

    def walk(self, prefix: str) -> Iterator[str]:
        for folder, _, names in os.walk(f"{self.location}/{prefix}"):
            yield from (f"{folder[len(self.location) + 1 :]}/{name}" for name in names)


class Bucket:
    """A prefix in object storage. Credentials come from each process's own environment.

    A gate is an object, which is looked for before each change.
    """

    gate = "closed"

    def __init__(self, location: str) -> None:
        try:
            import obstore.store
        except ImportError:
            raise InputError(
                "store: cloud storage needs the extra: metropolis-sweep[cloud]"
            ) from None
        self.location = location
        with self._errors():
            self._store: Any = obstore.store.from_url(location)

    def __reduce__(self) -> tuple[Any, ...]:
        return files_at, (self.location,)  # credentials never travel

    def get(self, key: str) -> bytes | None:
        with self._errors(), contextlib.suppress(FileNotFoundError):
            return bytes(self._store.get(key).bytes())
        return None

    def put(self, key: str, content: bytes, durable: bool = False) -> None:
        self._confirm()
        self._put(key, content)

    def delete(self, key: str) -> None:
        self._confirm()
        self._delete(key)

    def through(self, gate: str) -> "Bucket":
        gated = object.__new__(Bucket)
        vars(gated).update(vars(self), gate=gate)
        return gated

    def open_gate(self, gate: str) -> None:
        self._put(f"{GATES}/{gate}", b"open")

    def close_gate(self, gate: str) -> None:
        self._delete(f"{GATES}/{gate}")

    def _put(self, key: str, content: bytes) -> None:
        with self._errors():
            self._store.put(key, content, use_multipart=False)

    def _delete(self, key: str) -> None:
        with self._errors(), contextlib.suppress(FileNotFoundError):
            self._store.delete(key)

    def _confirm(self) -> None:
        if self.get(f"{GATES}/{self.gate}") is None:
            raise ExpelledError(self.location)

    def names(self, prefix: str) -> list[str]:
        with self._errors():
            found = self._store.list_with_delimiter(prefix or None)
        keys = [*found["common_prefixes"], *(entry["path"] for entry in found["objects"])]
        return [key.rpartition("/")[2] for key in keys]

    def walk(self, prefix: str) -> Iterator[str]:
        with self._errors():
            for batch in self._store.list(prefix, chunk_size=1000):
                yield from (entry["path"] for entry in batch)

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        """A server's reply can quote credentials, so only the kind of failure is passed on."""
        from obstore.exceptions import BaseError

        try:
            yield
        except BaseError as error:
            text = str(error)
            reason = re.search(r"<Code>(\w+)</Code>|status code: (\d+[\w ]*)", text)
            cause = reason[reason.lastindex or 0] if reason else "no answer"
            raise OSError(
                f"{self.location}: {cause}; check the bucket, endpoint and credentials"
            ) from None


_bucket = functools.lru_cache(maxsize=8)(Bucket)
