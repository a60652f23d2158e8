# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FreeBSD 15's policy: the nearer a directory is to the root, the wider its children spread."""

from seekscope.policies.builtin.ffs_dirpref import FfsDirpref
from seekscope.policies.policy import Inode

# Deeper levels all behave alike, as 2**40 exceeds any count of groups or directories.
_MAX_DEPTH = 40


class FfsDepth(FfsDirpref):
    """FreeBSD 15: shallow directories spread, deep ones stay with their parent."""

    def choose_group(self, parent: Inode) -> int:
        depth = min(parent.depth, _MAX_DEPTH)
        width = self.volume.groups >> depth
        wanted = parent.group - width // 2 + int(width * _bisection_point(parent.subdirs))
        return self.group_with_room(wanted % self.volume.groups, 1 << depth)


def _bisection_point(index: int) -> float:
    """Return term `index` of 1/2, 1/4, 3/4, 1/8, 3/8, 5/8, 7/8..."""
    parts = 1 << (index + 1).bit_length()
    return (2 * (index + 1) + 1 - parts) / parts
