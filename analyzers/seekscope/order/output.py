# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A tree's names in disk order on stdout, and on stderr what they gain and lack."""

import os
import sys
from collections.abc import Iterator

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import format_count, format_seconds
from seekscope.capture.tree import Paths
from seekscope.order.disk_order import analyse_gain, analyse_order
from seekscope.render.console import notice
from seekscope.sources.scan.scan import Listing

_BATCH = 8192
_NAMED = 3


def show_order(assessment: Assessment, listing: Listing, path: str, *, null: bool) -> None:
    """Print every entry, starting with `path` as find does. Fail at the end if some are missing."""
    files = assessment.capture.table("files", ["parent", "name"])
    root = os.fsencode(path)
    terminal = sys.stdout.isatty()
    if not (null or terminal) and (b"\n" in root or files["name"].bin.contains(b"\n").any()):
        raise SeekscopeError(f"a name in {printable(path)} holds a newline", "Pass -0.")
    end = b"\0" if null else b"\n"
    for batch in _paths(files, assessment.of(analyse_order), root):
        shown = [printable(name).encode() for name in batch] if terminal else batch
        sys.stdout.buffer.write(end.join([*shown, b""]))
    sys.stdout.buffer.flush()

    for warning in listing.warnings:
        notice(warning)
    if listing.mounts:
        notice(f"Other mounts were not entered: {_some(files, listing.mounts)}.")
    notice(f"Listed {format_count(files.height, 'entry', 'entries')}.{_gain(assessment)}")
    if listing.unreadable:
        count = format_count(len(listing.unreadable), "directory", "directories")
        raise SeekscopeError(
            f"the list is incomplete: {count} could not be read "
            f"({_some(files, listing.unreadable)})",
            "Run it as a user who can read the whole tree.",
        )


def _paths(files: pl.DataFrame, order: pl.Series, root: bytes) -> Iterator[list[bytes]]:
    prefixes = {0: root if root.endswith(b"/") else root + b"/"}
    holders = files.with_row_index()[files["parent"].drop_nulls().unique().sort()]
    for row, parent, name in holders.drop_nulls("parent").iter_rows():
        prefixes[row] = prefixes[parent] + name + b"/"
    # Archived as the link that it is, the root would hide everything below it.
    top = prefixes[0] + b"." if os.path.islink(root.rstrip(b"/")) else root
    for start in range(0, len(order), _BATCH):
        yield [
            top if parent is None else prefixes[parent] + name
            for parent, name in files[order.slice(start, _BATCH)].iter_rows()
        ]


def _some(files: pl.DataFrame, rows: list[int]) -> str:
    paths = Paths(files)
    named = ", ".join(printable(paths.relative(row)) for row in sorted(rows)[:_NAMED])
    return named + (f" and {len(rows) - _NAMED:,} more" if len(rows) > _NAMED else "")


def _gain(assessment: Assessment) -> str:
    gain = assessment.of(analyse_gain)
    if gain is None:
        return ""
    return (
        f" A cold read should take {format_seconds(gain.ordered_seconds)}, this scan included, "
        f"against {format_seconds(gain.plain_seconds)} in readdir order: "
        f"{gain.plain_seconds / gain.ordered_seconds:,.1f}x as fast "
        f"(modelled on {assessment.model.name})."
    )
