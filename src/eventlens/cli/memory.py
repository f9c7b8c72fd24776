"""Allocator settings for a command that works hard and then ends."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def reuse_freed_memory() -> None:
    """Fetching fresh pages from the system is a tenth of a large run. Call before numpy loads."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")
    # A virtual machine hands its free huge pages back to the host, which makes them slow to get.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_TRIM_THRESHOLD, 2**30), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
