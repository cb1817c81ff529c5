"""Records of `Lanes` for kernels, and the `Vector` of two or three that a field may hold.

A kernel written on vectors serves the plane and space alike: numba compiles it once for each.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from bodybrain.core.arrays import WIDTH
from bodybrain.core.lanes import FLOATS, LANES, MASK

Record: TypeAlias = Any
Vector: TypeAlias = Any
"""Vectors add and subtract, and `vector * lanes` scales one."""

_I32 = ir.IntType(32)
_FUSE = {"flags": ("contract",)}


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, size: int) -> None:
        self.size, self.llvm = size, ir.ArrayType(FLOATS, size)
        super().__init__(name=f"LaneVector[{size}]")


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _parts(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_value(vector, axis) for axis in range(vector.type.count)]


def _vector(builder: Any, parts: list[Any]) -> Any:
    vector = ir.ArrayType(FLOATS, len(parts))(ir.Undefined)
    for axis, part in enumerate(parts):
        vector = builder.insert_value(vector, part, axis)
    return vector


def _operator(op: Any, instruction: str, scales: bool) -> None:
    def generic(self: Any, args: tuple[Any, ...], keywords: Any) -> Any:
        if isinstance(args[0], _VectorType):
            return args[0](args[0], LANES if scales else args[0])
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ours = _parts(builder, args[0])
        theirs = [args[1]] * len(ours) if scales else _parts(builder, args[1])
        apply = getattr(builder, instruction)
        return _vector(builder, [apply(a, b, **_FUSE) for a, b in zip(ours, theirs, strict=True)])

    for form in (op, getattr(operator, "i" + op.__name__)):
        template = type("VectorOperator", (templates.AbstractTemplate,), {"generic": generic})
        templates.infer_global(form)(template)
        lower_builtin(form, _VectorType, LANES if scales else _VectorType)(emit)


_operator(operator.add, "fadd", scales=False)
_operator(operator.sub, "fsub", scales=False)
_operator(operator.mul, "fmul", scales=True)


def _typed(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda _, builder, __, args: emit(builder, *args)


@intrinsic  # type: ignore[untyped-decorator]
def dot(_: Any, a: Any, b: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        pairs = zip(_parts(builder, a), _parts(builder, b), strict=True)
        total, *others = (builder.fmul(*pair, **_FUSE) for pair in pairs)
        for product in others:
            total = builder.fadd(total, product, **_FUSE)
        return total

    return _typed(LANES(a, a), emit)


@intrinsic  # type: ignore[untyped-decorator]
def height(_: Any, vector: Any) -> Any:
    """The last component: y in the plane, and z in space."""
    return _typed(LANES(vector), lambda builder, vector: _parts(builder, vector)[-1])


@intrinsic  # type: ignore[untyped-decorator]
def with_height(_: Any, vector: Any, value: Any) -> Any:
    return _typed(
        vector(vector, LANES), lambda builder, v, up: builder.insert_value(v, up, vector.size - 1)
    )


@intrinsic  # type: ignore[untyped-decorator]
def zero(_: Any, like: Any) -> Any:
    return _typed(like(like), lambda builder, vector: vector.type(None))


@intrinsic  # type: ignore[untyped-decorator]
def only(_: Any, mask: Any, vector: Any) -> Any:
    """`vector` in the lanes of `mask`, and zero in the others, even where it was not finite."""

    def emit(builder: Any, mask: Any, vector: Any) -> Any:
        kept = [builder.select(mask, part, FLOATS(None)) for part in _parts(builder, vector)]
        return _vector(builder, kept)

    return _typed(vector(MASK, vector), emit)


@intrinsic  # type: ignore[untyped-decorator]
def normal(_: Any, a: Any, b: Any) -> Any:
    """In space, a x b. In the plane, a + b turned clockwise by a right angle."""

    def emit(builder: Any, first: Any, second: Any) -> Any:
        u, v = _parts(builder, first), _parts(builder, second)
        if len(u) == 2:
            parts = [builder.fadd(u[1], v[1]), builder.fneg(builder.fadd(u[0], v[0]))]
        else:
            turns = (1, 2), (2, 0), (0, 1)
            parts = [
                builder.fsub(builder.fmul(u[i], v[j]), builder.fmul(u[j], v[i])) for i, j in turns
            ]
        return _vector(builder, parts)

    return _typed(a(a, a), emit)


class _RecordPointer(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self.fields: dict[str, tuple[int, Any]] = {}
        for name, (field, offset, *_) in (dtype.fields or {}).items():
            kind = LANES if field.ndim == 1 else _VectorType(field.shape[0])
            self.fields[name] = offset // (4 * WIDTH), kind
        super().__init__(name=f"LaneRecord[{dtype}]")


register_model(_RecordPointer)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS.as_pointer())
)


@templates.infer_getattr
class _RecordFields(templates.AttributeTemplate):  # type: ignore[misc]
    key = _RecordPointer

    def generic_resolve(self, kind: _RecordPointer, name: str) -> Any:
        return kind.fields[name][1] if name in kind.fields else None


@lower_getattr_generic(_RecordPointer)  # type: ignore[untyped-decorator]
def _get_field(_: Any, builder: Any, kind: _RecordPointer, pointer: Any, name: str) -> Any:
    first, field = kind.fields[name]
    rows = range(first, first + (1 if field == LANES else field.size))
    parts = [builder.load(builder.gep(pointer, [_I32(row)]), align=4) for row in rows]
    return parts[0] if field == LANES else _vector(builder, parts)


@lower_setattr_generic(_RecordPointer)  # type: ignore[untyped-decorator]
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, source = signature.args
    first, field = kind.fields[name]
    value = context.cast(builder, args[1], source, field)
    for row, part in enumerate([value] if field == LANES else _parts(builder, value), first):
        builder.store(part, builder.gep(args[0], [_I32(row)]), align=4)


@intrinsic  # type: ignore[untyped-decorator]
def record(_: Any, records: Any, index: Any) -> Any:
    """Item `index` of a 1-D array of `record_dtype`, whose fields read and assign in lanes."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(records)(context, builder, args[0]).data
        return builder.bitcast(builder.gep(data, [args[1]]), FLOATS.as_pointer())

    kind = _RecordPointer(records.dtype.dtype)
    return (kind(records, types.intp), codegen) if records.layout == "C" else None


def record_dtype(
    fields: Iterable[str], vectors: Iterable[str] = (), dimensions: int = 2
) -> np.dtype[np.void]:
    """A structured type with a `Vector` for each of `vectors`, and `Lanes` for each of `fields`."""
    shapes = [(name, np.float32, (dimensions, WIDTH)) for name in vectors]
    return np.dtype(shapes + [(name, np.float32, (WIDTH,)) for name in fields])
