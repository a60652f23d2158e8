# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the text files that people write: UTF-8, or UTF-16 with a byte-order mark."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar, cast

import msgspec
import webencodings

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_LINE_BYTES
from seekscope.base.streams import Stream, open_stream, read_whole

_T = TypeVar("_T")
_CHUNK_BYTES = 4 << 20
_MAX_TEXT_BYTES = 256 << 20


def decoded(stream: Stream) -> Iterator[str]:
    r"""Yield the text of `stream`, a few MiB at a time. An invalid byte becomes \xNN."""
    file = stream.buffered()
    chunks = iter(lambda: file.read(_CHUNK_BYTES), b"")
    text, _ = webencodings.iter_decode(chunks, "utf-8", "backslashreplace")
    return cast(Iterator[str], text)


def whole_text(stream: Stream, errors: str = "backslashreplace") -> str:
    """Return all the text of `stream`."""
    text: str = webencodings.decode(read_whole(stream, _MAX_TEXT_BYTES), "utf-8", errors)[0]
    if "\0" in text:
        raise SeekscopeError(
            f"{stream.name} is not a text file, or is UTF-16 with no byte-order mark",
            "Check that it is the file you meant, and save it as UTF-8.",
        )
    is_json = text.startswith("{")
    if not is_json and max(map(len, text.splitlines()), default=0) > MAX_LINE_BYTES:
        raise SeekscopeError(f"{stream.name} has a line longer than the limit of 1 MiB")
    return text


def read_text(path: Path, errors: str = "backslashreplace") -> str:
    """Return the text of `path`, or of stdin for "-"."""
    with open_stream(path) as stream:
        return whole_text(stream, errors)


def read_toml(path: Path, struct: type[_T], remedy: str) -> _T:
    """Return the TOML file `path` as a msgspec `struct`. Any error ends in `remedy`."""
    try:
        with open_stream(path) as stream:
            text, _ = webencodings.decode(read_whole(stream, MAX_LINE_BYTES), "utf-8", "strict")
        return msgspec.convert(tomllib.loads("\n".join(text.splitlines())), struct)
    except SeekscopeError as error:
        raise SeekscopeError(error.problem, remedy) from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SeekscopeError(f"{printable(path)}: {error}", remedy) from error
