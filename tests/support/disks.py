# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the kernel has counted for a disk."""

from pathlib import Path
from typing import NamedTuple


class DiskCounts(NamedTuple):
    reads: int
    sectors_read: int
    writes: int
    sectors_written: int
    discards: int


def disk_counts(disk):
    fields = Path(f"/sys/block/{disk.name}/stat").read_text().split()
    return DiskCounts(*(int(fields[column]) for column in (0, 2, 4, 6, 11)))
