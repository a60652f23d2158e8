# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Printing a tree's names in disk order on stdout, and on stderr what they gain and lack."""

import dataclasses
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import price_range, walk_range
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import format_count, format_range, format_seconds
from seekscope.capture.tree import Tree
from seekscope.disk.models import DiskModel, Seconds
from seekscope.order.disk_order import analyse_gain, analyse_order, ordered_reads
from seekscope.render.console import notice, progress_bar
from seekscope.sources.scan.scan import TreeListing, list_tree

_NAMED = 3


@dataclass
class _Summary:
    """What has been listed so far. Paths are printable, and relative to the top."""

    entries: int = 0
    # Each has the best estimate, and then the two ends of its range.
    plain_seconds: Seconds = dataclasses.field(default_factory=lambda: np.zeros(3))
    ordered_seconds: Seconds = dataclasses.field(default_factory=lambda: np.zeros(3))
    warnings: list[str] = dataclasses.field(default_factory=list)
    mounts: list[str] = dataclasses.field(default_factory=list)
    unreadable: list[str] = dataclasses.field(default_factory=list)

    def add(self, listing: TreeListing, assessment: Assessment, below: bytes) -> None:
        def paths(rows: list[int]) -> list[str]:
            joined = (os.path.join(below, assessment.tree.path(row)) for row in sorted(rows))
            return [printable(os.path.normpath(path)) for path in joined]

        self.entries += len(assessment.tree) - len(listing.subvolumes)
        self.warnings += listing.warnings
        self.mounts += paths(listing.mounts)
        self.unreadable += paths(listing.unreadable)
        if gain := assessment.of(analyse_gain):
            ordered = price_range(assessment, assessment.of(ordered_reads), gain.ordered_seconds)
            self.plain_seconds += (gain.plain_seconds, *walk_range(assessment))
            self.ordered_seconds += (gain.ordered_seconds, *ordered)


def show_order(path: str, disk: str | None, span: str | None, *, null: bool) -> None:
    """Print every entry, starting with `path` as find does. Fail at the end if some are missing."""
    root, summary = os.fsencode(path), _Summary()
    volumes = list(_scan_volumes(root, b""))
    if not (null or sys.stdout.isatty()):
        names = (listing.capture.table("files", ["name"])["name"] for _, listing in volumes)
        if b"\n" in root or any(column.bin.contains(b"\n").any() for column in names):
            raise SeekscopeError(f"a name in {printable(path)} holds a newline", "Pass -0.")
    for below, listing in volumes:
        assessment = Assessment.on_disk(listing.capture, disk, span)
        order = assessment.of(analyse_order)
        # A subvolume's own listing has named it already.
        rows = order.filter(~order.is_in(listing.subvolumes))
        _print_paths(assessment.tree, rows, os.path.join(root, below) if below else root, null=null)
        summary.add(listing, assessment, below)
    _conclude(summary, assessment.model)


def _scan_volumes(root: bytes, below: bytes) -> Iterator[tuple[bytes, TreeListing]]:
    """Yield the listing of the tree at `below`, after those of the btrfs subvolumes in it."""
    with progress_bar("Scanning") as progress:
        listing = list_tree(Path(os.fsdecode(os.path.join(root, below))), progress=progress)
    tree = Tree(listing.capture.table("files", ["parent", "name"]))
    for row in listing.subvolumes:
        yield from _scan_volumes(root, os.path.join(below, tree.path(row)))
    yield below, listing


def _print_paths(tree: Tree, rows: pl.Series, root: bytes, *, null: bool) -> None:
    # Archived as the link that it is, the root would hide everything below it.
    top = os.path.join(root, b".") if os.path.islink(root.rstrip(b"/")) else root
    paths = (top if path == root else path for path in tree.paths(rows, root))
    if sys.stdout.isatty():
        paths = (printable(path).encode() for path in paths)
    end = b"\0" if null else b"\n"
    sys.stdout.buffer.writelines(path + end for path in paths)
    sys.stdout.buffer.flush()


def _conclude(summary: _Summary, model: DiskModel) -> None:
    for warning in dict.fromkeys(summary.warnings):
        notice(warning)
    if summary.mounts:
        notice(f"Other mounts were not entered: {_some(summary.mounts)}.")
    gain = f" {_gain(summary, model)}" if summary.ordered_seconds.any() else ""
    notice(f"Listed {format_count(summary.entries, 'entry', 'entries')}.{gain}")
    if summary.unreadable:
        count = format_count(len(summary.unreadable), "directory", "directories")
        raise SeekscopeError(
            f"the list is incomplete: {count} could not be read ({_some(summary.unreadable)})",
            "Run it as a user who can read the whole tree.",
        )


def _gain(summary: _Summary, model: DiskModel) -> str:
    if not model.rotates:
        return "Order alone gains little or nothing on flash or a network volume."
    ordered, plain = (
        format_seconds(best) + (f" ({format_range(low, high)})" if high > 1.05 * low else "")
        for best, low, high in (summary.ordered_seconds, summary.plain_seconds)
    )
    ratio = summary.plain_seconds[0] / summary.ordered_seconds[0]
    doubt = " Flash and network volumes gain little." if model.basis == "default" else ""
    return (
        f"A cold read should keep the disk busy for {ordered}, this scan included, against {plain} "
        f"in readdir order: {ratio:,.1f}x as fast (modelled on {model.name}).{doubt}"
    )


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return ", ".join(paths[:_NAMED]) + more
