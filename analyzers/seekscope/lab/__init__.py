# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What experiments run on: scratch file systems, QEMU guests and generated trees."""
