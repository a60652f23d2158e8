# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""bcc's biosnoop, which prints each request when it completes."""

from seekscope.sources.traces.table import Column, Table

_HEADINGS = {
    "times": Column("end", "s"),
    "comm": Column("comm"),
    "pid": Column("pid"),
    "disk": Column("disk"),
    "t": Column("op"),
    "sector": Column("offset", "sectors"),
    "bytes": Column("size", "bytes"),
    "latms": Column("latency", "ms"),
}

formats = Table("biosnoop", _HEADINGS, ("t", "sector", "bytes"), [*_HEADINGS.values()]).formats
