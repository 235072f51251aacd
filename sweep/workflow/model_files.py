"""Loading a model from a file, with helper modules that are its own."""

import contextlib
import importlib
import sys
import types
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

from sweep.errors import InputError, suggestion
from sweep.models.protocol import Model
from sweep.workflow.dry_runs import dry_run
from sweep.workflow.user_models import describe, is_users, users_modules

IMPORT_SECONDS = 300  # a file may well make its tables then; compiling does not count


def load(reference: str, folder: Path) -> Model:
    """The model named ``"file.py:model"``. The file is sought in `folder`, then the current one."""
    name, _, variable = reference.rpartition(":") if ":" in reference else (reference, "", "model")
    path = next((p for p in (folder / name, Path(name).expanduser()) if p.is_file()), None)
    if path is None:
        raise InputError(f"model.name: there is no file {folder / name}")
    if getattr(sys.modules.get(_module_name(path)), "__file__", None) == str(path.resolve()):
        raise InputError(f"{path} loads itself; do that under `if __name__ == '__main__':`")
    dry_run(f"model.name: importing {path}", IMPORT_SECONDS, _imported, path)
    module = _imported(path)
    models = {key: value for key, value in vars(module).items() if isinstance(value, Model)}
    if variable not in models:
        hint = f"; {suggestion(variable, models)}" if models else ""
        raise InputError(f"model.name: {path} has no sweep.Model named '{variable}'{hint}")
    return models[variable]


def _module_name(path: Path) -> str:
    return f"{path.stem}_model_file"


def _imported(path: Path) -> types.ModuleType:
    module = types.ModuleType(_module_name(path))
    module.__file__ = str(path.resolve())
    with _own_imports(path.resolve().parent):
        sys.modules[module.__name__] = module
        try:
            exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(f"model.name: {path}: {describe(error)}") from None
        finally:
            del sys.modules[module.__name__]
    return module


@contextlib.contextmanager
def _own_imports(folder: Path) -> Iterator[None]:
    """Import the user's modules afresh, first from `folder`, and forget them afterwards.

    Since nothing can then import them by name, they also travel to workers whole.
    """
    importlib.invalidate_caches()
    path, before = sys.path.copy(), users_modules()
    for name in before.keys() - {"__main__"}:
        if PathFinder.find_spec(name.partition(".")[0], [str(folder)]):
            del sys.modules[name]
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder := _FromSource())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        sys.path[:] = path
        for name in users_modules().keys() - before.keys():
            del sys.modules[name]
        sys.modules.update(before)


class _FromSource:
    """Passes over cached bytecode, which misses an edit that is made within the same second."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and isinstance(spec.loader, SourceFileLoader) and is_users(spec.loader.path):
            spec.loader = _Uncached(name, spec.loader.path)
        return spec


class _Uncached(SourceFileLoader):
    def get_code(self, fullname: str) -> types.CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)
