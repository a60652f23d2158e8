# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FFS before 2001: every new directory goes to the emptiest group."""

from seekscope.policies.builtin._ffs import Ffs
from seekscope.policies.policy import Inode


class FfsOld(Ffs):
    """FFS before 2001: each directory in another group."""

    def place_directory(self, parent: Inode) -> int:
        return self.emptiest_group()
