# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The letters by which Linux's block tracers describe a request: "RA", "FWS", "DS"."""

import re

from seekscope.capture.schema import IoFlag

__all__ = ["decode_rwbs"]

# A leading F asks for a flush first. Write-zeroes is NS up to Linux 6.1, and WZ in later kernels.
_RWBS = re.compile(r"F?(WZ|DE|Z[A-Z]*?|[RWDNF])([FASMEUB]*)")
_OPS = {"R": "read", "W": "write", "F": "flush", "D": "discard", "DE": "discard", "WZ": "zero"}
_FLAGS = {"A": IoFlag.READAHEAD, "S": IoFlag.SYNC, "M": IoFlag.METADATA}


def decode_rwbs(letters: str) -> tuple[str, int] | None:
    """Return the `io.op` and `io.flags` that `letters` stand for, or None if they are junk."""
    match = _RWBS.fullmatch(letters)
    if not match:
        return None
    op = "zero" if match[1] == "N" and "S" in match[2] else _OPS.get(match[1], "other")
    return op, sum(flag for letter, flag in _FLAGS.items() if letter in match[2])
