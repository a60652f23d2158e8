# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FreeBSD's ext2fs as Bruce Evans found it in 2010, using one block in eight."""

from seekscope.policies.builtin.ext2_fixed import Ext2Fixed


class Ext2In2010(Ext2Fixed):
    """ext2fs in 2010: the goal is lost, and each block starts a free run of 8."""

    keep_goal = 0
    skip = 8
