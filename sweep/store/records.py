"""Each point's reduction, in checksummed files of a few hundred points each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.errors import DamageError
from sweep.status import QUOTABLE
from sweep.store import encoding
from sweep.store.files import PRIVATE, Files
from sweep.store.identities import Key
from sweep.store.manifest import Manifest
from sweep.store.requests import Member, PointRequest

_FLOW = ("swap_rate", "round_trips")  # they tell of the ladder, and matter most when it fails
_OUTDATED = "The model's results have been redefined since: run or reduce it again."
_POINTS_PER_FILE = 256  # few files for a quota, yet little to rewrite for one new result
_FILES_IN_MEMORY = 256  # about 100 MB


class Recipe(NamedTuple):
    """All besides the samples that decides a point's numbers."""

    discard: int | None  # in sweeps; None is "auto"
    start: str | None  # the only one to use
    code: str


@dataclass(frozen=True)
class Record:
    """A point's results, quotable or not. Times are in sweeps, and arrays are by result."""

    identity: str  # of the point
    lengths: dict[Member, int]  # the samples that each chain had
    used: tuple[Member, ...]  # the chains that went in
    recipe: Recipe
    goal: str  # the `PointRequest.goal` that the run length was decided for
    status: str
    advice: str
    stuck: bool
    factor: float  # how many times as long the chains should be, if not quotable
    withheld: dict[str, float]  # that factor, for each result that alone cannot be trusted
    names: tuple[str, ...]
    value: NDArray[np.float64]
    error: NDArray[np.float64]
    tau: NDArray[np.float64]
    tau_error: NDArray[np.float64]
    discarded: int
    sweeps: int
    starts_agree: float
    starts_sigmas: float
    by_start: dict[str, NDArray[np.float64]]  # [value or error, result]
    blocking: NDArray[np.float32]  # [result, plain or improved, level]
    arrays: int | None  # the checksum of the file of its array results, if it has one
    remark: str = ""  # on a goal that it has not met
    widening: tuple[float, ...] = ()  # the factor for a heavy tail that is in each error
    realizations: int = 0  # that went in; then `lengths` is by block, and `used` names the replicas
    step: dict[str, Any] | None = None  # where a run to a precision is to go on from

    def answers(self, request: PointRequest) -> bool:
        """Whether all that was asked went into this record."""
        long_enough = all(self.lengths.get(m, 0) >= n for m, n in request.lengths.items())
        enough = long_enough and self.realizations >= request.realizations
        return enough and request.goal in ("", self.goal)

    def is_on_the_way(self, request: PointRequest) -> bool:
        """Whether a run to this precision has further to go."""
        return self.step is not None and self.step["goal"] == request.goal

    def meets(self, precision: Mapping[str, float]) -> bool:
        """Whether each of these results that it has can be trusted, and is as precise."""
        errors = dict(zip(self.names, self.error, strict=True))
        goals = precision.keys() & errors.keys()
        return all(self.quotes(name) and errors[name] <= precision[name] for name in goals)

    def quotes(self, name: str) -> bool:
        """Whether a result can be trusted."""
        sound = self.status in QUOTABLE or (name in _FLOW and self.names[-len(_FLOW) :] == _FLOW)
        return sound and name in self.names and name not in self.withheld

    def choices(self, request: PointRequest) -> str:
        """The options of `reduce` that made it other than the workflow would; else ""."""
        discard, start, _ = self.recipe
        cut = f"discard={'auto' if discard is None else discard}"
        return ", ".join(
            [f"start={start}"] * (start is not None) + [cut] * (discard != request.discard)
        )


class Records:
    """The records by point, read when they are needed. One of another identity counts as absent.

    So do those of a damaged file, if `forgiving`: their points are then reduced again.
    """

    def __init__(self, files: Files, manifest: Manifest, forgiving: bool = False) -> None:
        self._files, self._manifest, self._forgiving = files, manifest, forgiving
        self._side = round(_POINTS_PER_FILE ** (1 / max(len(manifest.axes), 1)))
        self._read: dict[str, dict[Key, bytes]] = {}
        self._changed: dict[str, dict[Key, bytes]] = {}

    def get(self, key: Key) -> Record | None:
        if (content := self._file(self._name(key)).get(self._manifest.place(key))) is None:
            return None
        fields = encoding.loads(content)
        if fields["identity"] != (point := self._manifest.point(key)).identity:
            return None
        if not all(map(self._manifest.knows, fields["used"])):  # from a copy that has more chains
            return None
        record = Record(**fields | {"recipe": Recipe(*fields["recipe"])})
        if point.freed:
            return _final(record, self._manifest.requested.get(key))
        if self._manifest.results_code in ("", record.recipe.code):
            return record
        return replace(record, status="incomplete", advice=_OUTDATED)

    def put(self, key: Key, record: Record) -> None:
        """Keep a record in memory, until `save`."""
        self._changing(key)[self._manifest.place(key)] = encoding.dumps(vars(record))

    def remove(self, key: Key) -> None:
        """Forget a record; the store does so at `save`."""
        self._changing(key).pop(self._manifest.place(key), None)

    def _changing(self, key: Key) -> dict[Key, bytes]:
        return self._changed.setdefault(name := self._name(key), self._file(name))

    def items(self) -> Iterator[tuple[Key, Record]]:
        for key in sorted(self._manifest.requested, key=self._name):
            if record := self.get(key):
                yield key, record

    def save(self, files: Files) -> None:
        """Write the files that have changed."""
        for name in list(self._changed):
            files.put(name, encoding.pack(self._changed[name]), durable=True)
            self._remember(name, self._changed.pop(name))

    def _name(self, key: Key) -> str:
        place = self._manifest.place(key)
        return f"{PRIVATE}/records/{'.'.join(str(k // self._side) for k in place) or 0}"

    def _file(self, name: str) -> dict[Key, bytes]:
        if (found := self._changed.get(name, self._read.get(name))) is None:
            self._remember(name, found := self._load(name))
        return found

    def _remember(self, name: str, content: dict[Key, bytes]) -> None:
        if len(self._read) >= _FILES_IN_MEMORY:
            self._read = {}
        self._read[name] = content

    def _load(self, name: str) -> dict[Key, bytes]:
        try:
            return {} if (content := self._files.get(name)) is None else encoding.unpack(content)
        except DamageError as error:
            if self._forgiving:
                return {}
            raise DamageError(f"{self._files.location}/{name}: {error}") from None


def _final(record: Record, request: PointRequest | None) -> Record:
    """Without series no run can judge a precision, so the record's own errors decide."""
    if request and request.goal not in ("", record.goal) and record.meets(request.precision):
        return replace(record, goal=request.goal, remark="")
    return record
