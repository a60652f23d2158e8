# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A new copy of the tree beside it, which the allocator lays out in the order of a walk."""

import dataclasses
from pathlib import PurePosixPath

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import walk_seconds
from seekscope.base.units import format_bytes
from seekscope.capture.manifest import ONLY_FILE, OPEN_FOR_WRITING
from seekscope.remedies.actions import RunCommand, mounted_path, path_word, tree_word
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Gain, Remedy, Setup
from seekscope.remedies.snapshots import snapshot_cost
from seekscope.replay.workload import copying_order

# A copy also needs directories and inodes, and an allocator needs room to choose.
_ROOM_FACTOR = 1.1


def offer(assessment: Assessment) -> Remedy:
    """Return the remedy, with an obstacle if no copy can take the tree's place."""
    tree = mounted_path(assessment.manifest)
    destination = path_word(tree and f"{tree.rstrip('/')}.new", "TREE.new")
    return copy_remedy(
        assessment,
        destination,
        Remedy(
            id="fresh-copy",
            summary="Copy the tree with one writer, and put the copy in its place.",
            predict=lambda: _predict(assessment.of(Predictor)),
        ),
    )


def copy_remedy(assessment: Assessment, destination: str, remedy: Remedy) -> Remedy:
    """Return `remedy` with the command, the caveat and the checks of a copy to `destination`."""
    needed = _needed_bytes(assessment)
    space = (
        "as much free space as the tree takes" if needed is None else f"{format_bytes(needed)} free"
    )
    kept = (
        f" {snapshot_cost(assessment, 'The copies')}"
        if assessment.filesystem.copies_on_write
        else ""
    )
    return dataclasses.replace(
        remedy,
        action=RunCommand(f"seekscope copy {tree_word(assessment.manifest)} {destination}"),
        caveat=f"It needs root, {space}, and the tree's writers stopped.{kept}",
        obstacle=_obstacle(assessment, needed),
    )


def _needed_bytes(assessment: Assessment) -> int | None:
    if "files" not in assessment.capture.tables:
        return None
    lengths = assessment.capture.table("extents", ["length"])["length"]
    return int(float(lengths.cast(pl.Float64).sum()) * _ROOM_FACTOR)


def _obstacle(assessment: Assessment, needed: int | None) -> str | None:
    manifest, info = assessment.manifest, assessment.filesystem.info
    tree = mounted_path(manifest)
    if ONLY_FILE in manifest.settings:
        return "It copies trees. Score the file's directory, or copy the file with cp -p."
    if tree and info.mount_point and PurePosixPath(tree) == PurePosixPath(info.mount_point):
        return (
            "The tree is a mount point, so no copy can take its place. "
            "Score the directories in it, and copy those."
        )
    if needed is not None and info.free is not None and needed > info.free:
        return f"A copy needs {format_bytes(needed)}, and {format_bytes(info.free)} is free."
    if (writing := manifest.settings.get(OPEN_FOR_WRITING, "0")) != "0":
        return (
            f"Programs had {writing} of the tree's files open for writing, and a copy would miss "
            "their changes. Stop them, and scan again."
        )
    return None


def predict_copy(predictor: Predictor, depth: int | None = None) -> Gain | None:
    """Price the tree as it lies, and a copy in walk order, beside it or at another `depth`."""
    filesystem, scenario = predictor.filesystem, predictor.scenario
    if not (scenario and predictor.policy and predictor.actual):
        return None
    if scenario.recorded and filesystem.lists_in_hash_order:  # A walk's order is then unknown.
        return None
    if not filesystem.has_inode_tables:  # It would reuse free inodes, and no scan finds those.
        return None
    # It gets its chattr flags only once it is filled.
    tree = predictor.current_layout.tree.with_columns(flags=0)
    copy = Setup(tree, copying_order(tree, filesystem))
    return Gain("read", walk_seconds(predictor.actual), predictor.read_seconds(copy, depth))


def _predict(predictor: Predictor) -> Forecast | None:
    gain = predict_copy(predictor)
    if gain is None:
        return None
    return Forecast(gain, predictor.on_the_tree(change="copy"), is_rough=True)
