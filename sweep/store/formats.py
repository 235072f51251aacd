"""The seam between versions: the one module that knows what each format looks like on disk.

An older store is read where it lies, so that it opens on a read-only disk. The first command that
writes to it upgrades it.
"""

import contextlib
import json
import re
from dataclasses import fields, replace
from typing import Any, NamedTuple

from sweep.errors import DamageError, InputError
from sweep.store import encoding
from sweep.store.checkpoints import Checkpoint, Checkpoints
from sweep.store.files import PRIVATE, Files
from sweep.store.identities import ChainName, Key, digest
from sweep.store.manifest import Manifest, update_of
from sweep.store.records import Records
from sweep.store.requests import Request

FORMAT = 2
_ROOT = "zarr.json"  # other programs rewrite this one, ...
_COPY = f"{PRIVATE}/manifest"  # ... so there is a second
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")  # that file browsers leave


class Found(NamedTuple):
    format: int
    manifest: Manifest


def read_manifest(files: Files) -> Found | None:
    """The newer sound copy of the manifest; None where there is nothing yet."""
    names = {name for name in files.names("") if not _LITTER.fullmatch(name)}
    ours, root = _parse(files, files.get(_COPY)), _parse(files, files.get(_ROOT))
    if ours and root and root.manifest.study == ours.manifest.study:
        return max(ours, root, key=lambda found: found.manifest.generation)
    if ours or root or names <= {PRIVATE}:
        return ours or root
    if PRIVATE not in names:
        raise InputError(f"store: {files.location} exists and is not a sweep store")
    if files.get(_Records1.NAME):
        from sweep.store import salvage  # it takes zarr, which is slow to import

        with contextlib.suppress(DamageError, ValueError, LookupError, FileNotFoundError):
            return Found(1, _manifest_1(salvage.manifest_1(files)))
    raise DamageError(
        f"{files.location}: neither {_ROOT} nor {_COPY} holds its manifest; restore one from a copy"
    )


def write_manifest(files: Files, manifest: Manifest) -> None:
    """Write both copies. Attributes that a user has given the root group stay."""
    content = {field.name: getattr(manifest, field.name) for field in fields(manifest)}
    content["runs"] = [[vars(request) for request in run] for run in manifest.runs]
    content["aside"] = [vars(request) for request in manifest.aside]
    attributes = {"sweep": {"format": FORMAT, "checksum": digest(content), **content}}
    for key, others in (_COPY, {}), (_ROOT, _attributes(files.get(_ROOT))):
        group = {"zarr_format": 3, "node_type": "group", "attributes": others | attributes}
        files.put(key, json.dumps(group).encode(), durable=True)


def checkpoints(files: Files, format: int) -> Checkpoints:
    return Checkpoints(files) if format == FORMAT else _Checkpoints1(files)


def records(files: Files, found: Found, forgiving: bool) -> Records:
    kind = Records if found.format == FORMAT else _Records1
    return kind(files, found.manifest, forgiving)


def upgrade(files: Files, found: Found) -> None:
    """Bring a store to the present format. It stays the old one until its manifest is written."""
    if found.format == FORMAT:
        return
    manifest, old = found.manifest, _Checkpoints1(files).survey()
    new = Checkpoints(files, durable=True)  # chains of an older sampler cannot be made again
    upgraded = Records(files, manifest, forgiving=True)
    for key, request in manifest.requested.items():
        point = manifest.point(key)
        for chain in (manifest.chain(point, member) for member in request.lengths):
            for file in old.of(chain):
                with contextlib.suppress(DamageError):  # the next run recomputes it
                    new.write({chain: old.read(chain, file)})
    for key, record in _Records1(files, manifest, forgiving=True).items():
        upgraded.put(key, record)
    upgraded.save(files)
    write_manifest(files, replace(manifest, generation=1))
    for name in [*files.walk(_Checkpoints1.PREFIX), _Records1.NAME]:
        files.delete(name)


def _attributes(text: bytes | None) -> dict[str, Any]:
    try:
        return dict(json.loads(text or "")["attributes"])
    except (ValueError, KeyError, TypeError):
        return {}


def _parse(files: Files, text: bytes | None) -> Found | None:
    if not isinstance(content := _attributes(text).get("sweep"), dict):
        return None
    format, checksum = content.pop("format", None), content.pop("checksum", None)
    if isinstance(format, int) and format > FORMAT:
        raise InputError(f"store: {files.location} has format {format}; upgrade sweep to open it")
    if checksum != digest(content) or format != (FORMAT if "study" in content else 1):
        return None
    content["runs"] = [[Request(**request) for request in run] for run in content["runs"]]
    content["aside"] = [Request(**request) for request in content.get("aside", ())]
    return Found(format, Manifest(**content) if format == FORMAT else _manifest_1(content))


def _manifest_1(content: dict[str, Any]) -> Manifest:
    updates = content["axes"].get("update", [update_of(content["fixed"])])
    return Manifest(
        study=digest([content[name] for name in ("model", "code", "fixed", "chunk")]),
        streams=dict.fromkeys(map(str, updates), content.pop("stream")),
        snapshot_every=dict.fromkeys(content["measure_every"], 0),
        **content,
    )


class _Checkpoints1(Checkpoints):
    """Format 1 has a file for each chain, under its position and its number of sweeps."""

    PREFIX = f"{PRIVATE}/chains"

    def _folder(self, chain: ChainName) -> str:
        return f"{self.PREFIX}/{chain.index}"

    def _samples(self, chain: ChainName, name: str) -> int:
        return int(name) // chain.point.every if name.isdecimal() else 0

    def _read(self, chain: ChainName, key: str) -> Checkpoint:
        content = encoding.unpack(self.files.get(key))
        belongs = (content.pop("index"), content.pop("stream")) == (chain.index, chain.point.stream)
        return Checkpoint(chain.identity if belongs else "", **content)


class _Records1(Records):
    """Format 1 has one file for all points, and knows chains by their positions."""

    NAME = f"{PRIVATE}/results"

    def _name(self, key: Key) -> str:
        return self.NAME

    def _load(self, name: str) -> dict[Key, bytes]:
        old: dict[Key, Any] = super()._load(name)
        return {
            place: encoding.dumps(self._upgraded(key, old[place]))
            for key in self._manifest.requested
            if (place := self._manifest.place(key)) in old
        }

    def _upgraded(self, key: Key, record: dict[str, Any]) -> dict[str, Any]:
        seeds, starts = self._manifest.seeds, self._manifest.starts
        members = {
            (seed, start): (seeds[seed], starts[start])
            for seed, start in record["lengths"]
            if seed < len(seeds) and start < len(starts)
        }
        numbers = zip(("value", "error", "tau", "tau_error"), record.pop("numbers"), strict=True)
        known = len(members) == len(record["lengths"])  # not so if the manifest is an older copy
        return record | {
            "identity": self._manifest.point(key).identity if known else "",
            "lengths": {member: record["lengths"][at] for at, member in members.items()},
            "used": [members[at] for at in record["used"] if known],
            "withheld": {},
            "arrays": None,
            **dict(numbers),
        }
