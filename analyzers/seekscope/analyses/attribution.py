# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Putting a file or a metadata label on disk requests.

A request belongs to whatever held its first byte at its time, as that is where the head went. The
inode that the tracer gave is trusted first, then the recorded allocations and frees, then the scan.
"""

import numpy as np
import polars as pl

from seekscope.analyses.arc import in_own_dataset
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.owners import Owners
from seekscope.analyses.ranges import Ranges, changes_around, nearest_changes
from seekscope.analyses.walk import inode_reads
from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import DATASET_NAMES
from seekscope.capture.reader import Capture
from seekscope.capture.schema import EXTENT_ROLE, IoFlag, conform, empty, has_flag

# What `Labeller.label` reads. The last three may be missing.
COLUMNS = ("time", "disk", "sector", "ino", "flags", "comm")
UNKNOWN = "unknown"
ELSEWHERE = "other file systems"

# Memory must not grow with the trace, so only this many allocation events are followed.
_MAX_EVENTS = 1 << 21
_ROLES = {
    "data": "file data",
    "dir": "directories",
    "indirect": "indirect blocks",
    "attr": "attributes",
}
_EVENT_COLUMNS = [
    "time", "event", "ino", "parent", "kind", "name", "role", "offset", "length", "comm",
]  # fmt: skip


class Labeller:
    """Labels batches of the requests of one capture, in any order."""

    def __init__(self, assessment: Assessment) -> None:
        capture = assessment.capture
        self._addresses = assessment.filesystem.addresses
        # Requests after `horizon` get no file: the events that might have moved it are unread.
        events, self.horizon = _read_events(capture)
        self.owners = Owners(assessment, events)
        blocks = events.drop_nulls(["offset", "length"]).filter(pl.col("length") > 0)
        self._changes = blocks.select(
            "time",
            "offset",
            "length",
            pl.col("role").cast(EXTENT_ROLE),
            "comm",
            freed=pl.col("event") == "free_blocks",
            file=self.owners.identify(blocks["ino"], blocks["time"]),
        )
        extents = capture.table("extents", ["file", "role", "offset", "length"])
        extents = extents.filter(pl.col("file") < self.owners.scanned)
        self._extents = Ranges(extents.with_columns(pl.col("file").cast(pl.Int64)))
        self._regions = Ranges(capture.table("regions"))
        self._blocks = self._pool_blocks(assessment)
        self._nodes = Ranges(capture.table("nodes").unique("offset"))
        self._has_members = assessment.filesystem.logical_addresses
        is_pooled = assessment.filesystem.is_pooled
        self._outside_label = "labels and caches" if is_pooled else "superblocks and parity"
        # Each subvolume has the same inode numbers, so there an address says more.
        self._trusts_inodes = capture.table("files", ["subvolume"])["subvolume"].n_unique() <= 1
        inodes = assessment.tree.files.select("inode_offset").with_row_index("file")
        self._inodes = Ranges(inode_reads(assessment.filesystem, inodes))

    def path(self, file: int) -> bytes:
        """Return the path, below the scan's root, of a `file` that `label` gave."""
        return self.owners.path(file)

    def placers(self) -> pl.DataFrame:
        """Return the process that placed each file, if it was recorded: columns file, placer."""
        # Delayed allocation runs in a kernel thread, so a file's creator says more than that.
        writers = self._changes.filter(~pl.col("freed")).select("file", placer="comm").drop_nulls()
        writers = writers.sort(pl.col("placer").bin.starts_with(b"kworker/"), maintain_order=True)
        return pl.concat([self.owners.creators, writers]).unique("file", keep="first")

    def label(self, requests: pl.DataFrame) -> pl.DataFrame:
        """Add the columns file (an id, or null for metadata and the unknown) and label."""
        rows = conform("io", requests, COLUMNS).with_columns(
            pl.col("time", "disk", "flags").fill_null(0)
        )
        places = (
            rows["disk"].to_numpy().astype(np.int64),
            rows["sector"].fill_null(-1).to_numpy() * SECTOR,
        )
        offsets = self._addresses.offsets(*places)
        rows = rows.hstack(self._holders(offsets, rows["time"])).with_columns(
            inside=self._addresses.holds(*places) if self._has_members else offsets >= 0,
            node=self._nodes.at(offsets, "role")["role"].cast(pl.String),
            region=self._regions.at(offsets, "label")["label"],
            inode=self._inodes.at(offsets, "offset")["offset"].is_not_null(),
        )
        if self._trusts_inodes and rows["ino"].is_not_null().any():
            traced_file = self.owners.identify(rows["ino"], rows["time"])
            rows = rows.with_columns(
                file=pl.coalesce(pl.when("inside").then(traced_file), "file"),
                role=pl.when(traced_file.is_null() | (traced_file == pl.col("file"))).then("role"),
            )
        files = rows["file"]
        kind = (
            pl.when(self.owners.is_directory(files)).then(pl.lit("dir")).otherwise(pl.lit("data"))
        )
        role = pl.coalesce(pl.col("role").cast(pl.String), kind).replace_strict(_ROLES)
        label = pl.coalesce(
            pl.when(~pl.col("inside")).then(pl.lit(ELSEWHERE)),
            pl.when(pl.col("file").is_not_null()).then(role),
            "node",
            "region",
            pl.when("inode").then(pl.lit("inodes")),
            # GETFSMAP does not mark ext4's journal. Its thread writes little else.
            pl.when(pl.col("comm").bin.starts_with(b"jbd2/")).then(pl.lit("journal")),
            pl.when(has_flag(IoFlag.METADATA)).then(pl.lit("other metadata")),
            pl.when(pl.lit(pl.Series(offsets < 0))).then(pl.lit(self._outside_label)),
            pl.lit(UNKNOWN),
        )
        labelled = rows.select("file", label=label)
        if self._blocks.height:
            # A read is announced just before its request, and a write just after.
            block = nearest_changes(self._blocks, offsets, rows["time"])
            is_known = block["label"].is_not_null()
            labelled = labelled.with_columns(
                pl.when(is_known).then(block[name]).otherwise(name).alias(name)
                for name in labelled.columns
            )
        return requests.with_columns(labelled)

    def _holders(self, offsets: Integers, times: pl.Series) -> pl.DataFrame:
        """Return the file that held each offset at each time, and the role of that block."""
        holders = self._extents.at(offsets, "file", "role")
        if self._changes.height:
            last, following = changes_around(self._changes, offsets, times)
            has_last, has_following = last["freed"].is_not_null(), following["freed"].is_not_null()
            # The last change names the holder even if it was a free, which may be logged before
            # the last write. A following free names who held the block until then. The scan came
            # after the recording, so it counts only for blocks that never changed.
            holders = pl.select(
                pl.when(last[column].is_not_null())
                .then(last[column])
                .when(following["freed"])
                .then(following[column])
                .when(~has_last & ~has_following)
                .then(holders[column])
                .alias(column)
                for column in ("file", "role")
            )
        if self.horizon is None:
            return holders
        return holders.select(pl.when(times <= self.horizon).then(pl.all()).name.keep())

    def _pool_blocks(self, assessment: Assessment) -> pl.DataFrame:
        """Return the blocks that ZFS read and wrote: time, offset, length, file and label."""
        rows, settings = empty("blocks"), assessment.manifest.settings
        for part in assessment.capture.parts("blocks"):
            if rows.height < _MAX_EVENTS:
                rows = rows.vstack(part.drop_nulls(["time", "offset", "length"]))
        dataset, role = pl.col("dataset").cast(pl.String), pl.col("role").cast(pl.String)
        is_own = in_own_dataset(assessment.manifest)
        names = {
            key.removeprefix(DATASET_NAMES): name
            for key, name in settings.items()
            if key.startswith(DATASET_NAMES)
        }
        label = (
            pl.when(role="log").then(pl.lit("intent log"))
            .when(dataset == "0").then(pl.lit("pool metadata"))
            .when(is_own).then(role.replace(_ROLES | {"other": "other metadata"}))
            .otherwise("dataset " + dataset.replace(names))
        )  # fmt: skip
        file = pl.when(is_own).then(self.owners.identify(rows["ino"], rows["time"]))
        return rows.select("time", "offset", "length", file=file, label=label).sort("time")


def _read_events(capture: Capture) -> tuple[pl.DataFrame, int | None]:
    """Return the start of the table "allocs", and the time at which it was cut off, if it was."""
    events = empty("allocs").select(_EVENT_COLUMNS)
    horizon = None
    for part in capture.parts("allocs", _EVENT_COLUMNS):
        if events.height >= _MAX_EVENTS:
            horizon = events["time"][-1]
            break
        events = events.vstack(part.drop_nulls("time"))
    return events.sort("time", maintain_order=True).rechunk(), horizon


def analyse_labels(assessment: Assessment) -> Labeller | None:
    """Return the capture's labeller, or None if nothing ties its requests to files."""
    tables = assessment.capture.tables
    if "io" not in tables or assessment.filesystem.why_unmatched():
        return None
    first = next(assessment.capture.parts("io", ["ino"]))
    if {"files", "allocs", "blocks"} & {*tables} or first["ino"].count():
        return Labeller(assessment)
    return None
