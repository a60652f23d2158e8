# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The trace format of the Storage Performance Council."""

from seekscope.sources.traces.table import Column, Table

_HEADINGS = {
    "asu": Column("disk"),
    "lba": Column("offset", "sectors"),
    "size": Column("size", "bytes"),
    "opcode": Column("op"),
    "timestamp": Column("time", "s"),
}

formats = Table(
    "SPC CSV", _HEADINGS, [*_HEADINGS], [*_HEADINGS.values()], more_columns=True
).formats
