# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`calibrate`: finding a device's figures from timed reads, or from a recording."""
