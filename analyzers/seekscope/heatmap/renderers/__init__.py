# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Drawing heatmaps: in the terminal, and as PNG or SVG."""
