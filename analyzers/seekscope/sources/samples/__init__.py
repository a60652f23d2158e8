# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Readers of repeated measurements: columns of numbers, `time` output and hyperfine's JSON."""
