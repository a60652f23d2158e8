# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Sizes, durations and counts: reading them as people type them, and writing them for people."""

import re
from decimal import Decimal

from seekscope.base.errors import SeekscopeError

SECTOR = 512
NANOSECONDS = 1_000_000_000

_QUANTITY = re.compile(r"\s*(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})\s*([a-zµ]*)\s*", re.IGNORECASE)
_SECONDS = {
    "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "": 1, "s": 1, "sec": 1,
    "m": 60, "min": 60, "h": 3600, "d": 86400,
}  # fmt: skip
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgtp", start=1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}


def parse_duration(text: str) -> float:
    """Return the seconds in "30s", "1.5m", "100us" or a bare number."""
    match = _QUANTITY.fullmatch(text)
    if not match or match[2].lower() not in _SECONDS:
        raise SeekscopeError(f"{text!r} is not a duration", "Write it like 500ms, 30s, 5m or 1h.")
    return float(match[1]) * _SECONDS[match[2].lower()]


def parse_size(text: str) -> int:
    """Return the bytes in "4K", "4KiB" (powers of 1024), "4kB" (of 1000) or a bare number."""
    match = _QUANTITY.fullmatch(text)
    if not match or match[2].lower() not in _BYTES:
        raise SeekscopeError(f"{text!r} is not a size", "Write it like 4096, 512M or 2G.")
    return int(Decimal(match[1]) * _BYTES[match[2].lower()])


def power_of_two_below(number: int) -> int:
    """Return the largest power of two up to `number`, or 0 if there is none."""
    return 1 << number.bit_length() - 1 if number > 0 else 0


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_bytes(size: float | None) -> str:
    """Return a size in binary units, to three digits."""
    if size is None:
        return "unknown"
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if abs(size) < 1024:
            return f"{_three_digits(size)} {unit}"
        size /= 1024
    return f"{_three_digits(size)} PiB"


def format_seconds(seconds: float | None) -> str:
    """Return a duration to three digits."""
    if seconds is None:
        return "unknown"
    if seconds == 0 or abs(seconds) >= 0.9995:
        return f"{_three_digits(seconds)} s"
    if abs(seconds) >= 0.9995e-3:
        return f"{_three_digits(seconds * 1e3)} ms"
    return f"{_three_digits(seconds * 1e6)} us"


def format_range(low: float, high: float) -> str:
    """Return two durations as a range."""
    return f"{format_seconds(low)} to {format_seconds(high)}"


def format_count(count: int | None, noun: str = "", plural: str = "") -> str:
    """Return "1 file" or "1,200 files", or the number alone if there is no `noun`."""
    if count is None:
        return "unknown"
    if not noun:
        return f"{count:,}"
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_share(share: float | None) -> str:
    """Return a share of 1 as a percentage. Only 0 reads as 0%, and only 1 as 100%."""
    if share is None:
        return "unknown"
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def at_least(lower_bound: bool) -> str:
    """Return the words to put before a figure that may be only a `lower_bound`."""
    return "at least " if lower_bound else ""
