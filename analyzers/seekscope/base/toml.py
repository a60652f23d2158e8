# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the TOML files that people write: disk models, review sides, workloads."""

import codecs
import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_LINE_BYTES
from seekscope.base.names import printable

__all__ = ["read_toml"]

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
