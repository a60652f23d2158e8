# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The kinds of heatmap, one to a module.

Each has `obstacle(subject)`, which says why it cannot be drawn for an input or returns None, and
`plots(subjects)`, which returns the plots that make it up.
"""
