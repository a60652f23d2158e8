# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Setting glibc's malloc for work that makes and frees arrays of a few MiB all the time.

Left alone, it returns each to the kernel, and faults the next one in a page at a time.
"""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MOST_KEPT_BYTES = 64 << 20
_LARGEST_REUSED_BYTES = 8 << 20  # The columns of a large tree would leave holes in the heap.


def reuse_freed_memory() -> None:
    """Have this process keep some freed memory, if its C library has the setting."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT_BYTES)
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
