# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The report's figures, one module per section. report.py lists them in order.

Each has `section(assessment)`, which returns its blocks for any renderer, or None if it has nothing
to show. The same figures go into the JSON through document.py.
"""
