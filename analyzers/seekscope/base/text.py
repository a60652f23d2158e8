# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the TOML files that people write: disk models, review sides, workloads."""

import codecs
import sys
import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_LINE_BYTES

_T = TypeVar("_T")


def read_toml(path: Path, shape: type[_T], remedy: str) -> _T:
    """Read `path` as the msgspec struct `shape`, or fail with one message that ends in `remedy`."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_LINE_BYTES + 1)
        if len(raw) > MAX_LINE_BYTES:
            raise ValueError("it is larger than 1 MiB")
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = raw.decode("utf-16" if wide else "utf-8-sig")
        return msgspec.convert(tomllib.loads("\n".join(text.splitlines())), shape)
    except OSError as error:
        raise SeekscopeError(f"cannot read {printable(path)}: {error.strerror}", remedy) from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SeekscopeError(f"{printable(path)}: {error}", remedy) from error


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
