# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Producers of captures: tracers, layout scans, disk images and foreign traces."""
