# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Functions from an `Assessment` to figures. They change nothing, and print nothing."""
