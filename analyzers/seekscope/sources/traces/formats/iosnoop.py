# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""iosnoop of perf-tools. Only with -s or -t does it print times."""

from seekscope.sources.traces.table import Column, Table

_HEADINGS = {
    "starts": Column("time", "s"),
    "ends": Column("end", "s"),
    "comm": Column("comm"),
    "pid": Column("pid"),
    "type": Column("op"),
    "dev": Column("disk"),
    "block": Column("offset", "sectors"),
    "bytes": Column("size", "bytes"),
    "latms": Column("latency", "ms"),
}

formats = Table("iosnoop", _HEADINGS, ("type", "block", "bytes"), [*_HEADINGS.values()]).formats
