# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Bounds on input, set far above real use."""

MAX_LINE_BYTES = 1 << 20
MAX_DEPTH = 4096
MAX_PART_BYTES = 1 << 30
# 2 EiB: byte addresses, and distances between them, stay exact in 64-bit integers.
MAX_SECTOR = 1 << 52


# Far beyond any measurement, and small enough that sums of squares stay finite.
LARGEST = 1e100
