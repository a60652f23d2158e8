# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Counters that were kept in the kernel: `count` lines, and maps as bpftrace prints them."""

from dataclasses import dataclass, field

import polars as pl

from seekscope.capture.schema import frame
from seekscope.sources.spool.fields import number, text, unescape

_KEYS = (b"op", b"disk", b"key", b"label")
_OPS = {b"0": "read", b"1": "write", b"2": "flush"}
_MAX_MAPS = 1 << 10
_COLUMNS = ("time", "name", "disk", "key", "label", "value")


@dataclass
class _CounterMap:
    name: str
    time: int = 0
    keys: list[bytes] = field(default_factory=list)
    cumulative: bool = False
    totals: dict[bytes, int] = field(default_factory=dict)


class Counters:
    """Turns counters into rows of the table "counters". A bad line raises ValueError."""

    def __init__(self, disk_ids: dict[bytes, int]) -> None:
        self._disk_ids = disk_ids
        self._maps: dict[bytes, _CounterMap] = {}
        self._rows: list[tuple[object, ...]] = []

    def read_count(
        self,
        time: bytes,
        name: bytes,
        disk: bytes,
        key: bytes,
        label: bytes,
        value: bytes,
        *_: bytes,
    ) -> None:
        """Read a `count` line."""
        self._add(number(time), text(name), disk, key, label, number(value))

    def read_counter(self, time: bytes, name: bytes, keys: bytes, kind: bytes, *_: bytes) -> None:
        """Read a `counter` line, which announces a map that is about to be printed."""
        names = keys.split(b",") if keys else []
        in_order = names == [key for key in _KEYS if key in names]
        if not in_order or kind not in (b"total", b"delta") or len(self._maps) > _MAX_MAPS:
            raise ValueError(keys)
        counter = self._maps.setdefault(name.replace(b".", b"_"), _CounterMap(text(name)))
        counter.time, counter.keys, counter.cumulative = number(time), names, kind == b"total"

    def read_entry(self, name: bytes, keys: bytes, value: bytes) -> None:
        """Read one entry of a printed map, "@name[keys]: value", if the map was announced."""
        counter = self._maps.get(name)
        if not counter:
            return
        parts = keys.split(b", ", len(counter.keys) - 1) if counter.keys else []
        fields = dict(zip(counter.keys, parts, strict=True))
        amount = number(value)
        if counter.cumulative:
            before, counter.totals[keys] = counter.totals.get(keys, 0), amount
            # A total that falls has been reset to 0.
            amount -= before if amount >= before else 0
        op, disk, key, label = (fields.get(each, b"") for each in _KEYS)
        if op and op not in _OPS:
            raise ValueError(op)
        full_name = counter.name.replace("OP", _OPS[op]) if op else counter.name
        self._add(counter.time, full_name, disk, key, label, amount)

    def _add(self, time: int, name: str, disk: bytes, key: bytes, label: bytes, value: int) -> None:
        if disk not in self._disk_ids and disk not in (b"", b"-1"):
            raise ValueError(disk)
        signed_key = _as_signed(key) if key else None
        if value:
            disk_index = self._disk_ids.get(disk)
            self._rows.append((time, name, disk_index, signed_key, unescape(label) or None, value))

    def take_rows(self) -> pl.DataFrame:
        """Remove and return the rows so far."""
        rows, self._rows = self._rows, []
        columns = {name: [row[i] for row in rows] for i, name in enumerate(_COLUMNS)}
        return frame("counters", columns)


def _as_signed(key: bytes) -> int:
    """Return `key` as a signed 64-bit number. bpftrace may print a negative one as unsigned."""
    value = number(key, -(1 << 63), (1 << 64) - 1)
    return value - (1 << 64) if value >= 1 << 63 else value
