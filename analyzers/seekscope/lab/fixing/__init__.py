# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Proving a fix on scratch file systems, applying it, and taking it back."""
