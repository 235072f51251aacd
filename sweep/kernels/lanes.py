"""Arithmetic that serves one chain or eight, with one chain in each *lane* of a vector.

For one chain, numbers are numba's own floats and words. For eight they are vectors of those, with
the same operators. Every operation is exactly rounded and none is fused unless `fma` asks for it,
so a chain has the same bits alone, in any lane, and on any CPU.

`fetch` and `put` take the width from the array: one with a last axis for the lanes gives vectors.
An array of records gives tuples, such as the components of a spin, and `fma`, `select` and `times`
work on those component by component.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from sweep.kernels.simd import LANES, VECTOR, emit_copies, emit_data, scratch

#: A number, or one for each lane.
Lanes = Any
#: In a vector, and in a line of the CPU's cache.
BYTES = 8 * LANES

_RealsType: Any = type("_RealsType", (types.Type,), {"__module__": __name__})
_TruthsType: Any = type("_TruthsType", (types.Type,), {"__module__": __name__})
_REALS, _TRUTHS, _WORDS = _RealsType("Reals"), _TruthsType("Truths"), VECTOR
_ONE_OF = {_REALS: types.float64, _TRUTHS: types.boolean, _WORDS: types.uint64}
for _class, _element in (_RealsType, ir.DoubleType()), (_TruthsType, ir.IntType(1)):
    register_model(_class)(
        lambda manager, kind, element=_element: models.PrimitiveModel(
            manager, kind, ir.VectorType(element, LANES)
        )
    )


def as_records(array: NDArray[Any], axes: int) -> Any:
    """A view in which the last `axes` axes make one record, whose shape numba knows."""
    outer, inner = array.shape[:-axes], array.shape[-axes:]
    return array.reshape(*outer, -1).view([("components", array.dtype, inner)])[..., 0]


def empty_lanes(rows: int, dtype: Any) -> Any:
    """Zeros [row, lane] that start on a cache line."""
    words = scratch(rows * np.dtype(dtype).itemsize)
    words[:] = 0
    return words.view(dtype).reshape(rows, LANES)


def _like(kind: Any, *others: Any) -> Any:
    """The vector type `kind` if any of the others is a vector, or else the type of one lane."""
    return kind if any(getattr(x, "dtype", x) in _ONE_OF for x in others) else _ONE_OF[kind]


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Cast a number, and copy it into every lane if a vector is wanted."""
    if given == wanted or wanted not in _ONE_OF:
        return context.cast(builder, value, given, wanted)
    return emit_copies(builder, context.cast(builder, value, given, _ONE_OF[wanted]), LANES)


def _by_component(result: Any, given: Any, wanted: Any, emit: Callable[..., Any]) -> Any:
    """The signature and code of `emit(builder, *operands)`, repeated over any tuples."""
    count = max(len(kind) if isinstance(kind, types.BaseTuple) else 0 for kind in given)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def operand(k: int, value: Any, kind: Any, to: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                value, kind = builder.extract_value(value, k), kind[k]
            return _convert(context, builder, value, kind, to)

        operands = list(zip(values, signature.args, wanted, strict=True))
        parts = [emit(builder, *(operand(k, *x) for x in operands)) for k in range(count or 1)]
        return context.make_tuple(builder, signature.return_type, parts) if count else parts[0]

    return (types.UniTuple(result, count) if count else result)(*given), generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = operands[0].type
        suffix = f"v{LANES}f64" if isinstance(kind, ir.VectorType) else "f64"
        signature = ir.FunctionType(kind, [kind] * len(operands))
        function = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.{name}.{suffix}"
        )
        return builder.call(function, operands)

    return emit


def _on_reals(emit: Callable[..., Any], *given: Any) -> Any:
    kind = _like(_REALS, *given)
    return _by_component(kind, given, [kind] * len(given), emit)


def _recast(instruction: str, given: Any, source: Any, target: Any) -> Any:
    element = ir.DoubleType() if target == _REALS else ir.IntType(64)
    kind = ir.VectorType(element, LANES) if given in _ONE_OF else element

    def emit(builder: Any, value: Any) -> Any:
        return getattr(builder, instruction)(value, kind)

    return _by_component(_like(target, given), [given], [_like(source, given)], emit)


def _select(_: Any, truth: Any, a: Any, b: Any) -> Any:
    kind = _like(_WORDS if a == _WORDS or isinstance(a, types.Integer) else _REALS, truth, a, b)

    def emit(builder: Any, *operands: Any) -> Any:
        chosen = builder.select(*operands)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))  # so, no branch
        return chosen

    return _by_component(kind, (truth, a, b), (truth, kind, kind), emit)


def _any_lane(_: Any, truth: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        bits = builder.bitcast(value, ir.IntType(LANES if truth == _TRUTHS else 1))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _by_component(types.boolean, [truth], [truth], emit)


def _of_byte(_: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[0], ir.IntType(LANES))
        return builder.bitcast(bits, context.get_value_type(_TRUTHS))

    return _TRUTHS(types.int64), generate


def _as_byte(_: Any, truth: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, ir.IntType(LANES)), ir.IntType(64))

    return _by_component(types.int64, [truth], [_TRUTHS], emit)


