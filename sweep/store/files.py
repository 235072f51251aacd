"""Where a store's bytes live: a folder, or a bucket. Every write is atomic."""

import contextlib
import functools
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

from sweep.errors import InputError

PRIVATE = "_sweep"  # everything that is not Zarr lies under this prefix
TEMPORARY = f"{PRIVATE}/tmp"


class Files(Protocol):
    """Keys are paths with "/" between their parts. Failures are `OSError`."""

    location: str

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


class Folder:
    """A folder on a local or shared file system."""

    def __init__(self, location: str) -> None:
        self.location = location

    def get(self, key: str) -> bytes | None:
        try:
            with open(f"{self.location}/{key}", "rb", buffering=0) as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def put(self, key: str, content: bytes, durable: bool = False) -> None:
        try:
            self._put(key, content, durable)
        except FileNotFoundError:
            for folder in (TEMPORARY, os.path.dirname(key)):
                os.makedirs(f"{self.location}/{folder}", exist_ok=True)
            self._put(key, content, durable)

    def _put(self, key: str, content: bytes, durable: bool) -> None:
        temporary = f"{TEMPORARY}/{secrets.token_hex(8)}"
        os.stat(os.path.dirname(f"{self.location}/{key}"))
        try:
            with open(f"{self.location}/{temporary}", "wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(f"{self.location}/{temporary}", f"{self.location}/{key}")
        except BaseException:
            self.delete(temporary)
            raise

    def delete(self, key: str) -> None:
        Path(self.location, key).unlink(missing_ok=True)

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
    """A prefix in object storage. Credentials come from each process's own environment."""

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

    def get(self, key: str) -> bytes | None:
        with self._errors(), contextlib.suppress(FileNotFoundError):
            return bytes(self._store.get(key).bytes())
        return None

    def put(self, key: str, content: bytes, durable: bool = False) -> None:
        with self._errors():
            self._store.put(key, content, use_multipart=False)

    def delete(self, key: str) -> None:
        with self._errors(), contextlib.suppress(FileNotFoundError):
            self._store.delete(key)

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
