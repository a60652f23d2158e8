# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Helpers that every other package uses, and that know nothing of file systems or captures."""
