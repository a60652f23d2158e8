# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Named causes of slowness, each with its evidence, cost and fixes."""
