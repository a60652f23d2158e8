# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the numbers in the text fields of a trace. Junk becomes null.

Spreadsheets may write thousands marks and decimal commas. `is_ambiguous` finds the numbers whose
mark could be either, and a trace that has one is refused.
"""

import polars as pl

from seekscope.base.units import SECTOR

DECIMAL = r"[0-9]+[.,][0-9]+"
TIME_UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "100ns": 100, "ns": 1}
TIME_OF_DAY = "clock"  # The unit of times such as 09:12:40.100.
DAY = 86_400 * 10**9

_FRACTIONAL_TIME_UNITS = ("s", "ms", "us")
_FRACTIONAL_SIZE_UNITS = ("kib", "4k")
# Windows counts 100 ns from 1601, and as nanoseconds that would not fit in 64 bits.
_WINDOWS_EPOCH = 11_644_473_600 * 10**9
_CLOCK = r"^(?<hours>[0-9]{1,2}):(?<minutes>[0-9]{2}):(?<seconds>[0-9]{2}(?:[.,][0-9]+)?)$"
_FIRST_GROUP = "^[1-9][0-9]{0,2}"
_GROUPED = _FIRST_GROUP + r"(?:(?:,[0-9]{3})+|(?:\.[0-9]{3})+|(?:['\s][0-9]{3})+)$"
_ONE_MARK = _FIRST_GROUP + "[.,][0-9]{3}$"


def is_ambiguous(field: pl.Expr, unit: str, separator: str) -> pl.Expr:
    """Return whether `field`, in `unit`, is a different number if its mark is a thousands mark."""
    if unit in _FRACTIONAL_TIME_UNITS:
        # A point is a decimal point. So is a comma between semicolons: that is why they are used.
        return field.str.contains(_FIRST_GROUP + ",[0-9]{3}$") & (separator != ";")
    if unit in _FRACTIONAL_SIZE_UNITS:
        return field.str.contains(_ONE_MARK)
    # There is no fraction of a byte, so 4.096 can only be 4096. But 4.000 may be 4.
    return field.str.contains(_FIRST_GROUP + "[.,]000$")


def integers(text: pl.Series) -> pl.Series:
    """Return `text` as whole numbers, also where it has 4,096 or 4096.0."""
    numbers = text.cast(pl.Int64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    field = pl.lit(text)
    plain = _without_marks(field, field.str.contains(_GROUPED)).str.replace(r"\.0+$", "")
    return pl.select(plain.cast(pl.Int64, strict=False)).to_series()


def nanoseconds(text: pl.Series, unit: str) -> pl.Series:
    """Return the times in `text`, which are in `unit`, as nanoseconds, with no rounding error."""
    if unit == TIME_OF_DAY:
        parts = text.str.extract_groups(_CLOCK).struct.unnest()
        minutes = 60 * parts["hours"].cast(pl.Int64) + parts["minutes"].cast(pl.Int64)
        return 60 * 10**9 * minutes + nanoseconds(parts["seconds"], "s")
    field = pl.lit(text)
    grouped = field.str.contains(_GROUPED)
    if unit in _FRACTIONAL_TIME_UNITS:
        grouped &= ~field.str.contains(_ONE_MARK)
    billionths = _without_marks(field, grouped).cast(pl.Decimal(28, 9), strict=False).to_physical()
    times = billionths * TIME_UNITS[unit] // 10**9
    if unit == "100ns":
        epoch = pl.lit(_WINDOWS_EPOCH, pl.Int128)
        times = pl.when(times < epoch).then(times).otherwise(times - epoch)
    return pl.select(times.cast(pl.Int64, strict=False)).to_series()


def as_sectors(offset: pl.Expr, size: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Return the first sector of requests that are given in bytes, and their number of sectors.

    A sector that two requests share goes to the first, so that no seek appears between them.
    """
    start = offset.cast(pl.Int128)
    first = (start + SECTOR - 1) // SECTOR
    count = (start + size + SECTOR - 1) // SECTOR - first
    # A flush may have no offset, and a few bytes still take a sector.
    count = pl.when(size > 0).then(count.clip(1)).otherwise(size)
    return first.cast(pl.Int64, strict=False), count.cast(pl.Int64, strict=False)


def _without_marks(field: pl.Expr, grouped: pl.Expr) -> pl.Expr:
    """Return `field` with only its digits where it is `grouped`, or else with a decimal point."""
    digits = field.str.replace_all("[^0-9]", "")
    return pl.when(grouped).then(digits).otherwise(field.str.replace(",", ".", literal=True))
