# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A recording's allocations as a tree, the steps that built it, and the layout that it got."""

import bisect
from dataclasses import dataclass, field

import msgspec
import numpy as np
import polars as pl

from seekscope.capture.addresses import Integers, group_of_inode
from seekscope.capture.reader import Capture
from seekscope.capture.tree import depth_first_order
from seekscope.filesystems.known import filesystem_of
from seekscope.policies.shape import Shape

_COLUMNS = ("event", "ino", "parent", "kind", "name", "role", "logical", "offset", "length")
_Extent = tuple[int, int, int]  # Its place in the file, its offset and its length.


CREATE = -1


DELETE = -2


@dataclass(frozen=True)
class Steps:
    """Events in order. Each has a row of the tree, and CREATE, DELETE or the file's new size."""

    nodes: Integers
    sizes: Integers


@dataclass(slots=True)
class _Node:
    parent: int
    depth: int
    ino: int
    kind: str
    name: bytes
    entries: int = 0
    alive: bool = True
    size: int = 0
    extents: list[_Extent] = field(default_factory=list)
    indirect: list[_Extent] = field(default_factory=list)


class History:
    """The table "allocs", applied in order. Older directories are put directly below the root."""

    def __init__(self, capture: Capture) -> None:
        self.unowned = 0  # Allocations for files that the recording did not see being made.
        self._manifest = capture.manifest
        self._nodes: list[_Node] = []
        self._by_ino: dict[int, int] = {}
        self._steps: list[tuple[int, int]] = []
        for part in capture.parts("allocs", _COLUMNS):
            for event, ino, parent, kind, name, role, *place in part.iter_rows():
                if event == "inode" and ino is not None:
                    self._create(ino, parent or 0, kind or "file", name or b"%d" % ino)
                elif ino in self._by_ino:
                    self._change(self._by_ino[ino], event, role, *place)
                elif event == "blocks":
                    self.unowned += 1
        parents = np.array([node.parent for node in self._nodes], np.int64)
        self._order = (
            depth_first_order(parents, np.arange(parents.size)) if self._nodes else parents
        )

    @property
    def survivors(self) -> int:
        """How many of the files and directories that were made are there at the end."""
        return sum(node.alive for node in self._nodes[1:])

    def _create(self, ino: int, parent_ino: int, kind: str, name: bytes) -> None:
        if not self._nodes:
            self._by_ino[parent_ino] = 0
            self._nodes.append(_Node(0, 0, parent_ino, "dir", b""))
        parent = self._by_ino.get(parent_ino)
        if parent is None or self._nodes[parent].kind != "dir":
            parent = self._add(0, parent_ino, "dir", b"%d" % parent_ino)
        self._add(parent, ino, kind, name)

    def _add(self, parent: int, ino: int, kind: str, name: bytes) -> int:
        self._by_ino[ino] = index = len(self._nodes)
        self._nodes.append(_Node(parent, self._nodes[parent].depth + 1, ino, kind, name))
        self._nodes[parent].entries += 1
        self._steps.append((index, CREATE))
        return index

    def _change(
        self,
        index: int,
        event: str,
        role: str | None,
        logical: int | None,
        offset: int | None,
        length: int | None,
    ) -> None:
        node = self._nodes[index]
        if event == "free_inode":
            self._delete(index)
        elif offset is None or not length or length < 0:
            return
        elif role == "indirect":
            if event == "blocks":
                node.indirect.append((logical or 0, offset, length))
        else:
            before = node.size
            if event == "free_blocks":
                _forget(node, offset, length)
            else:
                _place(node, (node.size if logical is None else logical, offset, length))
            # The engine sizes directories by their entries.
            if node.size != before and node.kind == "file":
                self._steps.append((index, node.size))

    def _delete(self, index: int) -> None:
        node = self._nodes[index]
        del self._by_ino[node.ino]
        # Renames are not recorded, so a directory may seem to go while it still has entries.
        if index and not node.entries:
            node.alive = False
            self._nodes[node.parent].entries -= 1
            self._steps.append((index, DELETE))

    def _tree(self, rows: list[int]) -> pl.DataFrame:
        nodes = [self._nodes[row] for row in rows]
        ids = np.zeros(len(self._nodes), np.int64)
        ids[rows] = np.arange(len(rows))
        return pl.DataFrame(
            {
                "parent": pl.Series(ids[[node.parent for node in nodes]]).scatter(0, None),
                "name": [node.name for node in nodes],
                "kind": [node.kind for node in nodes],
                "depth": [min(node.depth, 0xFFFF) for node in nodes],
                "size": [node.size if node.alive else 0 for node in nodes],
                "ino": pl.Series([node.ino for node in nodes], dtype=pl.UInt64),
            }
        ).with_columns(flags=0)

    def tree(self) -> pl.DataFrame:
        """Everything that was created, depth first, with columns of the table "files"."""
        return self._tree(self._order.tolist())

    def steps(self) -> Steps:
        """What happened to the rows of `tree`, in the order of the recording."""
        nodes, sizes = np.array(self._steps).T
        return Steps(np.argsort(self._order)[nodes], sizes)

    @property
    def starts_at_root(self) -> bool:
        """Whether the top of `tree` is the root directory of the file system."""
        return self._nodes[0].ino == filesystem_of(self._manifest).root_inode

    def layout(self, shape: Shape) -> Capture | None:
        """Return where the kernel put everything, as a capture like a scan's, or None if unknown.

        The events do not say where inodes lie, so they are placed as `shape` has them.
        """
        geometry = filesystem_of(self._manifest).geometry
        rows = [row for row in self._order.tolist() if self._nodes[row].alive]
        extents = [
            (file, "indirect" if indirect else "dir" if node.kind == "dir" else "data", *extent)
            for file, node in enumerate(self._nodes[row] for row in rows)
            for extent, indirect in _in_read_order(node)
        ]
        if geometry is None or not extents:
            return None
        index = (pl.col("ino").cast(pl.Int64) - geometry.first_inode).clip(lower_bound=0)
        pool_inodes = geometry.inodes_per_group * shape.flex
        table = index // pool_inodes * shape.flex * geometry.group_bytes + shape.table_offset
        files = self._tree(rows).with_columns(
            group=group_of_inode(geometry, index + geometry.first_inode),
            inode_offset=table + index % pool_inodes * shape.inode_bytes,
            links=1,
        )
        columns = ["file", "role", "logical", "offset", "length"]
        return Capture.from_tables(
            msgspec.structs.replace(self._manifest, probes=["layout"]),
            {
                "files": files,
                "extents": pl.DataFrame(extents, columns, orient="row").with_columns(flags=0),
            },
            "actual",
        )


