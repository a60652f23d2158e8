# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FreeBSD's ext2fs with one fault of 2010 left, which puts gaps between files."""

from seekscope.policies.builtin.ext2_fixed import Ext2Fixed


class Ext2Goal(Ext2Fixed):
    """ext2fs with the goal restored: each file still starts a free run of 8."""

    skip = 8
