# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The replay engine: runs a workload's steps, and allocates where a policy asks it to."""

import numpy as np
import polars as pl

from seekscope.analyses.history import CREATE, DELETE, Steps
from seekscope.capture.schema import FileFlag
from seekscope.policies.policy import Inode, Policy
from seekscope.policies.volume import DoesNotFitError
from seekscope.replay.fragments import Fragments
from seekscope.replay.workload import Workload

INDIRECT = -1  # The position that marks an extent as an indirect block.

_DIRECT_BLOCKS = 12
_POINTER_BYTES = 4
_DOT_ENTRIES_BYTES = 24
_MAX_EXTENTS = 20_000_000


def entry_bytes(name: pl.Expr) -> pl.Expr:
    """Return the size of each name's directory entry."""
    return 8 + (name.bin.size().fill_null(0).cast(pl.Int64) + 4) // 4 * 4


class Replay:
    """One workload under one policy. `inodes` has an entry per row of the tree, None if absent.

    For speed, `Inode.extents` is a flat list of position, address and length, all in fragments.
    So items -3, -2 and -1 are those of the last extent.
    """

    def __init__(self, workload: Workload, policy: Policy) -> None:
        self.workload = workload
        self.policy = policy
        self.volume = policy.volume
        self.inodes: list[Inode | None] = [None] * workload.tree.height
        # Where each chunk of inodes lies, on a file system that has no fixed tables.
        self.chunks: dict[int, int] = {}

        tree, shape = workload.tree, self.volume.shape
        self._parents: list[int] = tree["parent"].fill_null(0).to_list()
        self._is_dir: list[bool] = (tree["kind"] == "dir").to_list()
        self._top: list[bool] = (tree["flags"] & FileFlag.TOP_DIRECTORY != 0).to_list()
        self._entry_bytes: list[int] = (
            tree.select(entry_bytes(pl.col("name"))).to_series().to_list()
        )
        self._fragments = Fragments(self.volume)
        self._fragment_bytes = shape.fragment_bytes
        self._inline_bytes = shape.inline_directory_bytes
        self._per_block = shape.block_bytes // shape.fragment_bytes
        self._pointers_per_block = (
            shape.block_bytes // _POINTER_BYTES if shape.indirect_blocks else 0
        )
        self._extent_count = 0

        # Make the file system's root, and the chain of directories down to the tree's.
        root = self._new_inode(0, 0, is_dir=True)
        for _ in range(workload.depth):
            root = self._new_directory(root)
        root.top = self._top[0]
        self.inodes[0] = root

    def run(self, steps: Steps) -> None:
        """Create, resize and delete files as `steps` says."""
        inodes, close = self.inodes, self.policy.close
        events = zip(steps.nodes.tolist(), steps.sizes.tolist(), _last_writes(steps), strict=True)
        for node, size, last in events:
            if size == CREATE:
                self._create(node)
            elif (inode := inodes[node]) is None:
                continue
            elif size == DELETE:
                self._delete(node, inode)
            else:
                inode.growing = not last
                self._resize(inode, size)
                if last:
                    close(inode)

    def _create(self, node: int) -> None:
        parent = self.inodes[self._parents[node]]
        assert parent is not None, "a workload makes each directory before what it holds"
        if self._is_dir[node]:
            inode = self._new_directory(parent)
            inode.top = self._top[node]
        else:
            inode = self._new_inode(self.policy.place_file(parent), parent.depth + 1, is_dir=False)
        self.inodes[node] = inode
        # Directories never shrink, so a name that comes back takes no more room.
        before, unit = parent.size, self._fragment_bytes
        parent.size += self._entry_bytes[node]
        self._entry_bytes[node] = 0
        if before <= self._inline_bytes or (parent.size - 1) // unit > (before - 1) // unit:
            self._grow(parent)
            self.policy.close(parent)

    def _new_directory(self, parent: Inode) -> Inode:
        group = self.policy.place_directory(parent)
        parent.subdirs += 1
        return self._new_inode(group, parent.depth + 1, is_dir=True)

    def _new_inode(self, group: int, depth: int, *, is_dir: bool) -> Inode:
        volume = self.volume
        ino = volume.take_inode(int(group) % volume.groups, directory=is_dir)
        inode = Inode(ino, ino // volume.inodes_per_group, depth, is_dir)
        if not volume.shape.inode_tables:
            self._place_chunk(inode)
        if is_dir:
            self._resize(inode, _DOT_ENTRIES_BYTES)
            self.policy.close(inode)
        return inode

    def _place_chunk(self, inode: Inode) -> None:
        """Allocate the chunk of inodes that holds `inode`, unless it exists."""
        volume, shape = self.volume, self.volume.shape
        chunk = inode.ino * shape.inode_bytes // shape.inode_chunk_bytes
        if chunk not in self.chunks:
            start = volume.start(inode.group)
            run = -(-shape.inode_chunk_bytes // shape.block_bytes)
            block, _ = volume.take_blocks(volume.find(start, run, aligned=True) or start, run)
            self.chunks[chunk] = block * shape.block_bytes

    def _delete(self, node: int, inode: Inode) -> None:
        self.policy.close(inode)
        if inode.tail:
            self._release_tail(inode)
        for address, length in zip(inode.extents[1::3], inode.extents[2::3], strict=True):
            self.volume.release_blocks(address // self._per_block, length // self._per_block)
        self.volume.release_inode(inode.ino, directory=inode.is_dir)
        self.inodes[node] = None
        if inode.is_dir and (parent := self.inodes[self._parents[node]]):
            parent.subdirs -= 1

    def _resize(self, inode: Inode, size: int) -> None:
        if size < inode.size:
            self._truncate(inode, size // self._fragment_bytes // self._per_block)
        inode.size = size
        self._grow(inode)

    def _grow(self, inode: Inode) -> None:
        """Allocate the whole blocks and the tail of fragments that `inode.size` needs."""
        if inode.is_dir and inode.size <= self._inline_bytes:
            return
        blocks, tail = divmod(-(-inode.size // self._fragment_bytes), self._per_block)
        if tail and blocks >= _DIRECT_BLOCKS:  # Only a small file may end in fragments.
            blocks, tail = blocks + 1, 0
        if inode.tail:
            if (blocks, tail) == (inode.blocks, inode.tail):
                return
            self._release_tail(inode)
        if inode.blocks < blocks:
            self._add_blocks(inode, blocks)
        if tail:
            goal, _ = self.policy.place_blocks(inode, 1)
            address = self._fragments.take(int(goal), tail)
            inode.extents += (blocks * self._per_block, address, tail)
            inode.tail = tail

    def _add_blocks(self, inode: Inode, blocks: int) -> None:
        """Extend `inode` to `blocks` blocks, with an indirect block wherever one is needed."""
        if not self._pointers_per_block or blocks <= _DIRECT_BLOCKS:
            self._add_extents(inode, blocks)
            return
        self._add_extents(inode, _DIRECT_BLOCKS)
        while inode.blocks < blocks:
            pointers_used = (inode.blocks - _DIRECT_BLOCKS) % self._pointers_per_block
            if not pointers_used:
                goal, _ = self.policy.place_blocks(inode, 1)
                block, _ = self.volume.take_blocks(int(goal), 1)
                inode.extents += (INDIRECT, block * self._per_block, self._per_block)
                inode.goal = block + 1
            pointers_left = self._pointers_per_block - pointers_used
            self._add_extents(inode, min(blocks, inode.blocks + pointers_left))

    def _add_extents(self, inode: Inode, blocks: int) -> None:
        """Extend `inode` to `blocks` blocks, asking the policy for each run."""
        place, take = self.policy.place_blocks, self.volume.take_blocks
        extents, per_block = inode.extents, self._per_block
        while (wanted := blocks - inode.blocks) > 0:
            goal, count = place(inode, wanted)
            block, count = take(int(goal), int(count) if 1 <= count < wanted else wanted)
            if block == inode.goal and extents[-3] != INDIRECT:
                extents[-1] += count * per_block  # It continues the last extent.
            else:
                extents += (inode.blocks * per_block, block * per_block, count * per_block)
                self._extent_count += 1
                if self._extent_count > _MAX_EXTENTS:
                    raise DoesNotFitError(
                        f"the policy breaks the files into more than {_MAX_EXTENTS:,} pieces",
                        "Replay a smaller tree, or leave this policy out.",
                    )
            inode.goal = block + count
            inode.blocks += count

    def _release_tail(self, inode: Inode) -> None:
        self._fragments.release(inode.extents[-2], inode.tail)
        del inode.extents[-3:]
        inode.tail = 0

    def _truncate(self, inode: Inode, blocks: int) -> None:
        """Free all of `inode` after its first `blocks` blocks."""
        if inode.tail:
            self._release_tail(inode)
        extents, per_block = inode.extents, self._per_block
        while extents and (inode.blocks > blocks or extents[-3] == INDIRECT):
            position, address, length = extents[-3:]
            kept = 0 if position == INDIRECT else max(blocks * per_block - position, 0)
            self.volume.release_blocks((address + kept) // per_block, (length - kept) // per_block)
            if position != INDIRECT:
                inode.blocks -= (length - kept) // per_block
            extents[-3:] = (position, address, kept) if kept else ()
        inode.goal = (extents[-2] + extents[-1]) // per_block if extents else None


def _last_writes(steps: Steps) -> list[bool]:
    """Return, for each step, whether its file is next deleted or never touched again."""
    order = np.argsort(steps.nodes, kind="stable")
    nodes, sizes = steps.nodes[order], steps.sizes[order]
    last = np.ones(order.size, bool)
    last[order[:-1]] = (nodes[1:] != nodes[:-1]) | (sizes[1:] == DELETE)
    flags: list[bool] = last.tolist()
    return flags
