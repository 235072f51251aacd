"""What a worker needs to know about a study, whichever job it is given."""

import contextlib
import socket
from dataclasses import dataclass
from typing import Any

from sweep.errors import ExpelledError, InputError, SweepError
from sweep.models.ensembles import Block
from sweep.models.protocol import Model, Parameters
from sweep.store import formats
from sweep.store.checkpoints import Checkpoints
from sweep.store.files import PRIVATE, Files, files_at
from sweep.store.identities import Point
from sweep.store.store import Store
from sweep.workflow import user_models
from sweep.workflow.user_models import built_in, is_built_in


@dataclass(frozen=True)
class Context:
    """The store and the model. `gate` is that of the run's claim, if it writes."""

    location: str
    format: int
    chunk: int
    fixed: dict[str, Any]
    shipped: str | bytes  # a built-in model's name, or a user's model from the client
    gate: str = ""

    @classmethod
    def of(cls, store: Store, model: Model) -> "Context":
        shipped = model.name if is_built_in(model) else user_models.pickled(model)
        return cls(
            store.files.location, store.format, store.manifest.chunk, store.manifest.fixed, shipped
        )

    @property
    def model(self) -> Model:
        if isinstance(self.shipped, str):
            return built_in()[self.shipped]
        model: Model = user_models.unpickled(self.shipped)
        return model

    @property
    def has_users_code(self) -> bool:
        return isinstance(self.shipped, bytes)

    def values(self, point: Point) -> dict[str, Any]:
        """Every parameter of a point."""
        return self.fixed | point.varied

    def parameters(self, point: Point) -> Parameters:
        return self.model.at(self.values(point))

    def block(self, point: Point, realizations: range) -> Block:
        """Some realizations of a point, with the whole of its ladder."""
        p, company = self.parameters(point), point.company
        ladder = tuple(p._replace(beta=beta) for beta in company.ladder) or (p,)
        return Block(ladder, company.replicas, realizations, point.every, company.swap_every)

    @property
    def files(self) -> Files:
        files = files_at(self.location)
        return files.through(self.gate) if self.gate else files

    def checkpoints(self) -> Checkpoints:
        """A fresh view of the checkpoint files."""
        return formats.checkpoints(self.files, self.format)

    def verify(self) -> None:
        """The gate's name is new, so only the very same store has it. A dead run's is gone."""
        if self.gate:
            with contextlib.suppress(ExpelledError):
                self.files.confirm()
                return
        if not self.files.names(PRIVATE):
            raise SweepError(
                f"a worker on {socket.gethostname()} cannot see the store at {self.location}; "
                "put it on a file system or in a bucket that all nodes share"
            )
        if self.gate:
            raise ExpelledError(self.location)

    def describe(self, error: BaseException) -> str:
        return user_models.describe(error)


def model_of(store: Store, given: Model | None) -> Model:
    """The store's model. A user's must be given, because a store holds no code."""
    name, users = store.manifest.model, bool(store.manifest.code)
    if given is None and users:
        raise InputError(
            f"the model '{name}' is your own: name its workflow, with --workflow or workflow="
        )
    if given is not None and (given.name != name or is_built_in(given) == users):
        raise InputError(
            f"model.name: the store holds '{name}', not this '{given.name}'; use a new store"
        )
    return given or built_in()[name]
