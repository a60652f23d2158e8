# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A Linux or FreeBSD kernel or module: its build id, its symbols and its functions' code."""

import contextlib
import functools
import hashlib
import io
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_PART_BYTES
from seekscope.base.streams import decompressed, open_stream, read_whole
from seekscope.base.units import SECTOR

# pyelftools checks little, so a damaged file can raise any of these.
_DAMAGED_ELF_ERRORS = (
    ELFError, ConstructError, struct.error, zlib.error, ValueError, OverflowError, IndexError,
    KeyError, TypeError, AttributeError, AssertionError, MemoryError, OSError,
)  # fmt: skip
# A call or a jump: an opcode, then a 32-bit distance from the end of the instruction.
_X86_BRANCH = re.compile(rb"(?=[\xe8\xe9]....)", re.DOTALL)
_X86_BRANCH_BYTES = 5

_ELF_MAGIC = b"\x7fELF"
# Offsets in the x86 boot header, from Documentation/arch/x86/boot.rst.
_SETUP_SECTORS, _BOOT_MAGIC, _PAYLOAD = 0x1F1, 0x202, 0x248
_REMEDY = "Give vmlinux, vmlinuz, a module, or FreeBSD's /boot/kernel/kernel."

# From Documentation/bpf/btf.rst. How many bytes follow a type's record depends on its kind.
_BTF_TYPEDEF, _BTF_FUNC = 8, 12
_BTF_RECORD_BYTES = 12
_FIXED_BYTES = {1: 4, 3: 12, 14: 4, 17: 4}  # INT, ARRAY, VAR, DECL_TAG
# STRUCT, UNION, ENUM, FUNC_PROTO, DATASEC, ENUM64
_MEMBER_BYTES = {4: 12, 5: 12, 6: 8, 13: 8, 15: 12, 19: 12}


class _Function(NamedTuple):
    symbol: str
    section: int
    address: int
    size: int


class KernelBinary:
    """An open kernel or module. Each part is read when first asked for."""

    def __init__(self, elf: Any, name: str) -> None:
        self._elf = elf
        self.name = name  # Safe to print.
        self.is_module = elf["e_type"] == "ET_REL" or elf["e_entry"] == 0

    @functools.cached_property
    def system(self) -> Literal["Linux", "FreeBSD"] | None:
        """The kernel that this belongs to, or None for any other ELF file."""
        sections = {section.name for section in self._elf.iter_sections()}
        if "set_sysinit_set" in sections or "set_modmetadata_set" in sections:
            return "FreeBSD"
        return "Linux" if sections & {".modinfo", "__ksymtab", "__param", ".init.text"} else None

    @functools.cached_property
    def build_id(self) -> str | None:
        """The linker's hash of the contents, in hex."""
        for section in self._elf.iter_sections("SHT_NOTE"):
            for note in section.iter_notes():
                if note["n_type"] == "NT_GNU_BUILD_ID" and note["n_name"] == "GNU":
                    return str(note["n_desc"])
        return None

    @functools.cached_property
    def symbols(self) -> dict[str, bool]:
        """Each name that is defined here, and whether it is a function."""
        btf = self._elf.get_section_by_name(".BTF")
        if not self._symtab and btf and not self.is_module:
            return dict(_btf_symbols(btf.data(), little_endian=self._elf.little_endian))
        return {
            printable(symbol.name): symbol["st_info"]["type"] == "STT_FUNC"
            for symbol in self._symtab
            if symbol.name and symbol["st_shndx"] != "SHN_UNDEF"
        }

    @property
    def has_code_symbols(self) -> bool:
        """Whether it has a symbol table, without which no function's code can be found."""
        return bool(self._functions)

    @property
    def has_debug_info(self) -> bool:
        """Whether it has DWARF strings, without which `was_inlined` is always False."""
        return bool(self._debug_strings)

    def variants(self, function: str) -> list[str]:
        """Return the symbols that the compiler made of `function`: itself, or x.constprop.0."""
        return [one for one in self._variants.get(function, []) if not one.endswith(".cold")]

    def was_inlined(self, function: str) -> bool:
        """Return whether `function` is in the debug information but has no symbol."""
        if function in self._variants or function in self._imports:
            return False
        return b"\0" + function.encode() + b"\0" in self._debug_strings

    @functools.cached_property
    def fingerprints(self) -> dict[str, bytes]:
        """A hash of each function's code that, on x86, does not depend on where its callees lie."""
        starts = {(one.section, one.address): one.symbol for one in self._functions}
        sections = functools.cache(self._elf.get_section)
        data = functools.cache(lambda index: sections(index).data())
        targets = functools.cache(self._relocation_targets)
        hashes: defaultdict[str, Any] = defaultdict(hashlib.sha256)
        for function in sorted(self._functions):
            start = function.address - sections(function.section)["sh_addr"]
            code = bytearray(data(function.section)[start : start + function.size])
            relocated = targets(function.section)
            callees = [relocated[at] for at in range(start, start + len(code)) if at in relocated]
            callees += _zero_branch_distances(code, function, starts)
            hashes[_source_name(function.symbol)].update(code + " ".join(callees).encode())
        return {name: digest.digest() for name, digest in hashes.items()}

    @functools.cached_property
    def _symtab(self) -> list[Any]:
        table = self._elf.get_section_by_name(".symtab")
        return list(table.iter_symbols()) if table else []

    @functools.cached_property
    def _imports(self) -> set[str]:
        return {symbol.name for symbol in self._symtab if symbol["st_shndx"] == "SHN_UNDEF"}

    @functools.cached_property
    def _functions(self) -> list[_Function]:
        return [
            _Function(printable(one.name), one["st_shndx"], one["st_value"], one["st_size"])
            for one in self._symtab
            if one["st_info"]["type"] == "STT_FUNC" and isinstance(one["st_shndx"], int)
        ]

    @functools.cached_property
    def _variants(self) -> dict[str, list[str]]:
        variants = defaultdict(list)
        for symbol, is_function in sorted(self.symbols.items()):
            if is_function:
                variants[_source_name(symbol)].append(symbol)
        return dict(variants)

    @functools.cached_property
    def _debug_strings(self) -> bytes:
        section = self._elf.get_section_by_name(".debug_str")
        return b"\0" + bytes(section.data()) if section else b""

    def _relocation_targets(self, section: int) -> dict[int, str]:
        """Return the symbol that each relocation in `section` refers to, by its offset."""
        if self._elf["e_type"] != "ET_REL":
            return {}
        return {
            entry["r_offset"]: _source_name(printable(self._symtab[entry["r_info_sym"]].name))
            for table in self._elf.iter_sections("SHT_RELA")
            if table["sh_info"] == section
            for entry in table.iter_relocations()
        }


