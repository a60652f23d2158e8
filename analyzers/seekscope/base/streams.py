# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening a file or stdin for reading, and decompressing it if it is compressed."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import zstandard

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import format_bytes

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


STDIN = Path("-")
_HEAD_BYTES = 4096
# A decompressor discards all of a read that meets damage, so small reads recover more.
_COMPRESSED_READ_BYTES = 1 << 16
_DAMAGE = (gzip.BadGzipFile, lzma.LZMAError, zlib.error, zstandard.ZstdError, OSError)


class Stream(io.RawIOBase):
    """A file whose first bytes, `head`, can be inspected before it is read."""

    def __init__(self, file: io.BufferedIOBase, name: str, *, compressed: bool = False) -> None:
        self.name = name
        self.compressed = compressed
        self.cut = False  # The compressed data ended early. What came before is valid.
        self._file = file
        self._unread = b""
        head = b""
        while len(head) < _HEAD_BYTES and (more := self.read(_HEAD_BYTES - len(head))):
            head += more
        self.head = self._unread = head

    def readable(self) -> bool:
        """Return True: a stream is only ever read."""
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        """Read into `buffer` and return the number of bytes, which is 0 at the end."""
        view = memoryview(buffer).cast("B")
        if self._unread:
            count = min(len(view), len(self._unread))
            view[:count], self._unread = self._unread[:count], self._unread[count:]
            return count
        try:
            return self._file.readinto1(view[:_COMPRESSED_READ_BYTES] if self.compressed else view)
        except EOFError:
            self.cut = True
            return 0
        except _DAMAGE as error:
            raise SeekscopeError(
                f"cannot read {self.name}: {error}", "Copy it again from where it was made."
            ) from error

    def buffered(self) -> BinaryIO:
        """Return the same bytes as a file whose reads are short only at the end."""
        return io.BufferedReader(self)


class _Zstandard(io.RawIOBase):
    """Reads zstd, and raises EOFError at a cut frame, which the library's reader ignores."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._frame: zstandard.ZstdDecompressionObj | None = None
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        while not self._ready:
            ended = self._frame is None or self._frame.eof
            # 1 KiB expands to 32 MiB at most.
            left_over = self._frame.unused_data if self._frame and ended else b""
            compressed = left_over or self._file.read(1024)
            if not compressed:
                if ended:
                    return 0
                raise EOFError
            if self._frame is None or ended:
                self._frame = zstandard.ZstdDecompressor().decompressobj()
            self._ready = memoryview(self._frame.decompress(compressed))
        view = memoryview(buffer).cast("B")
        count = min(len(view), len(self._ready))
        view[:count], self._ready = self._ready[:count], self._ready[count:]
        return count


_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    rb"\xfd7zXZ\0": lzma.LZMAFile,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(_Zstandard(file)),
    rb"BZh\d1AY&SY": bz2.BZ2File,
}


def decompressed(file: BinaryIO, name: str) -> Stream:
    """Return the contents of `file`, decompressing gzip, xz, zstd and bzip2."""
    stream = Stream(cast(io.BufferedIOBase, file), name)
    for magic, decompressor in _DECOMPRESSORS.items():
        if re.match(magic, stream.head):
            return Stream(decompressor(stream.buffered()), name, compressed=True)
    return stream


def open_file(path: Path) -> BinaryIO:
    """Open `path` as it is, for a reader that seeks."""
    try:
        return path.open("rb")
    except OSError as error:
        raise SeekscopeError(f"cannot read {printable(path)}: {error.strerror}") from error


@contextlib.contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    """Yield the decompressed contents of `path`, or of stdin for "-"."""
    if path == STDIN:
        if sys.stdin.isatty():
            raise SeekscopeError("stdin is a terminal", "Pipe the input in, or name a file.")
        yield decompressed(sys.stdin.buffer, "stdin")
        return
    with open_file(path) as file:
        yield decompressed(file, printable(path))


def read_whole(stream: Stream, limit: int) -> bytes:
    """Return all of `stream`. Refuse one that is cut short, or longer than `limit` bytes."""
    data = stream.buffered().read(limit + 1)
    if len(data) > limit:
        raise SeekscopeError(f"{stream.name} is larger than the limit of {format_bytes(limit)}")
    if stream.cut:
        raise SeekscopeError(f"{stream.name} is cut short", "Copy it again from where it was made.")
    return data
