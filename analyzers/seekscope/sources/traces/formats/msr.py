# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The CSV of the Microsoft Research Cambridge traces."""

from seekscope.sources.traces.table import Column, Table

_HEADINGS = {
    "timestamp": Column("time", "100ns"),
    "hostname": Column("host"),
    "disknumber": Column("disk"),
    "type": Column("op"),
    "offset": Column("offset", "bytes"),
    "size": Column("size", "bytes"),
    "responsetime": Column("latency", "100ns"),
}

formats = Table("MSR Cambridge CSV", _HEADINGS, [*_HEADINGS], [*_HEADINGS.values()]).formats
