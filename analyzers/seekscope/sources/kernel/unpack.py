# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Getting at the ELF file inside a compressed module or an x86 boot image."""

import gzip
import io
import lzma
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

import zstandard

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_PART_BYTES

_ELF = b"\x7fELF"
# Fields of the boot header, from Documentation/arch/x86/boot.rst.
_SETUP_SECTORS, _BOOT_MAGIC, _PAYLOAD = 0x1F1, 0x202, 0x248
_REMEDY = "Give vmlinux, vmlinuz, a module, or FreeBSD's /boot/kernel/kernel."


def open_elf(path: Path) -> BinaryIO:
    """Open `path`, or the ELF file that is packed in it."""
    if path.exists() and not path.is_file():
        raise SeekscopeError(f"{printable(path)} is not a regular file", _REMEDY)
    with path.open("rb") as file:
        head = file.read(_PAYLOAD + 8)
        if head.startswith(_ELF):
            return path.open("rb")
        try:
            unpacked = _decompress(_payload(file, head))
        except (EOFError, lzma.LZMAError, zlib.error, zstandard.ZstdError, OSError) as error:
            raise SeekscopeError(f"cannot unpack {printable(path)}: {error}", _REMEDY) from error
    if not unpacked.startswith(_ELF):
        raise SeekscopeError(f"{printable(path)} is not an ELF file and holds none", _REMEDY)
    return io.BytesIO(unpacked)


def _payload(file: BinaryIO, head: bytes) -> bytes:
    if head[_BOOT_MAGIC:].startswith(b"HdrS") and len(head) == _PAYLOAD + 8:
        offset, length = struct.unpack_from("<II", head, _PAYLOAD)
        file.seek((head[_SETUP_SECTORS] + 1) * 512 + offset)
        return file.read(min(length, MAX_PART_BYTES))
    file.seek(0)
    return file.read(MAX_PART_BYTES)


def _decompress(packed: bytes) -> bytes:
    # Each of these stops at the end of the stream: a boot image has its size appended.
    if packed.startswith(b"\xfd7zXZ"):
        return lzma.LZMADecompressor().decompress(packed, MAX_PART_BYTES)
    if packed.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_PART_BYTES)
    if packed.startswith(b"\x28\xb5\x2f\xfd"):
        return zstandard.ZstdDecompressor().stream_reader(packed).read(MAX_PART_BYTES)
    return b""
