# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reads the layout of the running kernel's types from its BTF (Documentation/bpf/btf.rst)."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path

VMLINUX = Path("/sys/kernel/btf/vmlinux")

_MAGIC = 0xEB9F
_HEADER = struct.Struct("HxxIIIII")
_STRUCT, _UNION, _ENUM, _TYPEDEF, _FUNCTION = 4, 5, 6, 8, 12
# A type is three words, then by its kind some more, and some for each of its items.
_TYPE_WORDS = 3
_MORE_WORDS = {1: 1, 3: 3, 14: 1, 17: 1}
_ITEM_WORDS = {_STRUCT: 3, _UNION: 3, _ENUM: 2, 13: 2, 15: 3, 19: 3}
_LAST_KIND = 19


class Btf:
    """The types of one kernel. A question about something that it lacks gets None."""

    def __init__(self, data: bytes) -> None:
        """Raise ValueError unless `data` is BTF that this can read."""
        if len(data) < _HEADER.size or _HEADER.unpack_from(data)[0] != _MAGIC:
            raise ValueError("it is not BTF")
        _, start, types, types_size, strings, strings_size = _HEADER.unpack_from(data)
        if start + max(types + types_size, strings + strings_size) > len(data) or types_size % 4:
            raise ValueError("its BTF is cut short")
        self._words = memoryview(data)[start + types :][:types_size].cast("I")
        self._strings = data[start + strings :][:strings_size]
        self._places = [0]  # Each type's first word, by its number. Number 0 is void.
        self._named: dict[tuple[int, bytes], list[int]] = {}  # Places, by kind and name.
        self._enums: list[int] = []
        self._index()

    def _index(self) -> None:
        words, place = self._words, 0
        while place + _TYPE_WORDS <= len(words):
            kind, items = words[place + 1] >> 24 & 0x7F, words[place + 1] & 0xFFFF
            if kind > _LAST_KIND:
                raise ValueError(f"its BTF has types of the unknown kind {kind}")
            self._places.append(place)
            if kind in (_STRUCT, _TYPEDEF, _FUNCTION):
                self._named.setdefault((kind, self._name(place)), []).append(place)
            elif kind == _ENUM:
                self._enums.append(place)
            place += _TYPE_WORDS + _MORE_WORDS.get(kind, 0) + _ITEM_WORDS.get(kind, 0) * items

    def _name(self, place: int) -> bytes:
        start = self._words[place]
        return self._strings[start : self._strings.find(0, start)]

    def _items(self, place: int, words: int) -> range:
        first = place + _TYPE_WORDS
        return range(first, first + words * (self._words[place + 1] & 0xFFFF), words)

    def _members(self, place: int) -> Iterator[tuple[bytes, int]]:
        """Yield each member's name and offset in bits, with those of members that have no name."""
        if self._words[place + 1] >> 24 & 0x7F not in (_STRUCT, _UNION):
            return
        for item in self._items(place, _ITEM_WORDS[_STRUCT]):
            name, bits = self._name(item), self._words[item + 2] & 0xFFFFFF
            if name:
                yield name, bits
            else:
                inner = self._members(self._places[self._words[item + 1]])
                yield from ((name, bits + more) for name, more in inner)

    def offset(self, structure: str, member: str) -> int | None:
        """Return the offset of a structure's member, in bytes."""
        for place in self._named.get((_STRUCT, structure.encode()), ()):
            bits = dict(self._members(place)).get(member.encode())
            if bits is not None:
                return bits // 8
        return None

    def tracepoint(self, name: str) -> int | None:
        """Return the number of a raw tracepoint's type."""
        for place in self._named.get((_TYPEDEF, f"btf_trace_{name}".encode()), ()):
            return self._places.index(place, 1)
        return None

    def constants(self) -> dict[str, int]:
        """Return the value of every enumerator."""
        items = (item for place in self._enums for item in self._items(place, _ITEM_WORDS[_ENUM]))
        return {self._name(item).decode(): self._words[item + 1] for item in items}

    def parameters(self, function: str) -> int | None:
        """Return how many parameters a function has."""
        for place in self._named.get((_FUNCTION, function.encode()), ()):
            prototype = self._places[self._words[place + 2]]
            return self._words[prototype + 1] & 0xFFFF
        return None
