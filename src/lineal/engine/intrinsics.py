"""Hints to the processor and the compiler, which Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lineal.engine.arrays import CACHE_LINE


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, first: Any, count: Any) -> Any:
    """Start loading `array.flat[first : first + count]` into the cache. It cannot fault."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        start = builder.ptrtoint(builder.gep(data, [arguments[1]]), cgutils.intp_t)
        size = builder.mul(arguments[2], cgutils.intp_t(array.dtype.bitwidth // 8))
        line_start = builder.and_(start, cgutils.intp_t(-CACHE_LINE))
        lines = line_start, builder.add(start, size), cgutils.intp_t(CACHE_LINE)
        with cgutils.for_range_slice(builder, *lines) as (line, _):
            _ask_for(builder, builder.inttoptr(line, cgutils.voidptr_t))

    return types.void(array, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch_line(typing_context: Any, array: Any, at: Any) -> Any:
    """`prefetch` for the cache line of `array.flat[at]` alone, in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        _ask_for(builder, builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t))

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


def _ask_for(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
    for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(function, [address, for_reading, keep_close, as_data])
