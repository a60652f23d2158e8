# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Counters that were kept in the kernel: `count` lines, and maps as bpftrace prints them."""

from dataclasses import dataclass, field

import polars as pl

from seekscope.capture.schema import frame
from seekscope.sources.spool.fields import MAX_TIME, number, text, unescape

_KEYS = (b"disk", b"key", b"label")
_MAX_MAPS = 1 << 10

_Row = tuple[int, str, int | None, int | None, bytes | None, int]


@dataclass
class _Map:
    name: str
    time: int = 0
    keys: list[bytes] = field(default_factory=list)
    cumulative: bool = False
    totals: dict[bytes, int] = field(default_factory=dict)


class Counters:
    """Turns them into rows of the table "counters". A bad line raises ValueError."""

    def __init__(self, disk_ids: dict[bytes, int]) -> None:
        self._disk_ids = disk_ids
        self._maps: dict[bytes, _Map] = {}
        self._rows: list[_Row] = []

    def count(
        self,
        time: bytes,
        name: bytes,
        disk: bytes,
        key: bytes,
        label: bytes,
        value: bytes,
        *_: bytes,
    ) -> None:
        """Take a `count` line."""
        self._add(number(time), text(name), disk, key, label, number(value))

    def counter(self, time: bytes, name: bytes, keys: bytes, kind: bytes, *_: bytes) -> None:
        """Take the announcement of a map."""
        names = keys.split(b",") if keys else []
        in_order = names == [key for key in _KEYS if key in names]
        if not in_order or kind not in (b"total", b"delta") or len(self._maps) > _MAX_MAPS:
            raise ValueError(keys)
        known = self._maps.setdefault(name.replace(b".", b"_"), _Map(text(name)))
        known.time, known.keys, known.cumulative = number(time), names, kind == b"total"

    def entry(self, name: bytes, keys: bytes, value: bytes) -> None:
        """Take one entry of a printed map."""
        known = self._maps.get(name)
        if not known:
            return
        parts = keys.split(b", ", len(known.keys) - 1) if known.keys else []
        fields = dict(zip(known.keys, parts, strict=True))
        amount = number(value)
        if known.cumulative:
            before, known.totals[keys] = known.totals.get(keys, 0), amount
            # A total that falls has started again from nothing.
            amount -= before if amount >= before else 0
        disk, key, label = (fields.get(each, b"") for each in _KEYS)
        self._add(known.time, known.name, disk, key, label, amount)

    def _add(self, time: int, name: str, disk: bytes, key: bytes, label: bytes, value: int) -> None:
        if disk not in self._disk_ids and disk not in (b"", b"-1"):
            raise ValueError(disk)
        signed = None
        if key:
            # bpftrace may print a negative key as unsigned.
            signed = (number(key, -MAX_TIME * 2, (1 << 64) - 1) + (1 << 63)) % (1 << 64) - (1 << 63)
        if value:
            place = self._disk_ids.get(disk)
            self._rows.append((time, name, place, signed, unescape(label) or None, value))

    def take(self) -> pl.DataFrame:
        """Remove and return the rows so far."""
        rows, self._rows = self._rows, []
        names = ("time", "name", "disk", "key", "label", "value")
        return frame("counters", {name: [row[i] for row in rows] for i, name in enumerate(names)})
