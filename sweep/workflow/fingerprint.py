"""Digests of a user's functions, with all the functions and constants that they refer to."""

import dis
import functools
import hashlib
import inspect
import os
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from sweep.models.protocol import Model
from sweep.workflow.syntax import nested, syntax
from sweep.workflow.user_models import is_users, is_users_module


@dataclass(frozen=True)
class Fingerprint:
    """`portable` is the same in every Python. Functions without source add to `compiled`."""

    portable: str
    compiled: str


def fingerprint(*parts: Any) -> Fingerprint:
    """It changes with code and constants, but not with comments or layout."""
    walk = _Walk()
    return Fingerprint(walk.digest(parts), _hash(walk.bytecode) if walk.bytecode else "")


def results_digest(model: Model) -> str:
    """Changes with the code that turns samples into results."""
    found = fingerprint(model.observables, model.results)
    return found.portable + found.compiled


class _Walk:
    def __init__(self) -> None:
        self.bytecode: list[Any] = []
        self._seen: dict[int, tuple[str, Any]] = {}  # each value is kept, so that its id is too

    def digest(self, value: Any) -> str:
        if value is ... or type(value) in (bool, int, float, complex, str, bytes, type(None)):
            return ascii(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = "itself", value
            self._seen[id(value)] = _hash([*map(self.digest, self._parts(value))]), value
        return self._seen[id(value)][0]

    def _parts(self, value: Any) -> list[Any]:
        """All that makes a value what it is."""
        kind = type(value)
        if kind in (list, tuple):
            return [kind.__name__, *value]
        if kind is dict:
            return ["dict", *value.items()]
        if kind in (set, frozenset):
            return ["set", *sorted(map(self.digest, value))]
        if isinstance(value, np.ndarray | np.generic):
            if value.dtype == object or np.ma.isMaskedArray(value):
                return ["array", value.tolist()]
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return _class(value)
        if isinstance(value, ModuleType):
            own = vars(value).items() if is_users_module(value) else ()
            return [value.__name__, {name: v for name, v in own if not name.startswith("__")}]
        if isinstance(value, property | functools.cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if isinstance(value, os.PathLike):
            return [os.path.basename(value)]  # a study may move to another folder
        if inspect.getattr_static(value, "__wrapped__", None) is not None:  # numba, or a cache
            return [value.__wrapped__]
        return [kind, *_state(value)]

    def _function(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        used = {name: cell.cell_contents for name, cell in cells}
        if not is_users(code.co_filename):
            return [function.__qualname__, used]
        for inner in nested(code):
            for step in dis.get_instructions(inner):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    used.setdefault(step.argval, function.__globals__.get(step.argval))
        names = {name for inner in nested(code) for name in inner.co_names}
        if (tree := syntax(code)) is None:
            self.bytecode += [_instructions(inner, function.__doc__) for inner in nested(code)]
        referred = {k: _members(v, names) for k, v in sorted(used.items()) if v is not None}
        return [repr(tree), function.__defaults__, function.__kwdefaults__, referred]


def _members(value: Any, names: set[str]) -> Any:
    """Of a user's module, only what a function names, as in ``helpers.f``; else all of it."""
    if not is_users_module(value):
        return value
    named = sorted(names & vars(value).keys())
    return {name: _members(vars(value)[name], names - {name}) for name in named} or value


def _class(kind: type) -> list[Any]:
    """A library's class is known by its name. Of a user's, what Python adds to it is left out."""
    home = inspect.getmodule(kind)
    if home and not is_users_module(home):
        return [kind.__name__]

    def is_written(name: str, member: Any) -> bool:
        if not (name.startswith("_") and name.endswith("_")):
            return name not in ("_abc_impl", "_asdict", "_make", "_replace")
        return isinstance(member, FunctionType) and member.__code__.co_qualname.endswith(
            f"{kind.__name__}.{name}"
        )

    members = {name: v for name, v in sorted(vars(kind).items()) if is_written(name, v)}
    return [kind.__bases__, members]


def _state(value: Any) -> list[Any]:
    """What pickle would keep of an object: a fraction's two numbers, a sparse matrix's arrays."""
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # such as a library's handle
        return [getattr(value, "__name__", None)]
    if isinstance(recipe, str):
        return [recipe]
    _, arguments, state, items, entries = (*recipe, None, None, None)[:5]
    return [arguments, state, list(items or ()), list(entries or ())]


def _instructions(code: CodeType, docstring: str | None) -> list[Any]:
    def shown(constant: Any) -> Any:
        return sorted(map(ascii, constant)) if isinstance(constant, frozenset) else constant

    constants = [c for c in code.co_consts if not isinstance(c, CodeType) and c is not docstring]
    return [code.co_code, code.co_names, *map(shown, constants)]


def _hash(parts: list[Any]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
