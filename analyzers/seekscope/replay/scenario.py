# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Everything that a replay needs from a capture: a workload, a geometry and the actual layout."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import polars as pl

from seekscope.analyses.history import History
from seekscope.base.errors import SeekscopeError
from seekscope.base.units import format_count
from seekscope.capture.reader import Capture
from seekscope.filesystems.known import filesystem_of
from seekscope.policies.builtin.ext4 import Ext4
from seekscope.policies.shape import Shape, shape_of
from seekscope.replay.workload import Workload, copying_order, depth_of, scanned_tree

_ROOM_FACTOR = 1.1
_MOST_MAPPED = 1 << 29  # A replay takes a byte for each block of each group that it uses.
_SOLID_FILL = "A replay takes it to be in one piece in each group, so it may be too hopeful."


@dataclass(frozen=True)
class Scenario:
    """A workload on a geometry."""

    workload: Workload
    shape: Shape
    actual: Capture | None = None  # The real file system's layout, if it is known.
    recorded: bool = False  # True if the steps were recorded, False if they imitate a copy.
    warnings: tuple[str, ...] = ()

    def reordered(self, *, dirs_first: bool, writers: int, depth: int | None) -> Self:
        """Return this scenario with its tree made in another order, or at another depth."""
        workload = self.workload
        if depth is not None:
            workload = dataclasses.replace(workload, depth=depth)
        if dirs_first:
            workload = workload.directories_first()
        if writers > 1:
            workload = workload.concurrent(writers)
        recorded = self.recorded and workload.steps is self.workload.steps
        return dataclasses.replace(self, workload=workload, recorded=recorded)


def scenario_of(capture: Capture) -> Scenario:
    """Return a scenario of the recorded allocations of `capture`, or else of its scan."""
    history = History(capture)
    if history.survivors:
        scenario = recorded_scenario(capture, history)
    elif "files" in capture.tables:
        scenario = scanned_scenario(capture)
    else:
        raise SeekscopeError(
            f"{capture.name} has no tree to replay: no scan, and no new file that was kept",
            "Give a directory, a capture from `score -o`, or a recording of files being made.",
        )
    warnings = [*capture.manifest.warnings, *scenario.warnings]
    if reason := capture.manifest.why_incomplete:
        warnings.append(f"The replay may lack files, as {reason}.")
    if not (capture.manifest.filesystem and capture.manifest.filesystem.geometry):
        warnings.append("The input does not give its groups; the geometry shown is assumed.")
    if not filesystem_of(capture.manifest).has_inode_tables:
        warnings.append("Replays reuse no free inodes, so on an aged file system they are hopeful.")
    return dataclasses.replace(scenario, warnings=tuple(warnings))


def scanned_scenario(capture: Capture) -> Scenario:
    """Return a scenario that copies the scanned tree of `capture`, in the order of a walk."""
    tree = scanned_tree(capture)
    order = copying_order(tree, filesystem_of(capture.manifest))
    workload = Workload.of_tree(tree, depth_of(capture.manifest), order)
    own_bytes = capture.table("extents", ["length"]).select(pl.sum("length")).item()
    shape, free = shape_of(capture.manifest, own_bytes), capture.table("free")
    if free["length"].sum() < _ROOM_FACTOR * own_bytes:  # The copy takes the tree's place.
        free = free.vstack(capture.table("extents", ["offset", "length"]))
    shape, warnings = _with_free_space(shape, capture, free)
    return Scenario(workload, shape, capture, warnings=tuple(warnings))


def _with_free_space(shape: Shape, capture: Capture, free: pl.DataFrame) -> tuple[Shape, list[str]]:
    """Return `shape` with the runs `free`, or else as it is, and a warning that says why."""
    filesystem = filesystem_of(capture.manifest)
    if capture.manifest.source == "replay" or not filesystem.geometry:
        return shape, []
    if "free" not in capture.tables:
        return shape, [f"The input has no map of free space. {_SOLID_FILL}"]
    if filesystem.spreads_directories == "all" and shape.size > _MOST_MAPPED * shape.block_bytes:
        return shape, [f"The file system is too large to replay all of its groups. {_SOLID_FILL}"]
    runs = free.drop_nulls().sort("offset").with_columns(end=pl.col("offset") + pl.col("length"))
    begins = (pl.col("offset") > pl.col("end").cum_max().shift()).fill_null(value=True)
    joined = runs.group_by(run=begins.cum_sum(), maintain_order=True).agg(
        pl.min("offset"), pl.max("end")
    )
    bounds = (joined["offset"].to_numpy(), joined["end"].to_numpy())
    return dataclasses.replace(shape, free=bounds), []


def recorded_scenario(capture: Capture, history: History) -> Scenario:
    """Return a scenario that repeats the allocations of `history` in their order."""
    # Free space was measured before the first event, so all used space belongs to other files.
    shape = shape_of(capture.manifest)
    pooled = filesystem_of(capture.manifest).pools_inode_tables
    actual = history.layout(Ext4.adapt(shape) if pooled else shape)
    # A scan comes after the events, so what they took was free before.
    taken = [actual.table("extents", ["offset", "length"])] if actual else []
    shape, on_space = _with_free_space(shape, capture, pl.concat([capture.table("free"), *taken]))
    warnings = []
    if history.unowned:
        count = format_count(history.unowned, "allocation")
        warnings.append(f"Not replayed: {count} for files that the recording did not see made.")
    workload = Workload.of_history(history, capture.manifest)
    sizes = workload.tree.filter(kind="file")["size"]
    if sizes.len() and (sizes == 0).sum() * 2 > sizes.len():
        warnings.append(
            "Most files were empty at the end. If they should not be, record a sync too."
        )
    if actual:
        warnings.append(
            "The actual layout is rebuilt from events: inode places are estimated, and "
            "directories are read in order of creation. A scan has the true figures."
        )
    return Scenario(workload, shape, actual, True, (*warnings, *on_space))
