"""A vector of 16 floats for Numba, which LLVM maps to AVX-512, AVX2 or NEON registers.

Numba's own vectoriser gives up on short rows that might overlap, and cannot keep sums in
registers across a loop. These few operations let the kernel say both outright.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
WIDE = bool(binding.get_host_cpu_features().get("avx512f"))
"""Whether one register holds a whole vector."""

inlined = njit(
    forceinline=True,
    error_model="numpy",
    _nrt=False,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)
kernel = njit(nogil=True, cache=True, error_model="numpy", _nrt=False)
"""For a kernel and its steps. Neither may allocate: reference counting is switched off."""

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("float32x16")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values, **options)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of `matrix[row, column]`, with no bounds check and no negative indices."""
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    row, column = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    width = builder.extract_value(matrix.shape, 1)
    element = builder.gep(matrix.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(element, _VECTOR.as_pointer())


def _broadcast(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


@intrinsic
def with_shape(_: Any, matrix: Any, rows: Any, width: Any) -> Any:
    """The matrix, given the shape that it has already: as constants, if these are constants."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(matrix)(context, builder, values[0])
        array.shape = cgutils.pack_array(builder, values[1:])
        return array._getvalue()

    return matrix(matrix, types.intp, types.intp), build


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _vector(matrix, row, column), build


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(matrix, row, column, vector), build


@intrinsic
def splat_at(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column]` in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, signature, values), _FLOAT.as_pointer()
        )
        return _broadcast(builder, builder.load(address))

    return _vector(matrix, row, column), build


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to fetch a cache line into the second-level cache."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))

    return types.void(matrix, row, column), build


@intrinsic
def transpose(_: Any, matrix: Any, row: Any, column: Any, to: Any) -> Any:
    """to[column : column + 16] = matrix[row : row + 16, column : column + 16].T"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def rows(kind: Any, array: Any, first: Any, at: Any) -> list[Any]:
            indexing = types.void(kind, types.intp, types.intp)
            places = ((array, builder.add(first, first.type(i)), at) for i in range(LANES))
            return [_address(context, builder, indexing, place) for place in places]

        vectors = [builder.load(address, align=4) for address in rows(matrix, *values[:3])]
        half = LANES // 2
        zipped = [lane for i in range(half) for lane in (i, LANES + i)]
        masks = [
            ir.VectorType(_INT, LANES)([lane + shift for lane in zipped]) for shift in (0, half)
        ]
        for _ in range(4):  # four perfect shuffles transpose 16 x 16
            vectors = [
                builder.shuffle_vector(vectors[i], vectors[half + i], mask)
                for i in range(half)
                for mask in masks
            ]
        for vector, address in zip(
            vectors, rows(to, values[3], values[2], values[2].type(0)), strict=True
        ):
            builder.store(vector, address, align=4)

    return types.void(matrix, types.intp, types.intp, to), build


@intrinsic
def splat(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(builder, context.cast(builder, values[0], number, types.float32))

    return _vector(number), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = "llvm.vector.reduce.fadd.v16f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), values[0], fastmath=("reassoc",))

    return types.float32(vector), build


@intrinsic
def if_positive(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane. A lane that is not a number takes `then`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", values[0], _VECTOR(None)), *values[1:])

    return _vector(test, then, otherwise), build


@intrinsic
def _round(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "llvm.rint.v16f32", _VECTOR, values[0])

    return _vector(vector), build


@intrinsic
def _power_of_two(_: Any, whole: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = ir.VectorType(_INT, LANES)
        exponent = builder.add(builder.fptosi(values[0], integers), integers([127] * LANES))
        return builder.bitcast(builder.shl(exponent, integers([23] * LANES)), _VECTOR)

    return _vector(whole), build


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(operation)
    def _(context: Any) -> Any:
        return lambda left, right: _vector if left == right == _vector else None

    @lower_builtin(operation, _VectorType, _VectorType)
    def _(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=("contract",))  # allows a * b + c fused


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@inlined
def clip(x: Any, limit: float) -> Any:
    high, low = splat(limit), splat(-limit)
    return if_positive(high - x, if_positive(x - low, x, low), high)


@inlined
def exp(x: Any) -> Any:
    """To float32 precision for |x| up to 30, where it levels off: a logistic has long saturated."""
    x = clip(x, 30.0)
    n = _round(x * splat(1.4426950408889634))
    r = x - n * splat(0.693359375) + n * splat(2.12194440e-4)  # ln 2, in two parts
    series = splat(1 / 6) + r * (splat(1 / 24) + r * (splat(1 / 120) + r * splat(1 / 720)))
    return (splat(1) + r * (splat(1) + r * (splat(1 / 2) + r * series))) * _power_of_two(n)
