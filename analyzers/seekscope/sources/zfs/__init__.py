# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the layout of a ZFS tree from the output of the system's own zdb."""
