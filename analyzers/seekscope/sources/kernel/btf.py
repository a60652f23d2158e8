# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading a .BTF section, the only place where a stripped Linux kernel names its functions."""

import struct
from collections.abc import Iterator

# From Documentation/bpf/btf.rst. How many bytes follow a type's record depends on its kind.
_TYPEDEF, _FUNC = 8, 12
_RECORD_BYTES = 12
_FIXED_BYTES = {1: 4, 3: 12, 14: 4, 17: 4}  # INT, ARRAY, VAR, DECL_TAG
# STRUCT, UNION, ENUM, FUNC_PROTO, DATASEC, ENUM64
_MEMBER_BYTES = {4: 12, 5: 12, 6: 8, 13: 8, 15: 12, 19: 12}


def btf_symbols(data: bytes, *, little_endian: bool) -> Iterator[tuple[str, bool]]:
    """Yield (name, is a function) for functions and tracepoints, as a symbol table names them."""
    order = "<" if little_endian else ">"
    header, types, types_size, strings = struct.unpack_from(f"{order}4x4I", data)
    at, end = header + types, header + types + types_size
    while at < end:
        name_at, info = struct.unpack_from(f"{order}II", data, at)
        kind, members = info >> 24 & 0x1F, info & 0xFFFF
        at += _RECORD_BYTES + _FIXED_BYTES.get(kind, 0) + _MEMBER_BYTES.get(kind, 0) * members
        if kind not in (_TYPEDEF, _FUNC):
            continue
        start = header + strings + name_at
        name = data[start : data.index(0, start)].decode("ascii", "replace")
        if kind == _FUNC:
            yield name, True
        elif name.startswith("btf_trace_"):
            yield name.replace("btf_trace_", "__tracepoint_", 1), False
