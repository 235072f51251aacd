"""``sweep analyze``: from files, as the chains of one run, to an estimate of each series."""

import bz2
import csv
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from numpy.lib.format import read_array

from sweep.cli.columns import read_table
from sweep.cli.dialects import SEPARATORS
from sweep.cli.output import note
from sweep.discard import parse_discard
from sweep.errors import InputError
from sweep.statistics.series import Analysis, analyze
from sweep.statistics.unpacking import Samples, unpack

# How a file can be missing or damaged.
_UNREADABLE = (
    *(OSError, ValueError, EOFError, MemoryError, RuntimeError),
    *(csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
)


def analyze_files(
    files: Sequence[Path],
    columns: Sequence[str],
    separator: str | None,
    decimal: str | None,
    discard: str,
    provisional: bool,
) -> dict[str, Analysis]:
    """Each series that the files hold, by name."""
    parse_discard(discard, "--discard")
    for option, given, known in ("separator", separator, SEPARATORS), ("decimal", decimal, ".,"):
        if given not in (None, *known):
            raise InputError(f"--{option}: expected one of {' '.join(known)}")
    series: dict[str, list[Samples]] = {}
    for path in files:
        try:
            read = _read(path, columns, separator, decimal)
        except _UNREADABLE as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
        if series and set(read) != set(series):
            held, expected = (", ".join(names) or "an array" for names in (read, series))
            raise InputError(f"{path} holds {held}, but {files[0]} holds {expected}")
        for name, chains in read.items():
            series.setdefault(name, []).extend(chains)

    found = {}
    for key, chains in series.items():
        name, lengths = key or files[0].stem, [len(chain) for chain in chains]
        try:
            found[name] = one = analyze(chains, discard, provisional)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if min(lengths) < max(lengths):
            note(f"{name}: the chains have from {min(lengths):,} to {max(lengths):,} samples")
        if one.chains < len(chains):
            note(f"{name}: skipping {len(chains) - one.chains} chain(s), too short for the cut")
    return found


def _read(
    path: Path, columns: Sequence[str], separator: str | None, decimal: str | None
) -> dict[str, list[Samples]]:
    """The chains of each series in a file. An array's one series has no name."""
    decompress = _DECOMPRESSORS.get(path.suffix.lower())
    with decompress(path) if decompress else path.open("rb") as file:
        if (path.stem if decompress else path.name).lower().endswith(".npy"):
            if columns:
                raise InputError("--column: an array is one series, as [chain, sample]")
            return {"": unpack(read_array(file, allow_pickle=False)).samples}
        text = TextIOWrapper(file, "utf-8-sig", errors="replace")
        table = read_table(text, columns, separator, decimal, lambda x: note(f"{path}: {x}"))
        return {name: [values] for name, values in table.items()}


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:  # it stays open until its member is closed
        if len(names := archive.namelist()) != 1:
            raise InputError(f"it must hold one file, not {len(names)}")
        return archive.open(names[0])


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}
