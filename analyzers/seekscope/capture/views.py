# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Each file system of a capture that holds several, as if it had been recorded by itself."""

import os

import msgspec
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.capture.manifest import UNFINISHED_REQUESTS, Manifest, RecordedFileSystem, Segment
from seekscope.capture.notices import NoticeCode
from seekscope.capture.reader import Capture, Choose
from seekscope.capture.schema import SCHEMAS, Table

_ONLY_THE_FIRST = "of several file systems, only the first has it"


def filesystem_views(capture: Capture) -> list[Capture]:
    """Return a capture for each file system, with every request to the disks that it lies on."""
    recorded = capture.manifest.filesystems
    return [_view(capture, each, first=each is recorded[0]) for each in recorded] or [capture]


def view_holding(capture: Capture, path: str) -> Capture:
    """Return the view of the file system on which `path` lay."""
    wanted, views = printable(os.path.normpath(path)).rstrip("/") + "/", filesystem_views(capture)
    places = [
        (len(place), index)
        for index, view in enumerate(views)
        for place in (
            view.manifest.path,
            view.manifest.filesystem and view.manifest.filesystem.mount_point,
        )
        if isinstance(place, str) and wanted.startswith(place.rstrip("/") + "/")
    ]
    if not places:
        paths = ", ".join(view.manifest.path or "?" for view in views)
        raise SeekscopeError(
            f"{capture.name} has no file system that holds {printable(path)}", f"It has {paths}."
        )
    return views[max(places)[1]]


def manifest_of(whole: Manifest, recorded: RecordedFileSystem, *, first: bool) -> Manifest:
    """Return the manifest of one file system. Its disks are numbered anew."""

    def renumbered(segments: list[Segment]) -> list[Segment]:
        return [
            each
            if each.volume
            else msgspec.structs.replace(each, disk=recorded.disks.index(each.disk))
            for each in segments
            if each.volume or each.disk in recorded.disks
        ]

    filesystem = msgspec.structs.replace(
        recorded.filesystem,
        segments=renumbered(recorded.filesystem.segments),
        volumes={name: renumbered(each) for name, each in recorded.filesystem.volumes.items()},
    )
    lacking = [] if first else [probe for probe in whole.probes if probe != "io"]
    manifest = msgspec.structs.replace(
        whole,
        path=recorded.path,
        filesystem=filesystem,
        disks=[whole.disks[disk] for disk in recorded.disks if disk < len(whole.disks)],
        filesystems=[],
        probes=[probe for probe in whole.probes if probe not in lacking],
        not_recorded=whole.not_recorded | dict.fromkeys(lacking, _ONLY_THE_FIRST),
        notices=list(whole.notices),
    )
    if UNFINISHED_REQUESTS in whole.settings:
        counts = (
            whole.settings.get(f"{UNFINISHED_REQUESTS}.{disk}", "") for disk in recorded.disks
        )
        own = sum(int(count) for count in counts if count.isdecimal())
        manifest.settings = whole.settings | {UNFINISHED_REQUESTS: str(own)}
        manifest.notices = [
            each for each in whole.notices if own or each.code != NoticeCode.UNFINISHED
        ]
    return manifest


def kept_rows(rows: pl.DataFrame, wanted: pl.Expr) -> pl.DataFrame:
    """Return the `wanted` rows. A request that marks a loss hands that to the next that is kept."""
    if "after_loss" not in rows.columns:
        return rows.filter(wanted)
    losses = pl.col("after_loss")
    counted = rows.with_columns(losses.fill_null(value=False).cum_sum()).filter(wanted)
    return counted.with_columns(after_loss=losses > losses.shift(fill_value=0))


def _view(capture: Capture, recorded: RecordedFileSystem, *, first: bool) -> Capture:
    numbers = {disk: index for index, disk in enumerate(recorded.disks)}
    renumbered = pl.col("disk").replace_strict(numbers, default=None, return_dtype=pl.UInt16)

    def on_its_disks(rows: pl.DataFrame) -> pl.DataFrame:
        return kept_rows(rows, pl.col("disk").is_in(recorded.disks)).with_columns(renumbered)

    def own_counters(rows: pl.DataFrame) -> pl.DataFrame:
        # bpftrace counts each process's requests to all the disks together.
        has_every_disk = len(recorded.disks) == len(capture.manifest.disks)
        if_no_disk = (
            pl.when(pl.col("name").str.starts_with("io.")).then(has_every_disk).otherwise(first)
        )
        own = pl.col("disk").is_in(recorded.disks).fill_null(if_no_disk)
        return rows.filter(own).with_columns(renumbered)

    shared: tuple[Table, ...] = ("stalls", "losses", "marks")
    choose: dict[Table, Choose] = dict.fromkeys(SCHEMAS if first else shared, lambda rows: rows)
    choose |= {"io": on_its_disks, "slowest": on_its_disks, "counters": own_counters}
    manifest = manifest_of(capture.manifest, recorded, first=first)
    return capture.view(manifest, f"{capture.name}:{recorded.path}", choose)
