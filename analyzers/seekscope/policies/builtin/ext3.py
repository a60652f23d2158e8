# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""An approximation of Linux's ext2 and ext3, from which `fix` predicts a new copy's layout."""

from seekscope.policies.builtin.ext4 import Ext4
from seekscope.policies.shape import Shape


class Ext3(Ext4):
    """Linux ext2 and ext3: as ext4, but with indirect blocks and no pooled groups."""

    @classmethod
    def adapt(cls, shape: Shape) -> Shape:
        return shape.without_fragments()
