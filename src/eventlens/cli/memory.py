"""Allocator settings for a command that works hard and then ends."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def reuse_freed_memory() -> None:
    """Fetching fresh pages from the system is a tenth of a large run. Call before polars loads."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:10000,narenas:1")
    if platform.libc_ver()[0] == "glibc":
        os.environ.setdefault("POLARS_THP", "1")
        for option, value in ((_M_TRIM_THRESHOLD, 2**30), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
