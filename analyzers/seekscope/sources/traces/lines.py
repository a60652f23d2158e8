# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Text as people save it, cut into batches of lines."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_LINE_BYTES

_COLOUR = r"\x1b\[[0-9;]*m"
_CHUNK_BYTES = 4 << 20
# Polars holds only valid text, so other bytes travel as these private-use characters.
_STRAY = 0x10FF00
_TO_SURROGATES = {_STRAY + byte: 0xDC00 + byte for byte in range(0x80, 0x100)}


def _keep_stray_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    return "".join(chr(_STRAY + byte) for byte in stray), error.end


codecs.register_error("seekscope-stray", _keep_stray_bytes)


def original_bytes(text: str) -> bytes:
    """Return the bytes that a part of a line was read from."""
    return text.translate(_TO_SURROGATES).encode("utf-8", "surrogateescape")


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for name, high_bytes in (("utf-16-le", head[1:64:2]), ("utf-16-be", head[0:64:2])):
        if len(high_bytes) > 8 and not any(high_bytes) and any(head[:64]):
            return name
    return "utf-8"


def line_batches(file: BinaryIO, name: str) -> Iterator[pl.Series]:
    """Yield the lines that are not blank, stripped, whatever the encoding and line ends."""
    data = file.read(_CHUNK_BYTES)
    decoder = codecs.getincrementaldecoder(_encoding(data))("seekscope-stray")
    rest = ""
    while data or rest:
        # A byte-order mark can also lie in the middle of files that were joined.
        text = rest + decoder.decode(data, final=not data).replace("\ufeff", "").replace("\r", "\n")
        whole, _, rest = text.rpartition("\n") if data else (text, "", "")
        lines = pl.Series("line", whole.split("\n"), pl.String)
        if len(rest) > MAX_LINE_BYTES or (lines.str.len_bytes() > MAX_LINE_BYTES).any():
            raise SeekscopeError(
                f"{name} has a line of more than 1 MiB, which is the limit",
                "Check that it is a capture or a block trace.",
            )
        lines = lines.str.replace_all(_COLOUR, "").str.strip_chars()
        lines = lines.filter(lines.str.strip_chars(',;|" \t\x1a') != "")
        if len(lines):
            yield lines
        data = file.read(_CHUNK_BYTES)