def _item_of(array: Any) -> tuple[Any, int, Any]:
    """What `fetch` gives: a component's type, their number (0: no tuple), and its stored type."""
    element, count, wide = array.dtype, 0, array.ndim == 2
    if isinstance(element, types.Record):
        nested = element.typeof("components")
        element, count, wide = nested.dtype, nested.shape[0], nested.ndim == 2
    real = isinstance(element, types.Float)
    kept = ir.DoubleType() if real else ir.IntType(element.bitwidth)
    kind = _REALS if real else _WORDS
    return (kind, count, ir.VectorType(kept, LANES)) if wide else (_ONE_OF[kind], count, kept)


def _addresses(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    _, count, kept = _item_of(signature.args[0])
    data = emit_data(context, builder, signature.args[0], values[0])
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    rows = builder.bitcast(data, ir.ArrayType(kept, count or 1).as_pointer())
    return [builder.gep(rows, [index, index.type(k)]) for k in range(count or 1)]


def _fetch(_: Any, array: Any, index: Any) -> Any:
    kind, count, kept = _item_of(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [
            builder.load(at, align=1) for at in _addresses(context, builder, signature, values)
        ]
        if kept != context.get_value_type(kind):
            parts = [builder.zext(part, context.get_value_type(kind)) for part in parts]
        return context.make_tuple(builder, signature.return_type, parts) if count else parts[0]

    return (types.UniTuple(kind, count) if count else kind)(array, index), generate


def _put(_: Any, array: Any, index: Any, value: Any) -> Any:
    kind, count, kept = _item_of(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        parts = cgutils.unpack_tuple(builder, values[2]) if count else values[2:]
        for part, at in zip(parts, _addresses(context, builder, signature, values), strict=True):
            part = _convert(context, builder, part, value.dtype if count else value, kind)
            builder.store(part if part.type == kept else builder.trunc(part, kept), at, align=1)

    return types.void(array, index, value), generate


def _zeros(_: Any, like: Any) -> Any:
    result = like if isinstance(like, types.BaseTuple) else _like(_REALS, like)
    return result(like), lambda context, *_: context.get_constant_null(result)


def _matches(_: Any, array: Any, index: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), BYTES)
        data = emit_data(context, builder, array, values[0])
        at = builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())
        wanted = emit_copies(builder, builder.trunc(values[2], kind.element), BYTES)
        equal = builder.icmp_unsigned("==", builder.load(at, align=1), wanted)
        return builder.bitcast(builder.zext(equal, kind), context.get_value_type(_WORDS))

    return _WORDS(array, types.int64, types.int64), generate


#: `BYTES` bytes of an array from an index on, as a vector with 1 in those that equal `byte`.
matches = intrinsic(_matches)
fetch = intrinsic(_fetch)
put = intrinsic(_put)
#: a · b + c with one rounding. A CPU without the instruction gives the same result, slowly.
fma = intrinsic(lambda _, a, b, c: _on_reals(_llvm("fma"), a, b, c))
times = intrinsic(lambda _, a, b: _on_reals(ir.IRBuilder.fmul, a, b))
minus = intrinsic(lambda _, a, b: _on_reals(ir.IRBuilder.fsub, a, b))
magnitude = intrinsic(lambda _, a: _on_reals(_llvm("fabs"), a))
#: Reals that are 0, as many as in the argument.
zeros_like = intrinsic(_zeros)
#: `a if truth else b`, lane by lane.
select = intrinsic(_select)
any_lane = intrinsic(_any_lane)
#: The eight bits of a byte as a truth for each lane, and the reverse.
of_byte, as_byte = intrinsic(_of_byte), intrinsic(_as_byte)
#: The real with the bits of a word, the reverse, and the real with a signed word's value.
from_bits = intrinsic(lambda _, word: _recast("bitcast", word, _WORDS, _REALS))
to_bits = intrinsic(lambda _, real: _recast("bitcast", real, _REALS, _WORDS))
to_real = intrinsic(lambda _, word: _recast("sitofp", word, _WORDS, _REALS))


def _define(symbol: Any, kind: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Give vectors of one `kind` an operator, with a plain number allowed on either side."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_convert(context, builder, *pair, kind) for pair in pairs))

    type_callable(symbol)(lambda _: lambda a, b: result if kind in (a, b) else None)
    for operands in (kind, kind), (kind, types.Number), (types.Number, kind):
        lower_builtin(symbol, *operands)(generate)


_define(operator.add, _REALS, _REALS, ir.IRBuilder.fadd)
_define(operator.iadd, _REALS, _REALS, ir.IRBuilder.fadd)
_define(operator.sub, _REALS, _REALS, ir.IRBuilder.fsub)
_define(operator.mul, _REALS, _REALS, ir.IRBuilder.fmul)
_define(operator.truediv, _REALS, _REALS, ir.IRBuilder.fdiv)
_define(operator.lt, _REALS, _TRUTHS, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.gt, _REALS, _TRUTHS, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.sub, _WORDS, _WORDS, ir.IRBuilder.sub)
_define(operator.mul, _WORDS, _WORDS, ir.IRBuilder.mul)
_define(operator.lt, _WORDS, _TRUTHS, lambda builder, a, b: builder.icmp_signed("<", a, b))
_define(operator.eq, _WORDS, _TRUTHS, lambda builder, a, b: builder.icmp_signed("==", a, b))


def bits_of(real: float) -> np.uint64:
    """The word that stands for a constant."""
    return np.float64(real).view(np.uint64)
