# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Getting at the ELF file inside a compressed module or an x86 boot image."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_PART_BYTES
from seekscope.base.streams import decompressed, open_stream, read_whole
from seekscope.base.units import SECTOR

_ELF = b"\x7fELF"
# Fields of the boot header, from Documentation/arch/x86/boot.rst.
_SETUP_SECTORS, _BOOT_MAGIC, _PAYLOAD = 0x1F1, 0x202, 0x248
_REMEDY = "Give vmlinux, vmlinuz, a module, or FreeBSD's /boot/kernel/kernel."


def open_elf(path: Path) -> BinaryIO:
    """Open the ELF file that `path` is, or that it holds compressed."""
    name = printable(path)
    if path.exists() and not path.is_file():
        raise SeekscopeError(f"{name} is not a regular file", _REMEDY)
    with open_stream(path) as stream:
        if stream.head.startswith(_ELF) and not stream.compressed:
            return path.open("rb")
        data = read_whole(stream, MAX_PART_BYTES)
    if data[_BOOT_MAGIC : _BOOT_MAGIC + 4] == b"HdrS" and len(data) >= _PAYLOAD + 8:
        data = _kernel_in(data, name)
    if not data.startswith(_ELF):
        raise SeekscopeError(f"{name} is not an ELF file and holds none", _REMEDY)
    return io.BytesIO(data)


def _kernel_in(boot_image: bytes, name: str) -> bytes:
    offset, length = struct.unpack_from("<II", boot_image, _PAYLOAD)
    start = (boot_image[_SETUP_SECTORS] + 1) * SECTOR + offset
    payload = boot_image[start : start + length]
    # The last four bytes give the decompressed size. Reading on would take them for more data.
    size = min(int.from_bytes(payload[-4:], "little"), MAX_PART_BYTES)
    return decompressed(io.BytesIO(payload), name).buffered().read(size)
