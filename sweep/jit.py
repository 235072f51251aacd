"""The one place for numba's options and its disk cache."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numba.extending
from numba import types
from numba.core import cgutils

from sweep.compile_cache import cache_on_disk

F = TypeVar("F", bound=Callable[..., Any])

# Without reference counting, passing an array to a helper is free. Kernels allocate nothing.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_MOST_STEPS = 6  # of an unrolled loop: one for each neighbour on a cubic lattice


def inline(function: F) -> F:
    """Compile a helper into its callers, so that their constants specialise it."""
    return cast(F, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS))


def subroutine(function: F, **options: Any) -> F:
    """Compile a helper that only kernels call."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS, **options))


def jitable(function: F) -> F:
    """Keep a Python function as it is, and let compiled code call it too."""
    return cast(F, numba.extending.register_jitable(function))


def kernel(function: F) -> F:
    """Compile an entry point, cached on disk. It releases the GIL, so that heartbeats go on.

    Call each kernel with one signature; to specialise it, close over plain constants.
    """
    # numba's cache misses edits to a callee in another file, and two processes that save different
    # variants under one name can swap their code. So each variant gets a name of its own.
    constants = [cell.cell_contents for cell in function.__closure__ or ()]
    variant = hashlib.sha256(f"{_build()}{constants}".encode()).hexdigest()[:16]
    function.__qualname__ = f"{function.__name__}_{variant}"
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    cache_on_disk(compiled)
    return cast(F, compiled)


def unrolled(step: Callable[..., Any]) -> Callable[..., Any]:
    """``loop(count, carry, *rest)`` makes ``carry = step(k, carry, *rest)`` for k < count ≤ 6.

    LLVM leaves a loop over a tuple of vectors rolled up, even when its count is a constant.
    """
    compiled = inline(step)

    def loop(typing: Any, count: Any, carry: Any, *rest: Any) -> Any:
        carry, *others = map(types.unliteral, (carry, *rest))
        call = typing.resolve_function_type(
            numba.typeof(compiled), (types.int64, carry, *others), {}
        )

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            count, carried = values[0], cgutils.alloca_once_value(builder, values[1])
            function = context.get_function(numba.typeof(compiled), call)
            for k in map(count.type, range(_MOST_STEPS)):
                with builder.if_then(builder.icmp_signed("<", k, count)):
                    arguments = k, builder.load(carried), *cgutils.unpack_tuple(builder, values[2])
                    builder.store(function(builder, arguments), carried)
            return builder.load(carried)

        return carry(types.int64, carry, types.StarArgTuple.from_types(others)), generate

    return cast(Callable[..., Any], numba.extending.intrinsic(loop))


def by_type(index: Callable[[Any], int], *versions: Any) -> Callable[..., Any]:
    """One compiled name for several functions. `index(type of the first argument)` picks one."""

    def generic(*arguments: Any) -> Any:
        raise TypeError("only compiled code can call this")

    def choose(*arguments: Any) -> Any:
        return versions[index(arguments[0])]

    options = {"forceinline": True, **_OPTIONS}
    numba.extending.overload(generic, strict=False, jit_options=options)(choose)
    return generic


@functools.cache
def _build() -> str:
    """Everything besides its constants that a kernel's machine code depends on."""
    folder = Path(__file__).parent
    sources = [*sorted(folder.glob("kernels/**/*.py")), folder / "acceptance.py", Path(__file__)]
    cpu = numba.config.CPU_NAME, numba.config.CPU_FEATURES, llvmlite.binding.get_host_cpu_name()
    features = llvmlite.binding.get_host_cpu_features().flatten()
    text = b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(text + f"{cpu}{features}{numba.__version__}".encode()).hexdigest()
