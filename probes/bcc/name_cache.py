# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reads names.c and names-xfs.c: their misses, and the counts of hits."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from typing import Any

from kernel import map_array, now, possible_cpus
from reader import RecordReader, escape
from rings import binary_lines

_NAME_BYTES_OFFSET, _NAME_OFFSET = 36, 120  # In struct record.
# The first words of struct totals, and the function whose probe counts each.
_TOTALS = {
    b"hits": b"lookup_fast",
    b"negative_hits": b"lookup_fast",
    b"dotdot_steps": b"handle_dots",
}
_TOTALS_WORDS = 8
_DIRECTORY = struct.Struct("QQ64s")
_COUNT_NANOSECONDS = 1_000_000_000


class MissReader(RecordReader):
    """Reads a program that only sends misses."""

    probe, tag, width = b"names", b"miss", _NAME_OFFSET + 256
    period = 0.01  # Its records are large, so the smallest ring holds only 5,000.
    essential = b"xfs_lookup"

    def _lines(self, records: bytes) -> Iterator[bytes]:
        """Yield `records`, cut to the words that the longest name among them needs."""
        longest = max(records[_NAME_BYTES_OFFSET :: self.width])
        kept = (_NAME_OFFSET + longest + 7) // 8
        words = memoryview(records).cast("Q")
        cut = memoryview(bytearray(len(records) // self.width * kept * 8)).cast("Q")
        for word in range(kept):
            cut[word::kept] = words[word :: self.width // 8]
        return binary_lines(self.tag, cut.tobytes(), kept * 8)


class NameCacheReader(MissReader):
    """Reads names.c."""

    essential = b"on_lookup"

    @classmethod
    def macros(cls, parameters: Mapping[str, str]) -> dict[str, object]:
        return {**super().macros(parameters), "CPUS": possible_cpus()}

    def __init__(self, program: Any, parameters: Mapping[str, str], off: frozenset[str]) -> None:
        super().__init__(program, parameters, off)
        self._totals = memoryview(map_array(program["totals"])).cast("Q")
        self._counted = {
            name: 0
            for name, function in _TOTALS.items()
            if any(probe.endswith(function) for probe in program.funcs)
        }
        self._last_count = now()
        for function in parameters["lookup_functions"].encode().split():
            program.attach_kretprobe(event=function, fn_name=b"on_lookup_return")
            program.attach_kprobe(event=function, fn_name=b"on_lookup")

    def read(self) -> Iterator[bytes]:
        yield from super().read()
        if now() > self._last_count + _COUNT_NANOSECONDS:
            yield from self._counts()

    def close(self) -> Iterator[bytes]:
        yield from super().read()
        yield from self._counts()
        # These are still waiting for their answers. A miss's time is that of its end.
        for _, question in self._program["asked"].items():
            yield from self._lines(struct.pack("q", now()) + bytes(question)[8 : self.width])
        yield from self._counts_by_directory()

    def _counts(self) -> Iterator[bytes]:
        self._last_count = now()
        for word, name in enumerate(_TOTALS):
            if name in self._counted:
                total = sum(self._totals[word::_TOTALS_WORDS])
                more, self._counted[name] = total - self._counted[name], total
                yield b"count\t%d\tnames.%s\t\t\t\t%d\n" % (self._last_count, name, more)

    def _counts_by_directory(self) -> Iterator[bytes]:
        for ino, value in self._program["directories"].items():
            hits, negative_hits, name = _DIRECTORY.unpack(bytes(value))
            line = b"count\t%d\tnames.%%s_by_parent\t\t%d\t%%s\t%%d\n" % (now(), ino.value)
            if hits:
                yield line % (b"hits", b"", hits)
            if negative_hits:
                yield line % (b"negative_hits", escape(name.rstrip(b"\0")), negative_hits)
