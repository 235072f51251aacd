"""A store's files on a local or shared file system."""

import contextlib
import errno
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sweep.errors import ExpelledError, InputError, UnwritableError
from sweep.retrying import patiently
from sweep.store.layout import GATES

_UNFINISHED = ".writing-"  # followed by the name of its writer
_HIDDEN = _UNFINISHED, ".nfs"  # NFS keeps a replaced file under such a name while it is open
_PROCESS = secrets.token_hex(8)


@dataclass(frozen=True)
class Folder:
    """A file is written beside its place and then renamed. On Lustre, a rename from another
    folder would take a lock on the whole file system.

    A gate is a folder, in which each writer notes where its unfinished file is. Closing the gate
    deletes those files. So even if a writer sleeps through that, its rename fails.
    """

    location: str
    gate: str = "closed"

    def get(self, key: str) -> bytes | None:
        return patiently(self.location, lambda: _read(f"{self.location}/{key}"))

    def put(self, key: str, content: bytes, durable: bool = False) -> None:
        self._change(lambda: self._put(key, content, durable))

    def delete(self, key: str) -> None:
        def attempt() -> None:
            self.confirm()
            Path(self.location, key).unlink(missing_ok=True)

        self._change(attempt)

    def names(self, prefix: str) -> list[str]:
        try:
            return list(self._entries(prefix))
        except NotADirectoryError:
            raise InputError(f"store: {self.location} is a file, not a store") from None

    def walk(self, prefix: str) -> Iterator[str]:
        with contextlib.suppress(NotADirectoryError):
            for name, is_folder in self._entries(prefix).items():
                key = f"{prefix}/{name}" if prefix else name
                yield from self.walk(key) if is_folder else [key]

    def sizes(self, prefix: str, counts: Callable[[str], bool]) -> list[int]:
        keys = filter(counts, self.walk(prefix))
        return [patiently(self.location, partial(_size, f"{self.location}/{key}")) for key in keys]

    def through(self, gate: str) -> "Folder":
        return replace(self, gate=gate)

    def confirm(self) -> None:
        try:
            patiently(self.location, lambda: os.stat(self._gate_folder(self.gate)))
        except (FileNotFoundError, NotADirectoryError):
            raise ExpelledError(self.location) from None

    def open_gate(self, gate: str) -> None:
        self._change(lambda: os.makedirs(self._gate_folder(gate), exist_ok=True))

    def close_gate(self, gate: str) -> None:
        closed = secrets.token_hex(8)
        self._change(lambda: self._close_gate(gate, closed))

    def _change(self, action: Callable[[], None]) -> None:
        try:
            patiently(self.location, action)
        except OSError as error:
            raise UnwritableError(error.errno, error.strerror, self.location) from None

    def _put(self, key: str, content: bytes, durable: bool) -> None:
        writer, folder = f"{_PROCESS}-{os.getpid()}-{threading.get_ident()}", key.rpartition("/")[0]
        unfinished = self._unfinished(folder, writer)
        try:
            self._note(writer, folder)
            try:
                _write(unfinished, content, durable)
            except FileNotFoundError:
                self.confirm()
                os.makedirs(f"{self.location}/{folder}", exist_ok=True)
                _write(unfinished, content, durable)
            self.confirm()  # whoever closes the gate from now on finds the file
            os.replace(unfinished, f"{self.location}/{key}")
        except BaseException as error:
            with contextlib.suppress(OSError):
                os.unlink(unfinished)
            if isinstance(error, FileNotFoundError):
                self.confirm()
                # NFS says this when it sends a rename again that has already succeeded.
                raise OSError(errno.EAGAIN, error.strerror) from None
            raise

    def _note(self, writer: str, folder: str) -> None:
        """Only a note's first line counts. Truncating it would make ext4 wait for the disk."""
        note = os.open(f"{self._gate_folder(self.gate)}/{writer}", os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            os.write(note, f"{folder}\n".encode())
        finally:
            os.close(note)

    def _close_gate(self, gate: str, closed: str) -> None:
        # A rename closes it in one step, even while tasks go on making notes in it.
        with contextlib.suppress(FileNotFoundError):
            os.rename(self._gate_folder(gate), self._gate_folder(closed))
        for note in self.walk(f"{GATES}/{closed}"):
            # A power cut can leave anything in a note.
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValueError):
                folder, *_ = (self.get(note) or b"").decode().splitlines()
                os.unlink(self._unfinished(folder, os.path.basename(note)))
        shutil.rmtree(self._gate_folder(closed), ignore_errors=True)

    def _entries(self, prefix: str) -> dict[str, bool]:
        """The names under a prefix, each with whether it is a folder."""

        def scan() -> dict[str, bool]:
            with contextlib.suppress(FileNotFoundError), os.scandir(path) as found:
                return {x.name: x.is_dir() for x in found if not x.name.startswith(_HIDDEN)}
            return {}

        path = f"{self.location}/{prefix}"
        return patiently(self.location, scan)

    def _gate_folder(self, gate: str) -> str:
        return f"{self.location}/{GATES}/{gate}"

    def _unfinished(self, folder: str, writer: str) -> str:
        return os.path.join(self.location, folder, _UNFINISHED + writer)


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _size(path: str) -> int:
    with contextlib.suppress(FileNotFoundError):
        return os.path.getsize(path)
    return 0


def _write(path: str, content: bytes, durable: bool) -> None:
    with open(path, "wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
