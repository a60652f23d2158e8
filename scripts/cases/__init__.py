# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Historical slowdowns, replayed at their own geometry beside the figures that were reported."""
