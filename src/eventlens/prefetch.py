"""Ask for memory before a kernel needs it. Waiting for scattered rows is most of their time."""

from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# How many steps ahead of its loop a kernel asks. What leads to an address is asked twice as far.
AHEAD = 8


@cast(Any, intrinsic)  # numba's types do not know that it supplies `_typing`.
def prefetch(_typing: Any, array: Any, row: Any) -> Any:
    """`prefetch(array, row)` is only a hint to the processor, so any row is safe."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        held = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, types.intp)
        offset = builder.mul(index, builder.extract_value(held.strides, 0))
        address = cgutils.pointer_add(builder, held.data, offset, cgutils.voidptr_t)
        for_reading, into_all_caches, as_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, for_reading, into_all_caches, as_data])

    return types.void(array, row), build
