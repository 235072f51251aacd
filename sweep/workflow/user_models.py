"""A user's code: telling it from libraries, reporting its errors, and shipping it to workers."""

import contextlib
import functools
import io
import pickle
import sys
import sysconfig
import traceback
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cloudpickle

from sweep.errors import InputError
from sweep.models.protocol import Model

_INSTALLED = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]) + "/")


def built_in() -> Mapping[str, Model]:
    """The built-in models. A process that runs only a user's is spared their import."""
    from sweep.models.built_in import BUILT_IN

    return BUILT_IN


def is_built_in(model: Model) -> bool:
    """Whether every installation has this model."""
    return built_in().get(model.name) is model


@functools.cache
def is_users(path: str) -> bool:
    """Whether a file is the user's own, and not part of Python or of an installed library."""
    installed = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return not installed and not path.startswith((*_INSTALLED, "<frozen"))


def is_users_module(module: Any) -> bool:
    """Whether this is a script, or a module or folder of the user's Python files."""
    if not isinstance(module, types.ModuleType):
        return False
    found = vars(module)  # `getattr` would wake a lazy module
    if path := found.get("__file__"):
        return str(path).endswith(".py") and is_users(str(path))
    folders = getattr(found.get("__path__"), "_path", ())  # of a package without __init__.py
    return found.get("__name__") == "__main__" or any(map(is_users, folders))


def users_modules() -> dict[str, types.ModuleType]:
    """The imported modules that are the user's. A package with compiled parts is a library."""
    modules = sys.modules.copy()
    compiled = {
        name.partition(".")[0]
        for name, module in modules.items()
        if isinstance(module, types.ModuleType)
        and str(vars(module).get("__file__")).endswith((".so", ".pyd"))
    }
    return {
        name: module
        for name, module in modules.items()
        if is_users_module(module) and name.partition(".")[0] not in compiled
    }


def describe(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's code that it passed."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_users(f.filename)]
    where = f" (line {frames[-1].lineno}, in {frames[-1].name})" if frames else ""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:600]}{where}"


def pickled(model: Any, what: str = "the model") -> bytes:
    """The model with all the user's modules that it needs, for workers that have none of them."""
    known = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for name, module in users_modules().items():
            if name == module.__name__ and name not in known:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            _Pickler(content := io.BytesIO()).dump(model)
        except Exception as error:
            raise InputError(f"{what} cannot be sent to workers: {describe(error)}") from None
    return content.getvalue()


@functools.lru_cache(maxsize=4)
def unpickled(shipped: bytes) -> Any:
    """The inverse of `pickled`. The same bytes give the same model, which compiles only once."""
    return pickle.loads(shipped)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also sends whole what cloudpickle cannot: cached functions, and modules in a cycle."""

    def reducer_override(self, value: Any) -> Any:
        if is_users_module(value):
            name: str = value.__name__
            if sys.modules.get(name) is not value or name in users_modules():
                own = {k: v for k, v in vars(value).items() if k not in _IMPORT_MACHINERY}
                return types.ModuleType, (name,), own
        if isinstance(value, functools._lru_cache_wrapper):
            code = getattr(value.__wrapped__, "__code__", None)
            if code and is_users(code.co_filename):
                return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


_IMPORT_MACHINERY = ("__builtins__", "__loader__", "__spec__", "__path__")


def _cached(function: Callable[..., Any], options: Any) -> Any:
    return functools.lru_cache(**options)(function)
