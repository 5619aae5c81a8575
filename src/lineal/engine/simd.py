"""Vectors as wide as the processor's registers, as values in kernels.

The compiler's own vectoriser suits one long loop. It cannot keep a block of sums in registers, and
it leaves a short row to scalar code. With these, a kernel says which numbers share an instruction.

Vectors take +, -, * and /, with each other or with a number, and a product fuses with the sum that
it feeds. Arrays must be contiguous. Positions are flat, and are not checked.
"""

import itertools
import operator
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_AVX512 = "+avx512f" in _FEATURES
# Where masks are slow, a whole vector is worth a test and a plain instruction.
_QUICK_MASKED_LOAD, _QUICK_MASKED_STORE = "+avx2" in _FEATURES, _AVX512

# The float64 numbers in a vector. Every processor is right with either count.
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
def load_pair(typing_context: Any, array: Any, at: Any, count: Any) -> Any:
    """Like `load`, for a vector of two, which is far quicker than masking a wider one."""
    return _loading(array, _Vector(types.float64, 2))


@intrinsic  # type: ignore[untyped-decorator]
def store(typing_context: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """Write the vector from `at` on, but not its lanes from `count` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _write(builder, vector, _address(context, builder, array, *arguments[:2]), *arguments[2:])

    return types.void(array, types.intp, types.intp, _Vector(array.dtype, vector.count)), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_to(typing_context: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """Like `store`, but add the vector to what is there."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, count = _address(context, builder, array, *arguments[:2]), arguments[2]
        sums = builder.fadd(
            _read(builder, vector, address, count), arguments[3], flags=["contract"]
        )
        _write(builder, vector, address, count, sums)

    return types.void(array, types.intp, types.intp, _Vector(array.dtype, vector.count)), generate


@intrinsic  # type: ignore[untyped-decorator]
def rounded_for(typing_context: Any, array: Any, vector: Any) -> Any:
    """The vector's numbers in the array's precision, so that they can be stored there."""
    rounded = _Vector(array.dtype, vector.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fptrunc(arguments[1], rounded.form)

    return rounded(array, vector), generate


@intrinsic  # type: ignore[untyped-decorator]
def lane(typing_context: Any, vector: Any, place: Any) -> Any:
    """One of the vector's numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return vector.dtype(vector, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def with_lane(typing_context: Any, vector: Any, place: Any, value: Any) -> Any:
    """The vector with one of its numbers replaced."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_element(arguments[0], arguments[2], arguments[1])

    return vector(vector, types.intp, vector.dtype), generate


@intrinsic  # type: ignore[untyped-decorator]
def total(typing_context: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _reducing(vector, lambda builder, left, right: builder.fadd(left, right))


@intrinsic  # type: ignore[untyped-decorator]
def totals(typing_context: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The four totals, as a vector of four lanes, in half the time that they would take apart."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def paired(left: Any, right: Any, count: int) -> Any:
            halves = (_shuffled(builder, left, right, range(at, 2 * count, 2)) for at in (0, 1))
            return builder.fadd(*halves)

        count = a.count
        first, second, third, fourth = arguments
        sums = paired(paired(first, second, count), paired(third, fourth, count), count)
        while (count := count // 2) >= 4:
            sums = paired(sums, sums, count)
        return sums

    return _Vector(a.dtype, 4)(a, a, a, a), generate


@intrinsic  # type: ignore[untyped-decorator]
def larger(typing_context: Any, left: Any, right: Any) -> Any:
    """The larger of each pair of lanes, or the right one where either is NaN."""
    return left(left, left), lambda context, builder, _, arguments: _larger(builder, *arguments)


@intrinsic  # type: ignore[untyped-decorator]
def largest(typing_context: Any, vector: Any) -> Any:
    """The largest lane."""
    return _reducing(vector, _larger)


@intrinsic  # type: ignore[untyped-decorator]
def if_equal(typing_context: Any, vector: Any, number: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where the vector equals the number, and elsewhere `otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted = _repeated(builder, arguments[1], vector.count)
        return builder.select(builder.fcmp_ordered("==", arguments[0], wanted), *arguments[2:])

    return vector(vector, vector.dtype, vector, vector), generate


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


for _name, _form in itertools.product(("add", "sub", "mul", "truediv"), ("", "i")):
    _define(getattr(operator, _form + _name), "f" + _name.removeprefix("true"))


def _loading(array: Any, vector: _Vector) -> Any:
    stored = _Vector(array.dtype, vector.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments[:2])
        loaded = _read(builder, stored, address, arguments[2])
        return loaded if stored == vector else builder.fpext(loaded, vector.form)

    return vector(array, types.intp, types.intp), generate


def _reducing(vector: _Vector, combine: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rest, count = arguments[0], vector.count
        while count := count // 2:
            halves = (_shuffled(builder, rest, rest, range(at, at + count)) for at in (0, count))
            rest = combine(builder, *halves)
        return builder.extract_element(rest, cgutils.int32_t(0))

    return vector.dtype(vector), generate


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _read(builder: Any, vector: _Vector, address: Any, count: Any) -> Any:
    address = builder.bitcast(address, vector.form.as_pointer())

    def masked() -> Any:
        given = address, cgutils.int32_t(4), _mask(builder, vector, count), vector.form(None)
        return _call(builder, "masked.load", vector, vector.form, given)

    if _QUICK_MASKED_LOAD:
        return masked()
    result = cgutils.alloca_once(builder, vector.form)
    with _whole_or_part(builder, vector, count) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=4), result)
        with part:
            builder.store(masked(), result)
    return builder.load(result)


def _write(builder: Any, vector: _Vector, address: Any, count: Any, value: Any) -> None:
    address = builder.bitcast(address, vector.form.as_pointer())

    def masked() -> None:
        given = value, address, cgutils.int32_t(4), _mask(builder, vector, count)
        _call(builder, "masked.store", vector, ir.VoidType(), given)

    if _QUICK_MASKED_STORE:
        masked()
        return
    with _whole_or_part(builder, vector, count) as (whole, part):
        with whole:
            builder.store(value, address, align=4)
        with part:
            masked()


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    assert kind.layout == "C", "flat positions need a contiguous array"
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _whole_or_part(builder: Any, vector: _Vector, count: Any) -> Any:
    return builder.if_else(builder.icmp_signed(">=", count, count.type(vector.count)), likely=True)


def _mask(builder: Any, vector: _Vector, count: Any) -> Any:
    places = ir.VectorType(count.type, vector.count)(list(range(vector.count)))
    return builder.icmp_signed("<", places, _repeated(builder, count, vector.count))


def _repeated(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, cgutils.int32_t(0))
    return _shuffled(builder, single, single, [0] * count)


def _shuffled(builder: Any, left: Any, right: Any, places: Any) -> Any:
    chosen = ir.VectorType(cgutils.int32_t, len(places))(list(places))
    return builder.shuffle_vector(left, right, chosen)


def _call(builder: Any, name: str, vector: _Vector, result: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{vector.count}f{vector.dtype.bitwidth}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
