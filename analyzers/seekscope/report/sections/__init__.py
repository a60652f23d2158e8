# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One module per part of the report.

Each has `POSITION` (lower comes first), `document(assessment)`, which returns its top-level JSON
keys, and `render(assessment)`, which returns what the terminal shows, or None.
"""
