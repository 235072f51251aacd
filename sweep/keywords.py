"""Naming a wrong keyword of any public function, together with the one that was probably meant."""

import functools
import inspect
from collections.abc import Callable, Iterable, MutableMapping
from typing import Any

from sweep.errors import KeywordError

#: What a function takes as ``**where``. Under any other name, it checks those keywords itself.
WHERE = ("client", "workers", "scheduler", "cluster")


def check_keywords_in(namespace: MutableMapping[str, Any], names: Iterable[str]) -> None:
    """Replace these functions and classes of a package by `with_checked_keywords` of them."""
    for name in names:
        namespace[name] = with_checked_keywords(namespace[name], namespace["__name__"])


@functools.cache
def with_checked_keywords(public: Any, package: str) -> Any:
    """A function or class of a `package`, which now raises `KeywordError` for a wrong keyword."""
    if issubclass(type(public), type):
        public.__init__ = _checked(public.__init__, public.__name__)
        return public
    checked = _checked(public, public.__name__)
    checked.__module__ = package  # where pickle will find it
    return checked


def _checked(function: Callable[..., Any], called: str) -> Callable[..., Any]:
    parameters = inspect.signature(function).parameters.values()
    further = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None)
    known = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    known += WHERE if further == "where" else ()
    shown = [name for name in known if name != "self" and not name.startswith("_")]

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for word in keywords if further in (None, "where") else ():
            if word not in known:
                raise KeywordError(word, f"{called} has no such keyword", shown)
        try:
            return function(*arguments, **keywords)
        except KeywordError as error:  # what it took for an axis may be one of its own, mistyped
            if error.word in keywords:
                error.known = list(dict.fromkeys([*error.known, *shown]))
            raise

    return checked
