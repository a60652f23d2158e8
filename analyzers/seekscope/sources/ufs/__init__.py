# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the layout of a UFS1 or UFS2 image or device, with no help from the kernel."""
