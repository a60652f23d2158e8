# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A bcc program's source, completed with what kernel.h's macros need from the running kernel."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import btf
import kernel
import typed_tracepoints
from kernel import UnusableError

_EVENTS = Path("/sys/kernel/tracing/events")
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_EVENT = re.compile(r"^EVENT\((\w+), (\w+)\)", re.MULTILINE)
_MEMBER = re.compile(r"\b(?:OFFSET|READ64|READ32|LOAD64|LOAD32)\((\w+), (\w+)")
_FIELD = re.compile(r"field:[^;]*?(\w+)(\[\w*\])?;\s+offset:(\d+);\s+size:(\d+);\s+signed:(\d)")


class Program:
    """A file such as io.c. Its header says what it records (docs/line-protocol.md)."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._text = _with_includes(path)
        self.header = dict(re.findall(r"^// (\w+): (.+)$", path.read_text(), re.MULTILINE))

    def source(self, macros: Mapping[str, object], types: btf.Btf | None) -> str:
        """Return the text to compile, with `macros` defined."""
        macros = {**macros, **(self._btf_macros(types) if types else {})}
        defines = (f"#define {name} {value}" for name, value in macros.items())
        events = (_event_struct(*event) for event in _EVENT.findall(self._text))
        return "\n".join([*defines, *events, self._text])

    def load(self, macros: Mapping[str, object], *, with_btf: bool) -> Any:
        """Compile it with `macros` defined, attach its probes, and return bcc's object for it."""
        types = kernel_types() if with_btf else None
        loaded = kernel.load(self.name, self.source(macros, types))
        if types:
            typed_tracepoints.attach_all(loaded, types)
        return loaded

    @property
    def uses_btf(self) -> bool:
        """Whether any part of it reads the kernel's structures."""
        return any(member != ("type", "member") for member in _MEMBER.findall(self._text))

    def _btf_macros(self, types: btf.Btf) -> dict[str, int]:
        """Return those that the kernel has a value for. The use of any other fails to compile."""
        found = {
            f"OFFSET_{structure}_{member}": types.offset(structure, member)
            for structure, member in _MEMBER.findall(self._text)
        }
        constants = types.constants()
        for name in re.findall(r"\bCONSTANT\((\w+)\)", self._text):
            found[f"CONSTANT_{name}"] = constants.get(name)
        for name in re.findall(r"\bHAS_EVENT\((\w+)\)", self._text):
            found[f"HAS_EVENT_{name}"] = int(types.tracepoint(name) is not None)
        for name in re.findall(r"\bPARAMETERS\((\w+)\)", self._text):
            found[f"PARAMETERS_{name}"] = types.parameters(name)
        return {name: value for name, value in found.items() if value is not None}


def kernel_types() -> btf.Btf:
    """Return the running kernel's types."""
    try:
        if sys.maxsize < 1 << 32:
            raise ValueError("the programs read 64-bit pointers")
        return btf.Btf(btf.VMLINUX.read_bytes())
    except (OSError, ValueError) as error:
        raise UnusableError(f"cannot read the kernel's types: {error}") from error


def _with_includes(path: Path) -> str:
    """Return a file with its own headers pasted in, as bcc rewrites the use of maps only there."""
    return _INCLUDE.sub(lambda match: _with_includes(path.parent / match[1]), path.read_text())


def _event_struct(group: str, name: str) -> str:
    """Return the structure of a tracepoint's event. bcc's own would need a module's headers."""
    try:
        description = (_EVENTS / group / name / "format").read_text()
    except OSError as error:
        raise UnusableError(f"the kernel has no tracepoint {group}:{name}") from error
    return f"struct event_{name} {{ {' '.join(_fields(description))} }};"


def _fields(description: str) -> Iterator[str]:
    end = 0
    for name, is_array, offset, size, signed in _FIELD.findall(description):
        if int(offset) > end:
            yield f"u8 before_{name}[{int(offset) - end}];"
        if is_array or size not in ("1", "2", "4", "8"):
            yield f"u8 {name}[{size}];"
        else:
            yield f"{'s' if signed == '1' else 'u'}{8 * int(size)} {name};"
        end = int(offset) + int(size)
