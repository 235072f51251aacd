"""A vector of eight 64-bit words for numba, which LLVM maps onto whatever registers the CPU has.

Vectors support ``& | ^ + << >> ~``; an integer on the right stands for eight copies of itself.
Here a vector is 512 bits. `lanes` builds on this to treat it as eight numbers.
"""

import ctypes
import operator
from collections.abc import Callable
from typing import Any

import numba.extending
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from sweep.jit import inline

LANES = 8
BITS = 64 * LANES

Vector = Any
Words = NDArray[np.uint64]

_WORD = ir.IntType(64)
_WORDS = ir.VectorType(_WORD, LANES)
_BYTE_PAIRS = ir.VectorType(ir.IntType(16), 4 * LANES)
_FLAGS = ir.VectorType(ir.IntType(1), 4 * LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    """The numba type of a vector."""


VECTOR = _VectorType("Vector")
numba.extending.register_model(_VectorType)(
    lambda manager, kind: numba.extending.models.PrimitiveModel(manager, kind, _WORDS)
)


def scratch(size: int) -> Words:
    """So many unset words, which start on a cache line."""
    buffer = np.empty(size + LANES, np.uint64)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % 64 // 8
    return buffer[start : start + size]


def aligned(values: NDArray[Any]) -> Words:
    """Copy words into a flat array that starts on a cache line."""
    out = scratch(values.size)
    out[:] = values.ravel()
    return out


def emit_data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """LLVM code for the address of an array's first element."""
    return context.make_array(kind)(context, builder, array).data


def emit_copies(builder: Any, one: Any, count: int) -> Any:
    """LLVM code for a vector of so many copies of a number."""
    empty = ir.VectorType(one.type, count)(ir.Undefined)
    first = builder.insert_element(empty, one, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), count)([0] * count))


def _operand(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return emit_data(context, builder, kind, value)
    return value if kind == VECTOR else context.cast(builder, value, kind, types.int64)


def _operation(result: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function from the LLVM code that `emit(builder, *operands)` writes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_operand(context, builder, *pair) for pair in pairs))

    typers = {
        1: lambda _, a: (result(a), generate),
        2: lambda _, a, b: (result(a, b), generate),
        3: lambda _, a, b, c: (result(a, b, c), generate),
    }
    function: Callable[..., Any] = numba.extending.intrinsic(typers[emit.__code__.co_argcount - 1])
    return function


def _splat(builder: Any, value: Any) -> Any:
    return value if value.type == _WORDS else emit_copies(builder, value, LANES)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [_WORDS] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}i64")
    return builder.call(function, [_splat(builder, operand) for operand in operands])


def _address(builder: Any, words: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(words, [index]), _WORDS.as_pointer())


def _store(builder: Any, words: Any, index: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, words, index), align=8)


def _nonzero(builder: Any, vector: Any) -> Any:
    lanes = builder.bitcast(builder.icmp_unsigned("!=", vector, _WORDS(None)), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", lanes, lanes.type(0))


def _widen(builder: Any, value: Any) -> Any:
    return value if value.type == _WORD else builder.zext(value, _WORD)


def _high_product(builder: Any, x: Any, y: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(x, wide), builder.zext(y, wide))
    return builder.trunc(builder.lshr(product, wide(64)), _WORD)


def _even_bytes(builder: Any, vector: Any) -> Any:
    flags = builder.trunc(builder.bitcast(vector, _BYTE_PAIRS), _FLAGS)
    return builder.zext(builder.bitcast(flags, ir.IntType(_FLAGS.count)), _WORD)


def _from_even_bytes(builder: Any, bits: Any) -> Any:
    flags = builder.bitcast(builder.trunc(bits, ir.IntType(_FLAGS.count)), _FLAGS)
    return builder.bitcast(builder.sext(flags, _BYTE_PAIRS), _WORDS)


def _spread(builder: Any, word: Any) -> Any:
    flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
    return builder.bitcast(builder.zext(flags, ir.VectorType(ir.IntType(8), 64)), _WORDS)


splat = _operation(VECTOR, _splat)
load = _operation(VECTOR, lambda b, words, index: b.load(_address(b, words, index), align=8))
store = _operation(types.void, _store)
# In each lane, the lower word of (high, low) >> n.
funnel = _operation(VECTOR, lambda b, high, low, n: _call(b, "fshr", _WORDS, high, low, n))
popcount = _operation(VECTOR, lambda b, v: _call(b, "ctpop", _WORDS, v))
total = _operation(types.int64, lambda b, v: _call(b, "vector.reduce.add", _WORD, v))
nonzero = _operation(types.boolean, _nonzero)
# The lowest bit of every other byte, as an integer; and each bit widened to a pair of bytes.
even_bytes = _operation(types.int64, _even_bytes)
from_even_bytes = _operation(VECTOR, _from_even_bytes)
# Each bit of a word as a byte.
spread = _operation(VECTOR, _spread)
# Two scalar helpers: `array[i]` of a flat array of counts without a test for a negative index,
# and the upper word of a 128-bit product.
item = _operation(types.int64, lambda b, array, i: _widen(b, b.load(b.gep(array, [i]))))
high_product = _operation(types.int64, _high_product)


@inline
def pick(mask: Vector, chosen: Vector, otherwise: Vector) -> Vector:
    """The bits of `chosen` where `mask` is set, and those of `otherwise` elsewhere."""
    return otherwise ^ (mask & (chosen ^ otherwise))


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    """An overload would do the same, but numba would compile a function for each."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _operand(context, builder, signature.args[1], values[1])
        return getattr(builder, instruction)(values[0], _splat(builder, right))

    numba.extending.type_callable(symbol)(lambda _: lambda x, y: x if x == VECTOR else None)
    numba.extending.lower_builtin(symbol, VECTOR, types.Any)(generate)


for _symbols, _instruction in [
    ((operator.and_, operator.iand), "and_"),
    ((operator.or_, operator.ior), "or_"),
    ((operator.xor, operator.ixor), "xor"),
    ((operator.add, operator.iadd), "add"),
    ((operator.lshift,), "shl"),
    ((operator.rshift,), "lshr"),
]:
    for _symbol in _symbols:
        _define_operator(_symbol, _instruction)

numba.extending.overload(operator.invert, jit_options={"forceinline": True})(
    lambda x: (lambda x: x ^ -1) if x == VECTOR else None
)
