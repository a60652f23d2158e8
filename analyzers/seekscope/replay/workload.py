# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a replay does: a tree, and the order in which its files are made, grown and deleted."""

import dataclasses
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.analyses.history import CREATE, DELETE, History, Steps
from seekscope.analyses.walk import files_first_keys
from seekscope.base.arrays import expand_counts
from seekscope.base.errors import SeekscopeError
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import FileFlag, has_flag
from seekscope.capture.tree import Tree, depth_first_order
from seekscope.filesystems.filesystem import FileSystem

_WRITE_BYTES = 64 << 10
# A very large file gets larger writes, so that it takes no more turns than this.
_MAX_TURNS = 4096
_AGEING_ROUNDS = 4
_AGEING_SHARE = 1 / 8


@dataclass(frozen=True)
class Workload:
    """A tree and the steps that build it.

    `tree` has the columns parent, name, kind, depth, size and flags of the table "files", in that
    table's order. `depth` says how far below the mount point its root lies.
    """

    tree: pl.DataFrame
    steps: Steps
    depth: int = 0

    @classmethod
    def of_tree(cls, tree: pl.DataFrame, depth: int = 0, order: Integers | None = None) -> Self:
        """Return a workload that creates and fills each file in turn, in walk order or `order`."""
        nodes = np.arange(1, tree.height) if order is None else order[order > 0]
        sizes = np.column_stack([np.full_like(nodes, CREATE), _data_bytes(tree)[nodes]]).ravel()
        wanted = sizes != 0
        return cls(tree, Steps(np.repeat(nodes, 2)[wanted], sizes[wanted]), depth)

    @classmethod
    def of_history(cls, history: History, manifest: Manifest) -> Self:
        """Return a workload that repeats the steps of a recording."""
        depth = 0 if history.starts_at_root else depth_of(manifest)
        return cls(history.tree(), history.steps(), depth)

    def directories_first(self) -> Self:
        """Return a workload that makes every directory before any file, as a web cache does."""
        is_file = (self.tree["kind"] != "dir").to_numpy()
        order = np.argsort(is_file, kind="stable")
        return self.of_tree(self.tree, self.depth, order[self._survives()[order]])

    def concurrent(self, writers: int) -> Self:
        """Return a workload that writes the files `writers` at a time, in turns of 64 KiB."""
        nodes = self.steps.nodes[self.steps.sizes == CREATE]
        nodes = nodes[self._survives()[nodes]]
        sizes = _data_bytes(self.tree)[nodes]
        turn_bytes = np.maximum(_WRITE_BYTES, -(-sizes // _MAX_TURNS))
        steps_per_file = 1 + -(-sizes // turn_bytes)  # Turn 0 creates it.
        batch = np.maximum(np.cumsum(sizes > 0) - 1, 0) // writers  # A batch is written together.
        # From here on, the arrays have an item for each step.
        file, turn = expand_counts(steps_per_file)
        new_size = np.where(turn == 0, CREATE, np.minimum(turn * turn_bytes[file], sizes[file]))
        order = np.lexsort((turn, batch[file]))
        return dataclasses.replace(self, steps=Steps(nodes[file][order], new_size[order]))

    def ageing(self, seed: int = 0) -> Steps:
        """Return steps that age the tree: four times, delete and rewrite one file in eight."""
        sizes = _data_bytes(self.tree)
        files = np.flatnonzero(sizes > 0)
        random = np.random.default_rng(seed)
        nodes, events = [], []
        for _ in range(_AGEING_ROUNDS):
            chosen = random.choice(files, int(files.size * _AGEING_SHARE), replace=False)
            rewritten = np.column_stack([np.full_like(chosen, CREATE), sizes[chosen]]).ravel()
            nodes += [chosen, np.repeat(chosen, 2)]
            events += [np.full_like(chosen, DELETE), rewritten]
        return Steps(np.concatenate(nodes), np.concatenate(events))

    def _survives(self) -> NDArray[np.bool_]:
        """Return, for each row of the tree, whether no step deletes it."""
        kept = np.ones(self.tree.height, np.bool_)
        kept[self.steps.nodes[self.steps.sizes == DELETE]] = False
        return kept


def _data_bytes(tree: pl.DataFrame) -> Integers:
    size = pl.when(pl.col("kind") == "file").then(pl.col("size")).otherwise(0)
    return tree.select(size.fill_null(0).cast(pl.Int64)).to_series().to_numpy()


def copying_order(tree: pl.DataFrame, filesystem: FileSystem) -> Integers | None:
    """Return the order in which its system's tar would create the rows, if not in their own."""
    if not filesystem.stats_entries_before_descending:
        return None
    shape = Tree(tree)
    return depth_first_order(shape.parents, files_first_keys(shape))


def depth_of(manifest: Manifest) -> int:
    """Return how many directories below its mount point the scanned or traced path lies."""
    mount_point = manifest.filesystem.mount_point if manifest.filesystem else None
    if not (manifest.path and mount_point):
        return 0
    path = PurePosixPath(manifest.path)
    return len(path.relative_to(mount_point).parts) if path.is_relative_to(mount_point) else 0


def scanned_tree(capture: Capture) -> pl.DataFrame:
    """Return the scanned tree of `capture`, for a `Workload`. The column "id" has the scan's ids.

    Extra hard links are left out, and a sparse file counts only the bytes that it holds.
    """
    data_bytes = capture.table("extents").filter(role="data").group_by("file").agg(pl.sum("length"))
    flags, parent = pl.col("flags"), pl.col("parent")
    files = (
        capture.table("files").with_row_index("id").with_columns(pl.col("kind").fill_null("other"))
    )
    directories = files.filter(pl.col("kind") == "dir", ~has_flag(FileFlag.LINK))["id"]
    follows_its_parent = (parent < pl.col("id")) & parent.is_in(directories.implode())
    all_linked = files.slice(1).select(follows_its_parent.all(ignore_nulls=False)).item()
    if 0 not in directories or not all_linked:
        raise SeekscopeError(
            f"{capture.name} is damaged: its files do not form a tree", "Scan again."
        )
    tree = (
        files.with_columns(
            flags.fill_null(0), pl.col("size").fill_null(0).clip(0), pl.col("name").fill_null(b"")
        )
        .filter(~has_flag(FileFlag.LINK))
        .join(data_bytes, left_on="id", right_on="file", how="left", maintain_order="left")
        .with_columns(
            size=pl.when(has_flag(FileFlag.SPARSE))
            .then(pl.min_horizontal("size", pl.col("length").fill_null(0)))
            .otherwise("size"),
            flags=flags & (FileFlag.TOP_DIRECTORY | FileFlag.SYNC),
        )
    )
    parents = np.searchsorted(tree["id"].to_numpy(), tree["parent"].fill_null(0).to_numpy())
    return tree.select("id", "name", "kind", "depth", "size", "flags", "ino", parent=parents)
