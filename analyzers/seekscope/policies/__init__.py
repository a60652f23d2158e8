# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Allocation policies, and the engine that replays a workload on them."""
