# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running a workload on a scratch file system, here, in a guest or on another host."""
