# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Judging a change: paired runs of a base and a candidate, and a verdict on them."""
