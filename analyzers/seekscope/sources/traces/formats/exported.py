# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The CSV that `seekscope export` writes of the table "io"."""

from seekscope.sources.traces.table import Column, Table

_HEADINGS = {
    "timens": Column("time", "ns"),
    "host": Column("host"),
    "disk": Column("disk"),
    "op": Column("op"),
    "sector": Column("offset", "sectors"),
    "sectors": Column("size", "sectors"),
    "latencyns": Column("latency", "ns"),
    "pid": Column("pid"),
    "comm": Column("comm"),
    "afterloss": Column("after_loss"),
}

formats = Table("seekscope CSV", _HEADINGS, ("timens", "op", "sector", "sectors")).formats
