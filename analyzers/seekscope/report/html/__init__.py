# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The report as one HTML file. templates/ has its markup, and assets/ its style and scripts."""
