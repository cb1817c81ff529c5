"""A 16-wide value for numba kernels: one lane for each robot.

Arithmetic on it reads like scalar code and compiles to one vector instruction (AVX-512), two
(AVX2) or four (NEON). Numba's own loop vectoriser gives up on solver loops; this cannot.

There are three kinds: `Lanes` of float32, `Bits` of uint32, and the `Mask` that a comparison
gives. Plain numbers widen to either of the first two. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
)
from numpy.typing import DTypeLike, NDArray

from bodybrain.core.arrays import WIDTH

# These values exist only inside compiled code, so Python has no classes for them.
Lanes: TypeAlias = Any
Bits: TypeAlias = Any
Mask: TypeAlias = Any

_I32 = ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, scalar: Any) -> None:
        self.scalar = scalar
        super().__init__(name=f"Lanes[{scalar}]")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        widens = self.scalar != types.boolean and isinstance(other, types.Number)
        return Conversion.safe if widens else None


LANES, _BITS, MASK = _Vector(types.float32), _Vector(types.uint32), _Vector(types.boolean)
FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_I32, WIDTH)
_LLVM = {LANES: FLOATS, _BITS: _INTS, MASK: ir.VectorType(ir.IntType(1), WIDTH)}

register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM[kind]))


@lower_cast(types.Number, _Vector)  # type: ignore[untyped-decorator]
def _widen(context: Any, builder: Any, source: Any, target: _Vector, value: Any) -> Any:
    scalar = context.cast(builder, value, source, target.scalar)
    first = builder.insert_element(_LLVM[target](ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _operator(op: Any, kind: _Vector, result: _Vector, emit: Callable[..., Any]) -> None:
    """Define `op` on `kind`, and its in-place form, as `emit(builder, *operands)`."""

    def generic(self: Any, args: tuple[Any, ...], keywords: Any) -> Any:
        fits = kind in args and all(arg == kind or isinstance(arg, types.Number) for arg in args)
        return result(*[kind] * len(args)) if fits else None

    arity = 1 if op in (operator.neg, operator.invert, abs) else 2
    for form in filter(None, (op, getattr(operator, "i" + op.__name__.rstrip("_"), None))):
        template = type("LanesOperator", (templates.AbstractTemplate,), {"generic": generic})
        templates.infer_global(form)(template)
        lower_builtin(form, *[kind] * arity)(lambda _, builder, __, args: emit(builder, *args))


def _instruction(name: str, *first: str, **options: Any) -> Callable[..., Any]:
    return lambda builder, *args: getattr(builder, name)(*first, *args, **options)


def _math(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        kind, symbol = ir.FunctionType(FLOATS, [FLOATS]), f"llvm.{name}.v{WIDTH}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), [value])

    return emit


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _define_operators() -> None:
    o = operator
    for op, name in {o.add: "fadd", o.sub: "fsub", o.mul: "fmul", o.truediv: "fdiv"}.items():
        _operator(op, LANES, LANES, _instruction(name, flags=("contract",)))
    for op, sign in {o.lt: "<", o.le: "<=", o.gt: ">", o.ge: ">="}.items():
        _operator(op, LANES, MASK, _instruction("fcmp_ordered", sign))
    for op, name in {o.add: "add", o.mul: "mul", o.xor: "xor", o.rshift: "lshr"}.items():
        _operator(op, _BITS, _BITS, _instruction(name))
    for kind in (_BITS, MASK):
        _operator(o.and_, kind, kind, _instruction("and_"))
        _operator(o.or_, kind, kind, _instruction("or_"))
    _operator(o.invert, MASK, MASK, _instruction("not_"))
    _operator(o.neg, LANES, LANES, _instruction("fneg"))
    _operator(abs, LANES, LANES, _math("fabs"))


_define_operators()


def _function(signature: Any, emit: Callable[..., Any]) -> Any:
    """A function for kernels, which is `emit(builder, *arguments)`."""
    typed = signature, lambda _, builder, __, args: emit(builder, *args)
    by_arity = (lambda _, a: typed), (lambda _, a, b: typed), (lambda _, a, b, c: typed)
    return intrinsic(by_arity[len(signature.args) - 1])


def _first_lane(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.true_bit)


def _lane_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


splat = _function(LANES(LANES), lambda _, value: value)
sqrt = _function(LANES(LANES), _math("sqrt"))
floor = _function(LANES(LANES), _math("floor"))
# Given a NaN, both return their second argument. Test for a blow-up before clamping.
minimum = _function(LANES(LANES, LANES), _pick("<"))
maximum = _function(LANES(LANES, LANES), _pick(">"))
where = _function(LANES(MASK, LANES, LANES), _instruction("select"))
lane_bits = _function(types.int64(MASK), _lane_bits)  # bit i is lane i
any_lane = _function(
    types.boolean(MASK),
    lambda builder, mask: cgutils.is_not_null(builder, _lane_bits(builder, mask)),
)
first_lane = _function(types.int64(types.int64), _first_lane)
to_float = _function(LANES(_BITS), lambda builder, bits: builder.sitofp(bits, FLOATS))
to_bits = _function(_BITS(LANES), lambda builder, value: builder.fptosi(value, _INTS))
# These two keep the pattern of bits, where the two above keep the number.
as_bits = _function(_BITS(LANES), lambda builder, value: builder.bitcast(value, _INTS))
as_float = _function(LANES(_BITS), lambda builder, bits: builder.bitcast(bits, FLOATS))


def _element(array: Any, dimensions: int) -> _Vector | None:
    """The vector type that a C-contiguous array with these dimensions holds, if any."""
    if isinstance(array, types.Array) and (array.ndim, array.layout) == (dimensions, "C"):
        return {types.float32: LANES, types.uint32: _BITS, types.boolean: MASK}.get(array.dtype)
    return None


def _block_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    row = builder.gep(array.data, [builder.mul(args[1], builder.extract_value(array.shape, 1))])
    vectors = builder.bitcast(row, ir.VectorType(array.data.type.pointee, WIDTH).as_pointer())
    return builder.gep(vectors, [args[2]])


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, row: Any, block: Any) -> Any:
    """`array[row, 16 * block :][:16]`, of a C-contiguous float32, uint32 or bool array."""
    kind = _element(array, 2)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_block_address(context, builder, signature, args), align=1)
        return builder.icmp_unsigned("!=", value, value.type(None)) if kind == MASK else value

    return kind and (kind(array, types.intp, types.intp), codegen)


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, row: Any, block: Any, value: Any) -> Any:
    """The inverse of `load`."""
    kind = _element(array, 2)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _block_address(context, builder, signature, args)
        value = builder.zext(args[3], address.type.pointee) if kind == MASK else args[3]
        builder.store(value, address, align=1)

    return kind and (types.none(array, types.intp, types.intp, kind), codegen)


@intrinsic  # type: ignore[untyped-decorator]
def gather_pair(_: Any, table: Any, block: Any, index: Any) -> Any:
    """Entries `index` and `index + 1` from each lane's own row of a (batch, n) float32 table.

    `index` holds whole numbers in [0, n - 2]. Fetching the two as one 64-bit word takes half the
    loads of two hardware gathers. A table of one dimension is shared by all, with `block` 0.
    """

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(table)(context, builder, args[0])
        word = ir.IntType(64)
        length = builder.extract_value(array.shape, 1) if table.ndim == 2 else word(0)
        start = builder.mul(builder.mul(args[1], length), length.type(WIDTH))
        row, columns = builder.gep(array.data, [start]), builder.fptosi(args[2], _INTS)
        pairs = ir.VectorType(word, WIDTH)(ir.Undefined)
        for lane in map(_I32, range(WIDTH)):
            column = builder.zext(builder.extract_element(columns, lane), word)
            address = builder.bitcast(builder.gep(row, [column]), word.as_pointer())
            pairs = builder.insert_element(pairs, builder.load(address, align=4), lane)
            row = builder.gep(row, [length])
        both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * WIDTH))
        halves = (_INTS(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
        values = [builder.shuffle_vector(both, both, half) for half in halves]
        return context.make_tuple(builder, signature.return_type, values)

    signature = types.UniTuple(LANES, 2)(table, types.intp, LANES)
    return (signature, codegen) if LANES in (_element(table, 1), _element(table, 2)) else None


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line. A vector that straddles two takes twice the loads."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
