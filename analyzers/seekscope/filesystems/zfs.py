# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ZFS. Only its name lookups can be recorded."""

from seekscope.filesystems.filesystem import FileSystem


class ZfsFileSystem(FileSystem):
    """OpenZFS, on FreeBSD or Linux."""

    types = ("zfs",)
    logical_addresses = True

    def why_no_layout(self) -> str:
        # It has no FIEMAP, and its answer to FIOBMAP2 is not an address.
        return "it is on zfs, which does not tell where its blocks are"
