"""Where a store's bytes live: a folder, or a bucket. Every write is atomic.

A run writes through a *gate* that it opens in the store. Once the gate is gone, because the run
ended, or was taken over, or the store was deleted, none of its tasks can write there any more.
"""

import os
from collections.abc import Callable, Iterator
from typing import Protocol
from urllib.parse import unquote, urlsplit

from sweep.errors import InputError
from sweep.store.buckets import Bucket
from sweep.store.folders import Folder
from sweep.store.layout import PRIVATE as PRIVATE


class Files(Protocol):
    """Keys are paths with "/" between their parts.

    A fault that may pass is waited out, and raises `UnavailableError` if it lasts. Any other is an
    `OSError`: for a change, an `UnwritableError`.
    """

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

    def sizes(self, prefix: str, counts: Callable[[str], bool]) -> list[int]:
        """The bytes of each key under a prefix that `counts` is true for."""

    def through(self, gate: str) -> "Files":
        """The same files, for writing. Without the gate, a change raises `ExpelledError`."""

    def confirm(self) -> None:
        """Raise `ExpelledError` unless the gate is open."""

    def open_gate(self, gate: str) -> None:
        """Let a run write."""

    def close_gate(self, gate: str) -> None:
        """Stop a run's writes, and remove what it left half written."""


def files_at(location: str | os.PathLike[str]) -> Files:
    """The files at a path or at an s3://, gs:// or az:// URL."""
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"store: expected a path or URL, not a {type(location).__name__}")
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
    return Bucket(text.rstrip("/"))
