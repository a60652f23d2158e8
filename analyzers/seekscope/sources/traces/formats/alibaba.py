# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The CSV of Alibaba's cloud block traces."""

from seekscope.sources.traces.table import Column, Table

_HEADINGS = {
    "deviceid": Column("disk"),
    "opcode": Column("op"),
    "offset": Column("offset", "bytes"),
    "length": Column("size", "bytes"),
    "timestamp": Column("time", "us"),
}

formats = Table("Alibaba CSV", _HEADINGS, [*_HEADINGS], [*_HEADINGS.values()]).formats
