# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`copy`: a faithful copy of a tree, laid out in the order of a walk."""
