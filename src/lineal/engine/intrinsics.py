"""Two operations for kernels that Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_CACHE_LINE = 64


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, first: Any, count: Any) -> Any:
    """Start loading `array.flat[first : first + count]` into the cache. It cannot fault."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        start = builder.ptrtoint(builder.gep(data, [arguments[1]]), cgutils.intp_t)
        size = builder.mul(arguments[2], cgutils.intp_t(array.dtype.bitwidth // 8))
        line_start = builder.and_(start, cgutils.intp_t(-_CACHE_LINE))
        lines = line_start, builder.add(start, size), cgutils.intp_t(_CACHE_LINE)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        with cgutils.for_range_slice(builder, *lines) as (line, _):
            address = builder.inttoptr(line, cgutils.voidptr_t)
            builder.call(function, [address, for_reading, keep_close, as_data])

    return types.void(array, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def with_known_shape(typing_context: Any, array: Any, shape: Any) -> Any:
    """The array itself, which must have this shape already. The optimiser can then rely on it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        same = context.make_array(array)(context, builder, arguments[0])
        same.shape = arguments[1]
        if context.enable_nrt:
            context.nrt.incref(builder, array, arguments[0])
        return same._getvalue()

    return array(array, shape), generate
