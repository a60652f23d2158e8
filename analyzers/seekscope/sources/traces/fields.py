# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the numbers in the text fields of a trace. Junk becomes null."""

import polars as pl

DECIMAL = r"[0-9]+[.,][0-9]+"
TIME_UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "100ns": 100, "ns": 1}

# Windows counts 100 ns from 1601, and as nanoseconds that would not fit in 64 bits.
_WINDOWS_EPOCH = 11_644_473_600 * 10**9
_GROUPED = r"^[0-9]{1,3}(?:[,.'\s][0-9]{3})+$"


def integers(text: pl.Series) -> pl.Series:
    """Read whole numbers, also as spreadsheets write them: 4,096 or 4096.0."""
    numbers = text.cast(pl.Int64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    field = pl.lit(text)
    plain = (
        pl.when(field.str.contains(_GROUPED))
        .then(field.str.replace_all(r"[^0-9]", ""))
        .otherwise(field.str.replace(r"[.,]0+$", ""))
    )
    return pl.select(plain.cast(pl.Int64, strict=False)).to_series()


def nanoseconds(text: pl.Series, unit: str) -> pl.Series:
    """Read times in `unit`, with a decimal point or comma, keeping every digit."""
    field = pl.lit(text)
    # One separator is a decimal mark, except in units too small to have fractions.
    groups = 1 if unit.endswith("ns") else 2
    plain = (
        pl.when(field.str.contains(rf"^[0-9]{{1,3}}(?:[,.'\s][0-9]{{3}}){{{groups},}}$"))
        .then(field.str.replace_all(r"[^0-9]", ""))
        .otherwise(field.str.replace(",", ".", literal=True))
    )
    billionths = plain.cast(pl.Decimal(28, 9), strict=False).to_physical()
    times = billionths * TIME_UNITS[unit] // 10**9
    if unit == "100ns":
        epoch = pl.lit(_WINDOWS_EPOCH, pl.Int128)
        times = pl.when(times < epoch).then(times).otherwise(times - epoch)
    return pl.select(times.cast(pl.Int64, strict=False)).to_series()
