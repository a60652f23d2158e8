# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What was allocated during a recording, and where the allocator put it."""

import polars as pl
from msgspec import Struct

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import printable
from seekscope.capture.addresses import group_of_inode, group_of_offset
from seekscope.capture.manifest import Geometry

_BUSIEST = 10
_INODE = pl.col("event") == "inode"
_BLOCKS = pl.col("event") == "blocks"
_DIRECTORY = _INODE & (pl.col("kind") == "dir")


class ProcessAlloc(Struct):
    """The allocations of all processes of one name."""

    name: str
    inodes: int
    bytes: int


class Alloc(Struct, kw_only=True):
    """Allocations and frees. None means that this file system's probes do not tell."""

    inodes: int  # Directories too.
    dirs: int | None
    bytes: int
    freed_inodes: int | None
    freed_bytes: int  # On UFS, it includes the blocks that reallocation freed.
    moved_bytes: int
    groups: int | None
    groups_used: int | None  # By new inodes or blocks.
    dir_groups: int | None  # By new directories.
    dir_locality: float | None  # Of the new directories.
    goals_met: float | None  # The share of block allocations that start at their goal.
    processes: list[ProcessAlloc]


def analyse_alloc(assessment: Assessment) -> Alloc | None:
    """Return the figures, or None if allocations were not recorded."""
    capture, manifest = assessment.capture, assessment.manifest
    if assessment.why_not_recorded("alloc"):
        return None
    geometry = assessment.filesystem.geometry
    new = {"inodes": _INODE.sum(), "bytes": (pl.col("length") * _BLOCKS).sum()}
    processes = Totals("comm", **new)
    groups = Totals(
        "group",
        **new,
        dirs=_DIRECTORY.sum(),
        unknown_kinds=(_INODE & pl.col("kind").is_null()).sum(),
        freed_inodes=(pl.col("event") == "free_inode").sum(),
        freed_bytes=(pl.col("length") * (pl.col("event") == "free_blocks")).sum(),
        moved_bytes=(pl.col("length") * (pl.col("event") == "move")).sum(),
        placed_dirs=(_DIRECTORY & pl.col("beside").is_not_null()).sum(),
        local_dirs=(_DIRECTORY & pl.col("beside")).sum(),
        goals=(_BLOCKS & pl.col("goal").is_not_null()).sum(),
        goals_met=(_BLOCKS & (pl.col("goal") == pl.col("offset"))).sum(),
    )
    columns = ["event", "ino", "parent", "kind", "offset", "length", "goal", "comm"]
    for rows in capture.parts("allocs", columns):
        groups.add(rows.with_columns(**_places(geometry)))
        processes.add(rows.filter((_INODE | _BLOCKS) & pl.col("comm").is_not_null()))
    kinds_known = not groups.count("unknown_kinds") and "alloc.dirs" not in manifest.not_recorded
    sees_frees = "alloc.freed_inodes" not in manifest.not_recorded
    return Alloc(
        inodes=groups.count("inodes"),
        dirs=groups.count("dirs") if kinds_known else None,
        bytes=groups.count("bytes"),
        freed_inodes=groups.count("freed_inodes") if sees_frees else None,
        freed_bytes=groups.count("freed_bytes"),
        moved_bytes=groups.count("moved_bytes"),
        groups=geometry.groups if geometry else None,
        groups_used=_groups_with(groups, "inodes", "bytes") if geometry else None,
        dir_groups=_groups_with(groups, "dirs") if geometry and kinds_known else None,
        dir_locality=_share(groups, "local_dirs", "placed_dirs"),
        goals_met=_share(groups, "goals_met", "goals"),
        processes=[
            ProcessAlloc(printable(name), inodes, size)
            for name, inodes, size in processes.top("bytes", _BUSIEST).iter_rows()
        ],
    )


def _places(geometry: Geometry | None) -> dict[str, pl.Expr]:
    """Return the columns group, and beside: whether an inode lies in its parent's group."""
    if geometry is None:
        return {"group": pl.lit(None, pl.Int64), "beside": pl.lit(None, pl.Boolean)}
    own = group_of_inode(geometry, pl.col("ino"))
    return {
        "group": pl.when(_INODE).then(own).otherwise(group_of_offset(geometry, pl.col("offset"))),
        "beside": own == group_of_inode(geometry, pl.col("parent")),
    }


def _groups_with(groups: Totals, *columns: str) -> int:
    return groups.table.filter(pl.sum_horizontal(columns) > 0).drop_nulls("group").height


def _share(groups: Totals, part: str, whole: str) -> float | None:
    return groups.count(part) / groups.count(whole) if groups.count(whole) else None
