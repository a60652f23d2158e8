# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The argument INPUT|PATH: a tree to scan now, or what was saved of one."""

from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.capture.reader import Capture
from seekscope.sources.inputs import open_input
from seekscope.sources.scan import scan_tree
from seekscope.sources.ufs import scan_image
from seekscope.sources.ufs.image import DamageError, open_image
from seekscope.sources.ufs.partitions import partitions
from seekscope.sources.ufs.superblock import find_superblock
from seekscope.views.console import progress_bar

__all__ = ["open_subject"]


def open_subject(path: Path) -> Capture:
    """Scan a directory or a UFS image, or open any other input."""
    if path.is_dir():
        with progress_bar("Scanning") as progress:
            return scan_tree(path.resolve(), progress=progress)
    return scan_image(path) if _holds_ufs(path) else open_input(path)


def _holds_ufs(path: Path) -> bool:
    if not (path.is_file() or path.is_block_device() or path.is_char_device()):
        return False
    try:
        with open_image(path) as disk:
            return any(map(find_superblock, [disk, *partitions(disk).values()]))
    except (SeekscopeError, DamageError):
        return False
