"""A function's syntax tree, in a form that comments, layout and Python's version leave alone."""

import ast
import functools
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

# Nothing here changes what a function computes. Decorators and defaults count by their values.
_IGNORED = {"annotation", "returns", "type_comment", "kind", "ctx"}


def syntax(code: CodeType) -> Any:
    """A function's arguments and body as nested lists; None if its source is not to be had."""
    node = _definition(code)
    if node is None:  # the cached text may be older than the code
        linecache.checkcache(code.co_filename)
        node = _definition(code)
    return node and _plain([node.args, node.body])


def nested(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of every function that is defined within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def _definition(code: CodeType) -> ast.FunctionDef | ast.Lambda | None:
    nodes, compiled = _parsed("".join(linecache.getlines(code.co_filename)))
    if code not in compiled:  # the file was edited after it was imported
        return None
    spots = [(line, column) for line, _, column, _ in code.co_positions() if line and column]

    def closeness(node: Any) -> tuple[int, int]:
        """Of the lambdas on one line, ours is the innermost that holds our instructions."""
        first, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
        return sum(first < spot < end for spot in spots), node.col_offset

    found = nodes.get((code.co_name, code.co_firstlineno), [])
    return max(found, key=closeness, default=None) if spots or len(found) == 1 else None


@functools.lru_cache(maxsize=32)
def _parsed(source: str) -> tuple[dict[tuple[str, int], list[Any]], set[CodeType]]:
    """A file's functions by name and first line, and all the code that it compiles to."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            # A notebook compiles each statement alone, which can give other instructions.
            units = [tree, *(ast.Module([statement], []) for statement in tree.body)]
            compiled = {code for unit in units for code in nested(compile(unit, "", "exec"))}
    except SyntaxError:
        return {}, set()
    nodes: dict[tuple[str, int], list[Any]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            nodes[node.name, first] = [node]
        elif isinstance(node, ast.Lambda):
            nodes.setdefault(("<lambda>", node.lineno), []).append(node)
    return nodes, compiled


def _plain(node: Any) -> Any:
    """Empty fields are left out, because each version of Python adds some."""
    if isinstance(node, list):
        return [_plain(entry) for entry in node if not _is_remark(entry)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.JoinedStr):  # Python 3.12 pads these with empty strings
        return _plain([part for part in node.values if getattr(part, "value", None) != ""])
    fields = sorted((k, v) for k, v in ast.iter_fields(node) if k not in _IGNORED)
    return [type(node).__name__, *([k, _plain(v)] for k, v in fields if v not in (None, []))]


def _is_remark(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
