"""Hot loops: compiled once by numba, kept on disk, and free to run on several threads."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):
    """Loads machine code without first importing the whole compiler, which takes 0.4 s."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """A kernel makes no arrays, so needs no reference counts. It divides by zero as numpy does."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
    compiled: Any = njit(**options)(function)
    # Where neither the install nor the home folder can be written, each run compiles anew.
    with suppress(RuntimeError):
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


# Waiting for scattered rows is most of a kernel's time, so it asks for them early.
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