def _source_name(symbol: str) -> str:
    return symbol.partition(".")[0]


def _zero_branch_distances(
    code: bytearray, function: _Function, starts: dict[tuple[int, int], str]
) -> list[str]:
    """Zero the distance in each call or jump to a function, and return those functions' names.

    No disassembler is needed: other bytes hardly ever point at a function's first byte.
    """
    callees = []
    for opcode in [match.start() for match in _X86_BRANCH.finditer(bytes(code))]:
        (distance,) = struct.unpack_from("<i", code, opcode + 1)
        end = opcode + _X86_BRANCH_BYTES
        callee = starts.get((function.section, function.address + end + distance))
        if callee and distance:
            code[opcode + 1 : end] = bytes(4)
            callees.append(_source_name(callee))
    return callees


@contextlib.contextmanager
def open_binary(path: Path) -> Iterator[KernelBinary]:
    """Yield the kernel or module at `path`. Damage found in the block raises SeekscopeError."""
    name = printable(path)
    with _open_elf(path) as file:
        try:
            yield KernelBinary(ELFFile(file), name)
        except _DAMAGED_ELF_ERRORS as error:
            raise SeekscopeError(
                f"{name} is a damaged ELF file ({printable(str(error)[:100])})",
                "Build or copy it again.",
            ) from error


def _open_elf(path: Path) -> BinaryIO:
    """Open the ELF file at `path`, which may be compressed or inside an x86 boot image."""
    name = printable(path)
    if path.exists() and not path.is_file():
        raise SeekscopeError(f"{name} is not a regular file", _REMEDY)
    with open_stream(path) as stream:
        if stream.head.startswith(_ELF_MAGIC) and not stream.compressed:
            return path.open("rb")
        data = read_whole(stream, MAX_PART_BYTES)
    if data[_BOOT_MAGIC : _BOOT_MAGIC + 4] == b"HdrS" and len(data) >= _PAYLOAD + 8:
        data = _kernel_in_boot_image(data, name)
    if not data.startswith(_ELF_MAGIC):
        raise SeekscopeError(f"{name} is not an ELF file and holds none", _REMEDY)
    return io.BytesIO(data)


def _kernel_in_boot_image(boot_image: bytes, name: str) -> bytes:
    offset, length = struct.unpack_from("<II", boot_image, _PAYLOAD)
    start = (boot_image[_SETUP_SECTORS] + 1) * SECTOR + offset
    payload = boot_image[start : start + length]
    # The last four bytes hold the decompressed size. Stop there, or they would be read as data.
    size = min(int.from_bytes(payload[-4:], "little"), MAX_PART_BYTES)
    return decompressed(io.BytesIO(payload), name).buffered().read(size)


def _btf_symbols(data: bytes, *, little_endian: bool) -> Iterator[tuple[str, bool]]:
    """Yield (name, is a function) for functions and tracepoints, as a symbol table names them.

    The .BTF section is the only place where a stripped Linux kernel names them.
    """
    order = "<" if little_endian else ">"
    header, types, types_size, strings = struct.unpack_from(f"{order}4x4I", data)
    at, end = header + types, header + types + types_size
    while at < end:
        name_at, info = struct.unpack_from(f"{order}II", data, at)
        kind, members = info >> 24 & 0x1F, info & 0xFFFF
        at += _BTF_RECORD_BYTES + _FIXED_BYTES.get(kind, 0) + _MEMBER_BYTES.get(kind, 0) * members
        if kind not in (_BTF_TYPEDEF, _BTF_FUNC):
            continue
        start = header + strings + name_at
        name = data[start : data.index(0, start)].decode("ascii", "replace")
        if kind == _BTF_FUNC:
            yield name, True
        elif name.startswith("btf_trace_"):
            yield name.replace("btf_trace_", "__tracepoint_", 1), False
