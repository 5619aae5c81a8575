"""Vectors as wide as the processor's registers, as values in kernels.

The compiler's own vectoriser suits one long loop. It cannot keep a block of sums in registers, and
it leaves a short row to scalar code. With these, a kernel says which numbers share an instruction.

Vectors take +, - and *, with each other or with a number, and a product fuses with the sum that it
feeds. Arrays must be contiguous. Positions are flat, and are not checked.
"""

import itertools
import operator
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
_AVX512 = "+avx512f" in _FEATURES
# Where masks are slow, a whole vector is worth a test and a plain instruction.
_QUICK_MASKED_LOAD, _QUICK_MASKED_STORE = "+avx2" in _FEATURES, _AVX512

# The float64 numbers in a vector. Any count gives the right answer.
LANES = 8 if _AVX512 else 4


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or LANES * 64 // dtype.bitwidth
        element = ir.DoubleType() if dtype == types.float64 else ir.FloatType()
        self.form = ir.VectorType(element, self.count)
        super().__init__(f"Vector({dtype}, {self.count})")


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.form))


@intrinsic  # type: ignore[untyped-decorator]
def lanes(typing_context: Any, array: Any) -> Any:
    """How many of the array's numbers fill a vector."""
    return types.intp(array), lambda *_: cgutils.intp_t(_Vector(array.dtype).count)


@intrinsic  # type: ignore[untyped-decorator]
def zeros(typing_context: Any, array: Any) -> Any:
    """A vector of zeros, of the array's type."""
    vector = _Vector(array.dtype)
    return vector(array), lambda *_: vector.form(None)


@intrinsic  # type: ignore[untyped-decorator]
def item(typing_context: Any, array: Any, at: Any) -> Any:
    """`array.flat[at]`, without the test for a negative position."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments))

    return array.dtype(array, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def load(typing_context: Any, array: Any, at: Any, count: Any) -> Any:
    """The numbers from `at` on. Lanes from `count` on are 0, and their memory is not read."""
    return _loading(array, _Vector(array.dtype))


@intrinsic  # type: ignore[untyped-decorator]
def load64(typing_context: Any, array: Any, at: Any, count: Any) -> Any:
    """Like `load`, with float32 numbers turned into float64."""
    return _loading(array, _Vector(types.float64))


@intrinsic  # type: ignore[untyped-decorator]
def store(typing_context: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """Write the vector from `at` on, but not its lanes from `count` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        is_whole = _is_whole(builder, vector, arguments[2], _QUICK_MASKED_STORE)
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(arguments[3], _as_vector_address(builder, address, vector), align=4)
            with part:
                mask = _mask(builder, vector, arguments[2])
                given = arguments[3], address, cgutils.int32_t(4), mask
                _call(builder, "masked.store", vector, ir.VoidType(), given)

    return types.void(array, types.intp, types.intp, _Vector(array.dtype)), generate


@intrinsic  # type: ignore[untyped-decorator]
def total(typing_context: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, count = arguments[0], vector.count
        while count := count // 2:
            halves = (_shuffled(builder, sums, range(at, at + count)) for at in (0, count))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, cgutils.int32_t(0))

    return vector.dtype(vector), generate


@intrinsic  # type: ignore[untyped-decorator]
def larger(typing_context: Any, left: Any, right: Any) -> Any:
    """The larger of each pair of lanes, or the right one where either is NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return left(left, left), generate


def _define(function: Any, instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, _Vector)), None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = signature.return_type
        operands = (
            value
            if kind == vector
            else _repeated(builder, context.cast(builder, value, kind, vector.dtype), vector.count)
            for value, kind in zip(arguments, signature.args, strict=True)
        )
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(function)(lambda _: result_type)
    for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(function, *kinds)(generate)


for _name, _form in itertools.product(("add", "sub", "mul"), ("", "i")):
    _define(getattr(operator, _form + _name), "f" + _name)


def _loading(array: Any, vector: _Vector) -> Any:
    stored = _Vector(array.dtype, vector.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments[:2])
        result = cgutils.alloca_once(builder, stored.form)
        is_whole = _is_whole(builder, stored, arguments[2], _QUICK_MASKED_LOAD)
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(
                    builder.load(_as_vector_address(builder, address, stored), align=4), result
                )
            with part:
                mask = _mask(builder, stored, arguments[2])
                given = address, cgutils.int32_t(4), mask, stored.form(None)
                builder.store(_call(builder, "masked.load", stored, stored.form, given), result)
        loaded = builder.load(result)
        return loaded if stored == vector else builder.fpext(loaded, vector.form)

    return vector(array, types.intp, types.intp), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _as_vector_address(builder: Any, address: Any, vector: _Vector) -> Any:
    return builder.bitcast(address, vector.form.as_pointer())


def _is_whole(builder: Any, vector: _Vector, count: Any, quick_mask: bool) -> Any:
    if quick_mask:
        return cgutils.false_bit
    return builder.icmp_signed(">=", count, count.type(vector.count))


def _mask(builder: Any, vector: _Vector, count: Any) -> Any:
    places = ir.VectorType(count.type, vector.count)(list(range(vector.count)))
    return builder.icmp_signed("<", places, _repeated(builder, count, vector.count))


def _repeated(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, cgutils.int32_t(0))
    return _shuffled(builder, single, [0] * count)


def _shuffled(builder: Any, vector: Any, places: Any) -> Any:
    chosen = ir.VectorType(cgutils.int32_t, len(places))(list(places))
    return builder.shuffle_vector(vector, vector, chosen)


def _call(builder: Any, name: str, vector: _Vector, result: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{vector.count}f{vector.dtype.bitwidth}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
