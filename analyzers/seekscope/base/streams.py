# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading a file or a pipe, packed or not, with a look at its first bytes."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO, cast

import zstandard

from seekscope.base.errors import SeekscopeError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


_HEAD_BYTES = 4096
# Packers give up the whole of a read that meets damage, so ask them for little at a time.
_PACKED_READ_BYTES = 1 << 16
_DAMAGE = (gzip.BadGzipFile, lzma.LZMAError, zlib.error, zstandard.ZstdError, OSError)


class Stream(io.RawIOBase):
    """A file whose `head` can be looked at without using it up."""

    def __init__(self, file: io.BufferedIOBase, name: str, *, packed: bool = False) -> None:
        self.name = name
        self.packed = packed
        self.cut = False  # The packed data ended early. All that came before it is sound.
        self._file = file
        self._unread = b""
        head = b""
        while len(head) < _HEAD_BYTES and (more := self.read(_HEAD_BYTES - len(head))):
            head += more
        self.head = self._unread = head

    def readable(self) -> bool:
        """Always."""
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        """Fill some of `buffer`."""
        view = memoryview(buffer).cast("B")
        if self._unread:
            count = min(len(view), len(self._unread))
            view[:count], self._unread = self._unread[:count], self._unread[count:]
            return count
        try:
            return self._file.readinto1(view[:_PACKED_READ_BYTES] if self.packed else view)
        except EOFError:
            self.cut = True
            return 0
        except _DAMAGE as error:
            raise SeekscopeError(
                f"cannot read {self.name}: {error}", "Copy it again from where it was made."
            ) from error

    def buffered(self) -> BinaryIO:
        """The same bytes, from a file whose reads are short only at the end."""
        return io.BufferedReader(self)


class _Zstandard(io.RawIOBase):
    """zstandard's own reader takes a cut frame for a clean end."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._frame: zstandard.ZstdDecompressionObj | None = None
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        while not self._ready:
            ended = self._frame is None or self._frame.eof
            # 1 KiB unpacks to 32 MiB at most.
            packed = (self._frame and ended and self._frame.unused_data) or self._file.read(1024)
            if not packed:
                if ended:
                    return 0
                raise EOFError
            if self._frame is None or ended:
                self._frame = zstandard.ZstdDecompressor().decompressobj()
            self._ready = memoryview(self._frame.decompress(packed))
        view = memoryview(buffer).cast("B")
        count = min(len(view), len(self._ready))
        view[:count], self._ready = self._ready[:count], self._ready[count:]
        return count


_UNPACKERS: dict[bytes, Callable[[BinaryIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    rb"\xfd7zXZ\0": lzma.LZMAFile,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(_Zstandard(file)),
    rb"BZh\d1AY&SY": bz2.BZ2File,
}


def unpacked(file: BinaryIO, name: str) -> Stream:
    """Return the contents of `file`, unpacking gzip, xz, zstd and bzip2."""
    stream = Stream(cast(io.BufferedIOBase, file), name)
    for magic, unpacker in _UNPACKERS.items():
        if re.match(magic, stream.head):
            return Stream(unpacker(stream.buffered()), name, packed=True)
    return stream
