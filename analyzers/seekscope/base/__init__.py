# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Small helpers that every stage uses. They need only the standard library."""
