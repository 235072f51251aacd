"""A user's model: loading it from a file, telling whether its code changed, and shipping it."""

import contextlib
import dis
import functools
import hashlib
import inspect
import sys
import sysconfig
import traceback
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from sweep.errors import InputError, suggestion
from sweep.models.protocol import Model, Result

_INSTALLED = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]) + "/")


def load(reference: str, folder: Path) -> Model:
    """The model named ``"file.py:model"``. The file is sought in `folder`, then the current one."""
    name, _, variable = reference.rpartition(":") if ":" in reference else (reference, "", "model")
    path = next((p for p in (folder / name, Path(name).expanduser()) if p.is_file()), None)
    if path is None:
        raise InputError(f"model.name: there is no file {folder / name}")
    # The module is not importable by this name, so that its functions travel to workers whole.
    module = types.ModuleType(f"{path.stem}_model_file")
    module.__file__ = str(path.resolve())
    sys.path.insert(0, str(path.resolve().parent))
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"model.name: {path}: {describe(error)}") from None
    finally:
        del sys.path[0], sys.modules[module.__name__]
    models = {key: value for key, value in vars(module).items() if isinstance(value, Model)}
    if variable not in models:
        hint = f"; {suggestion(variable, models)}" if models else ""
        raise InputError(f"model.name: {path} has no sweep.Model named '{variable}'{hint}")
    return models[variable]


def describe(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's code that it passed."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_users(f.filename)]
    where = f" (line {frames[-1].lineno}, in {frames[-1].name})" if frames else ""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:600]}{where}"


def dynamics_digest(model: Model) -> str:
    """Changes with the code and constants that decide the samples; not with comments or layout."""
    defaults = {name: repr(known.default) for name, known in model.parameters.items()}
    return _digest([model.start, model.step, model.measure, model.advance, model.series, defaults])


def results_digest(model: Model) -> str:
    """Changes with the code that turns samples into results."""
    return _digest([model.observables, model.results])


def pickled(model: Model) -> bytes:
    """The model with all the user's modules that it needs, for workers that have none of them."""
    modules = {inspect.getmodule(part) for part in _parts(vars(model), set())}
    known = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for module in modules:
            if module and _is_users_module(module) and module.__name__ not in known:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(model))
        except Exception as error:
            raise InputError(f"the model cannot be sent to workers: {describe(error)}") from None


def _digest(roots: list[Any]) -> str:
    digest = hashlib.sha256()
    for part in _parts(roots, set()):
        if isinstance(part, np.ndarray | np.generic) and part.dtype != object:
            digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        elif isinstance(part, bool | int | float | complex | str | bytes | range | None):
            digest.update(repr(part).encode())
    return digest.hexdigest()[:16]


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    """`value`, and all that it holds or, being the user's code, refers to."""
    value = getattr(value, "py_func", value)
    yield value
    if isinstance(value, list | dict | type | types.FunctionType) or hasattr(value, "__dict__"):
        if id(value) in seen:
            return
        seen.add(id(value))
    for child in _children(value):
        yield from _parts(child, seen)


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, types.FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        if not _is_users(value.__code__.co_filename):
            return [value.__qualname__, *cells]
        names = _names(value.__code__)
        spaces = [value.__globals__]
        for space in spaces:  # `helpers.f` names a function in another module of the user's
            used = [space.get(name) for name in names]
            spaces += [
                vars(m)
                for m in used
                if _is_users_module(m) and not any(vars(m) is s for s in spaces)
            ]
        used = [space[name] for space in spaces for name in names if name in space]
        return [*_code(value.__code__), value.__defaults__, value.__kwdefaults__, *cells, *used]
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    kind = value if isinstance(value, type) else type(value)
    home = sys.modules.get(kind.__module__)
    if home is None or _is_users_module(home) or kind in (Result, types.SimpleNamespace):
        own = getattr(value, "__dict__", {})
        fields = [
            own[name] for name in own if name not in ("__doc__", "__module__", "__firstlineno__")
        ]
        return [*fields, *(kind.__bases__ if kind is value else [kind])]
    return ()


def _code(code: types.CodeType) -> Iterator[Any]:
    """Each instruction, with the constant or global that it names. Docstrings are never loaded."""
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, types.CodeType):
            yield from _code(instruction.argval)
        elif instruction.opname != "NOP":
            named = instruction.opcode in dis.hasconst or instruction.opcode in dis.hasname
            yield instruction.opname
            yield instruction.argval if named else instruction.arg


def _names(code: types.CodeType) -> list[str]:
    inner = (c for c in code.co_consts if isinstance(c, types.CodeType))
    return [*code.co_names, *(name for c in inner for name in _names(c))]


def _is_users(path: str) -> bool:
    installed = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return not installed and not path.startswith((*_INSTALLED, "<frozen"))


def _is_users_module(module: Any) -> bool:
    if not isinstance(module, types.ModuleType):
        return False
    return module.__name__ == "__main__" or _is_users(
        getattr(module, "__file__", None) or "<frozen"
    )
