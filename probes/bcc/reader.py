# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What tracer.py asks of the reader of a program's maps, and the reader for plain records."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from rings import Rings, binary_lines, ring_macros

_NOT_PLAIN = re.compile(rb"[^!-\[\]-~]")  # All but the printable bytes, less the backslash.


class Reader:
    """Turns what a program leaves in its maps into lines of the protocol."""

    period = 1.0  # Seconds between reads.
    # The programs whose events are lost if the kernel skips them: those whose names end in this.
    essential = b""
    # What is not recorded if the program loads only with a switch of its `fallback` off.
    lacks_without: ClassVar[dict[str, tuple[bytes, ...]]] = {}

    @classmethod
    def macros(cls, parameters: Mapping[str, str]) -> dict[str, object]:
        """Return the macros that the program needs. By default, each parameter is one."""
        return {name.upper(): int(value) for name, value in parameters.items() if value.isdigit()}

    def __init__(self, program: Any, parameters: Mapping[str, str], off: frozenset[str]) -> None:
        """`off` holds the switches of its `fallback` that are off."""
        self._program = program

    def read(self) -> Iterator[bytes]:
        """Yield what has happened since the last call."""
        raise NotImplementedError

    def close(self) -> Iterator[bytes]:
        """Yield all that is left."""
        return self.read()

    def count(self) -> bytes:
        """Return the line that says how many events there have been, if the program sends each."""
        return b""


class RecordReader(Reader):
    """Reads a program that sends a record for each event."""

    period = 0.05
    probe: ClassVar[bytes]
    tag: ClassVar[bytes]
    width: ClassVar[int]  # The size of its struct record.

    @classmethod
    def macros(cls, parameters: Mapping[str, str]) -> dict[str, object]:
        return {**super().macros(parameters), **ring_macros()}

    def __init__(self, program: Any, parameters: Mapping[str, str], off: frozenset[str]) -> None:
        super().__init__(program, parameters, off)
        self._rings = Rings(program, self.width)

    def read(self) -> Iterator[bytes]:
        for records in self._rings.take():
            yield from self._lines(records)
        yield from self._rings.losses(self.probe)

    def _lines(self, records: bytes) -> Iterator[bytes]:
        return binary_lines(self.tag, records, self.width)

    def count(self) -> bytes:
        return b"@sent_%s: %d\n" % (self.tag, self._rings.sent)


class AllocationReader(RecordReader):
    """Reads the programs that include alloc.h."""

    probe, tag, width = b"alloc", b"alloc", 80


def escape(name: bytes) -> bytes:
    """Return `name` as a field of a line."""
    return _NOT_PLAIN.sub(lambda match: b"\\x%02x" % ord(match[0]), name)
