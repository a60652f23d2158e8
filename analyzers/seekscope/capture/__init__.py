# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The stored form of everything seekscope knows: a manifest and tables."""
