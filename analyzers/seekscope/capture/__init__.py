# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The capture: a manifest and tables, in which every stage passes on what it knows."""
