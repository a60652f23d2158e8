# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A context manager for bare file descriptors."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def closing(fd: int) -> Iterator[int]:
    """Yield `fd`, and close it afterwards."""
    try:
        yield fd
    finally:
        os.close(fd)
