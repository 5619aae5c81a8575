"""Hints to the compiler and the processor, for loops whose whole body takes a few dozen cycles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def prefetch_line(typing_context: Any, array: Any, at: Any) -> Any:
    """Start loading the cache line of `array.flat[at]`, in one instruction. It cannot fault."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, as_data])

    return types.void(array, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def scratch(typing_context: Any, array: Any, shape: Any) -> Any:
    """Room of this shape, which `array` must have already. The caller must not return it.

    The optimiser can rely on the shape, and it can keep a single number in a register.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        room = context.make_array(array)(context, builder, arguments[0])
        room.shape = arguments[1]
        size = builder.mul(*cgutils.unpack_tuple(builder, arguments[1]))
        local = cgutils.alloca_once(builder, context.get_data_type(array.dtype))
        room.data = builder.select(builder.icmp_signed("==", size, size.type(1)), local, room.data)
        if context.enable_nrt:
            context.nrt.incref(builder, array, arguments[0])
        return room._getvalue()

    return array(array, shape), generate


@intrinsic  # type: ignore[untyped-decorator]
def rounded_for(typing_context: Any, array: Any, vector: Any) -> Any:
    """The vector's numbers in the array's precision, so that they can be stored there."""
    rounded = type(vector)(array.dtype, vector.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fptrunc(arguments[1], rounded.form)

    return rounded(array, vector), generate
