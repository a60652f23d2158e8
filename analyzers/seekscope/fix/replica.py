# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A tree of the same shape as the user's, with made-up names and files of zeros."""

import os
from pathlib import Path

import polars as pl

from seekscope.capture.schema import FileFlag
from seekscope.capture.tree import Tree
from seekscope.portable.inode_flags import InodeFlag, set_flag
from seekscope.remedies.remedy import Setup

_CHUNK_BYTES = 1 << 20
_MAX_NAME_BYTES = 255
_INODE_FLAGS = {FileFlag.TOP_DIRECTORY: InodeFlag.TOP_DIRECTORY, FileFlag.SYNC: InodeFlag.SYNC}


class Replica:
    """The tree of `setup` at `top`. Whatever is neither a file nor a directory is an empty file."""

    def __init__(self, setup: Setup, top: Path) -> None:
        self._setup = setup
        self._top = top
        tree = setup.tree
        self._is_dir: list[bool] = (tree["kind"] == "dir").to_list()
        # Only a name's length is kept, so nothing in a capture can point outside `top`.
        names = [
            (b"%x" % row).ljust(min(len(name), _MAX_NAME_BYTES), b"_")
            for row, name in enumerate(tree["name"])
        ]
        renamed = Tree(tree.with_columns(name=pl.Series(names)))
        self._paths = list(renamed.paths(range(tree.height), os.fsencode(top)))

    def create(self) -> None:
        """Make the tree, in the order of its setup."""
        tree, order = self._setup.tree, self._setup.order
        sizes = (tree["size"] * (tree["kind"] == "file")).to_list()
        flags = tree["flags"].to_list()
        self._top.mkdir(parents=True, exist_ok=True)
        for row in range(tree.height) if order is None else order.tolist():
            if self._is_dir[row] and row:
                os.mkdir(self._paths[row])
            how = os.O_RDONLY if self._is_dir[row] else os.O_WRONLY | os.O_CREAT | os.O_EXCL
            descriptor = os.open(self._paths[row], how, 0o600)
            try:
                for flag, inode_flag in _INODE_FLAGS.items():
                    if flags[row] & flag:
                        set_flag(descriptor, inode_flag)
                left = sizes[row]
                while left > 0:
                    left -= os.write(descriptor, bytes(min(left, _CHUNK_BYTES)))
            finally:
                os.close(descriptor)

    def read(self) -> None:
        """Read the whole tree, as the original would be walked."""
        # The rows have the original's readdir order, which other names and hash seeds would lose.
        for path, is_dir in zip(self._paths, self._is_dir, strict=True):
            if is_dir:
                os.listdir(path)
            else:
                read_file(path)


def read_file(path: bytes) -> None:
    """Read a file from start to end."""
    with open(path, "rb", buffering=0) as file:
        while file.read(_CHUNK_BYTES):
            pass
