# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading a whole text file that a person may have saved on any system."""

import codecs
import sys
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_LINE_BYTES
from seekscope.base.names import printable

__all__ = ["read_text"]

_MAX_BYTES = 256 << 20


def read_text(path: Path) -> str:
    """Return the UTF-8 or UTF-16 text of `path`, which is - for stdin."""
    name = printable(path)
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) if name == "-" else path.open("rb") as f:
            raw = f.read(_MAX_BYTES + 1)
    except OSError as error:
        raise SeekscopeError(f"cannot read {name}: {error.strerror}") from error
    if len(raw) > _MAX_BYTES:
        raise SeekscopeError(f"{name} is larger than the limit of {_MAX_BYTES >> 20} MiB")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = raw.decode("utf-16" if wide else "utf-8-sig", "replace")
    if "\0" in text:
        raise SeekscopeError(f"{name} is not a text file", "Check that it is the file you meant.")
    if max(map(len, text.splitlines()), default=0) > MAX_LINE_BYTES and text[:1] != "{":
        raise SeekscopeError(f"{name} has a line longer than the limit of 1 MiB")
    return text