def _in_read_order(node: _Node) -> list[tuple[_Extent, bool]]:
    """Return the file's extents in order, each with whether it is an indirect block."""
    both = [(extent, True) for extent in node.indirect] + [(e, False) for e in node.extents]
    return sorted(both, key=lambda pair: pair[0][0])


def _place(node: _Node, extent: _Extent) -> None:
    """Put `extent` in the file, in place of whatever held that range before."""
    start, end = extent[0], extent[0] + extent[2]
    first = bisect.bisect_right(node.extents, start, key=lambda old: old[0] + old[2])
    last = bisect.bisect_left(node.extents, end, key=lambda old: old[0])
    old, new = node.extents[first:last], [extent]
    if old and old[0][0] < start:
        new.insert(0, (old[0][0], old[0][1], start - old[0][0]))
    if old and (over := old[-1][0] + old[-1][2] - end) > 0:
        new.append((end, old[-1][1] + old[-1][2] - over, over))
    node.extents[first:last] = new
    node.size += sum(piece[2] for piece in new) - sum(piece[2] for piece in old)


def _forget(node: _Node, offset: int, length: int) -> None:
    """Remove freed blocks from the file. Files are cut from the end, so only that is searched."""
    while node.extents:
        logical, start, held = node.extents[-1]
        if not offset < start + held <= offset + length:
            return
        kept = max(offset - start, 0)
        node.extents[-1:] = [(logical, start, kept)] if kept else []
        node.size -= held - kept
