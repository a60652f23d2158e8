# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`order`: listing a tree in the order in which it lies on the disk."""
