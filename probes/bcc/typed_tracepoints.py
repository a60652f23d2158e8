# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Attaches programs to raw tracepoints with BTF types (tp_btf), which bcc cannot do itself.

Such a program follows the kernel's pointers with plain loads. Any other needs a call for each.
"""

from __future__ import annotations

import ctypes
import os
import struct
from typing import Any

from btf import Btf
from kernel import UnusableError

# The number of the system call bpf(2), by the machine.
_BPF = {"x86_64": 321, "aarch64": 280, "riscv64": 280, "ppc64le": 361, "s390x": 351}
# From linux/bpf.h.
_PROG_LOAD, _RAW_TRACEPOINT_OPEN = 5, 17
_PROG_TYPE_TRACING, _TRACE_RAW_TP = 26, 23
# Type, instruction count, instructions, licence, name, attach type and BTF id of the tracepoint.
_LOAD_ATTRIBUTES = struct.Struct("IIQQ24x16s4xI36xI")
_OPEN_ATTRIBUTES = struct.Struct("8xI")  # The program.
_INSTRUCTION_BYTES = 8
_PREFIX = b"typed__"


def attach_all(program: Any, types: Btf) -> None:
    """Attach each TYPED_EVENT of bcc's `program`, or else clean it up and raise.

    They join its own tables, so that it detaches them as it does any raw tracepoint.
    """
    from bcc.libbcc import lib

    count = lib.bpf_num_functions(program.module)
    names = (lib.bpf_function_name(program.module, index) for index in range(count))
    try:
        for name in [name for name in names if name.startswith(_PREFIX)]:
            event = name[len(_PREFIX) :]
            loaded = _load(program.dump_func(name), event, types)
            program.funcs[name] = program.Function(program, name, loaded)
            attach(program, event)
    except UnusableError:
        program.cleanup()
        raise


def attach(program: Any, event: bytes) -> None:
    """Attach the TYPED_EVENT `event` of `program`, which has been loaded."""
    attributes = _OPEN_ATTRIBUTES.pack(program.funcs[_PREFIX + event].fd)
    program.raw_tracepoint_fds[event] = _bpf(_RAW_TRACEPOINT_OPEN, attributes)


def _load(code: bytes, event: bytes, types: Btf) -> int:
    type_id = types.tracepoint(event.decode())
    if type_id is None:
        raise UnusableError(f"the kernel's BTF has no tracepoint {event.decode()}")
    buffers = [ctypes.create_string_buffer(each) for each in (code, b"GPL")]
    addresses = map(ctypes.addressof, buffers)
    length = len(code) // _INSTRUCTION_BYTES
    fields = (_PROG_TYPE_TRACING, length, *addresses, event[:15], _TRACE_RAW_TP, type_id)
    return _bpf(_PROG_LOAD, _LOAD_ATTRIBUTES.pack(*fields))


def _bpf(command: int, attributes: bytes) -> int:
    machine = os.uname().machine
    if machine not in _BPF:
        raise UnusableError(f"typed tracepoints are not supported on {machine}")
    buffer = ctypes.create_string_buffer(attributes)
    result: int = ctypes.CDLL(None, use_errno=True).syscall(
        _BPF[machine], command, buffer, len(attributes)
    )
    if result < 0:
        reason = os.strerror(ctypes.get_errno())
        raise UnusableError(f"the kernel refused a typed tracepoint: {reason}")
    return result
