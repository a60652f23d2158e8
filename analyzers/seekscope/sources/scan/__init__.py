# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Scanning a mounted tree: where its files, directories and inodes lie, and what is free."""
