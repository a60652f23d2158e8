# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Disk models, the simulator that prices requests on them, and fitting them to latencies."""
