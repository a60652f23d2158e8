# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Printing a tree's names in disk order on stdout, and on stderr what they gain and lack."""

import os
import sys
from pathlib import Path

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import price_range, walk_range
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import format_count, format_range, format_seconds
from seekscope.capture.tree import Tree
from seekscope.order.disk_order import OrderGain, analyse_gain, analyse_order, ordered_reads
from seekscope.order.prefetch import print_with_prefetch, why_no_prefetch
from seekscope.render.console import notice, progress_bar
from seekscope.sources.scan.scan import TreeListing, list_tree

_NAMED = 3


def show_order(
    path: str, disk: str | None, span: str | None, *, null: bool, prefetch: bool
) -> None:
    """Print every entry, starting with `path` as find does. Fail at the end if some are missing."""
    root = os.fsencode(path)
    with progress_bar("Scanning") as progress:
        listing = list_tree(Path(path), progress=progress, prefetch=prefetch)
    assessment = Assessment.on_disk(listing.capture, disk, span)
    has_newline = b"\n" in root or assessment.tree.files["name"].bin.contains(b"\n").any()
    if has_newline and not (null or sys.stdout.isatty()):
        raise SeekscopeError(f"a name in {printable(path)} holds a newline", "Pass -0.")
    obstacle = why_no_prefetch(sys.stdout.fileno()) if prefetch else None
    if obstacle:
        notice(f"Only directories and inodes were read ahead, as {obstacle}.")
    rows = assessment.of(analyse_order)
    _print_paths(assessment.tree, rows, root, null=null, prefetch=prefetch and not obstacle)
    # The model has one read in flight, so it says nothing about prefetching.
    _conclude(listing, assessment, None if prefetch else assessment.of(analyse_gain))


def _print_paths(tree: Tree, rows: pl.Series, root: bytes, *, null: bool, prefetch: bool) -> None:
    # Archived as the link that it is, the root would hide everything below it.
    top = os.path.join(root, b".") if os.path.islink(root.rstrip(b"/")) else root
    paths = (top if path == root else path for path in tree.paths(rows, root))
    if sys.stdout.isatty():
        paths = (printable(path).encode() for path in paths)
    end = b"\0" if null else b"\n"
    if prefetch:
        sizes = tree.files[rows].select(pl.when(kind="file").then("size").fill_null(0))
        print_with_prefetch(zip(paths, sizes.to_series(), strict=True), end, sys.stdout.fileno())
        return
    sys.stdout.buffer.writelines(path + end for path in paths)
    sys.stdout.buffer.flush()


def _conclude(listing: TreeListing, assessment: Assessment, gain: OrderGain | None) -> None:
    tree = assessment.tree
    for warning in listing.warnings:
        notice(warning)
    if listing.mounts:
        notice(f"Other mounts were not entered: {_some(tree, listing.mounts)}.")
    gained = f" {_describe_gain(gain, assessment)}" if gain and gain.ordered_seconds else ""
    notice(f"Listed {format_count(len(tree), 'entry', 'entries')}.{gained}")
    if listing.unreadable:
        count = format_count(len(listing.unreadable), "directory", "directories")
        names = _some(tree, listing.unreadable)
        raise SeekscopeError(
            f"the list is incomplete: {count} could not be read ({names})",
            "Run it as a user who can read the whole tree.",
        )


def _describe_gain(gain: OrderGain, assessment: Assessment) -> str:
    model = assessment.model
    if not model.rotates:
        return "Order alone gains little or nothing on flash or a network volume: see --prefetch."
    ordered_range = price_range(assessment, assessment.of(ordered_reads), gain.ordered_seconds)
    ordered, plain = (
        format_seconds(best) + (f" ({format_range(low, high)})" if high > 1.05 * low else "")
        for best, (low, high) in (
            (gain.ordered_seconds, ordered_range),
            (gain.plain_seconds, walk_range(assessment)),
        )
    )
    ratio = gain.plain_seconds / gain.ordered_seconds
    doubt = " Flash and network volumes gain little." if model.basis == "default" else ""
    return (
        f"A cold read should keep the disk busy for {ordered}, this scan included, against {plain} "
        f"in readdir order: {ratio:,.1f}x as fast (modelled on {model.name}).{doubt}"
    )


def _some(tree: Tree, rows: list[int]) -> str:
    more = f" and {len(rows) - _NAMED:,} more" if len(rows) > _NAMED else ""
    return (
        ", ".join(printable(os.path.normpath(tree.path(row))) for row in sorted(rows)[:_NAMED])
        + more
    )
