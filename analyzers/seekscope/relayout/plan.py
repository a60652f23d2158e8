# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Choosing what to move, in which batches, and predicting the gain."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.file_reads import extents_to_read, file_reads
from seekscope.analyses.walk import Walk, price_reads
from seekscope.base.escape import from_printable
from seekscope.capture.schema import ExtentFlag, FileFlag, has_flag
from seekscope.disk.models import Mask, Seconds
from seekscope.portable.mover.dedupe import SMALL_EXTENT_BYTES
from seekscope.portable.mover.files import MOST_GAP_BYTES, Item, Reason
from seekscope.portable.mover.main import BROKEN_SPACE, NO_ROOM, is_worth_taking
from seekscope.relayout.free_runs import FreeRuns

# ZFS orders the blocks of one transaction group as it likes, so each gets only so many.
GROUP_BYTES = 2 << 20

# A run this long takes more time to read than the seeks to it and from it, so it stays.
_LONG_RUN_BYTES = 4 << 20
_BATCH_BYTES = 64 << 20
_BATCH_PIECES = 2000  # On btrfs each may need a descriptor.
_LEAST_BATCH_BYTES = 1 << 20
_LEAST_SHARE, _LEAST_SECONDS = 0.25, 0.02  # What a batch must save of its own files' time.
# Boot loaders may keep the addresses of these, at the top of a file system.
_BOOT_NAME = re.compile(
    rb"boot|grub2?|(ext|sys)linux|(ldlinux|vmlinu[xz]|initrd|initramfs)([-.].*)?"
)

_OFFSET, _LENGTH = pl.col("offset"), pl.col("length")
_FOLLOWS = _OFFSET.is_between(_OFFSET.shift(), (_OFFSET + _LENGTH).shift() + MOST_GAP_BYTES)
_JUMPS = ~_FOLLOWS.fill_null(value=False)


@dataclass(frozen=True)
class MovePlan:
    """What to move. `pieces` has a row for each extent, in reading order.

    Its columns are file, logical, end (the next extent's logical), offset, length, flags and batch.
    """

    scan: Assessment
    pieces: pl.DataFrame
    left_alone: Mapping[int, Reason]  # By file.
    before_seconds: float
    after_seconds: float
    obstacle: str | None  # Why some of what is worth moving cannot be.

    @property
    def files(self) -> int:
        """How many files it moves, in whole or in part."""
        return self.pieces["file"].n_unique()

    @property
    def size(self) -> int:
        """How many bytes it moves."""
        return int(self.pieces["length"].sum())

    @property
    def shared_bytes(self) -> int:
        """How many of them are shared now, and will take space twice."""
        return int(self.pieces.filter(has_flag(ExtentFlag.SHARED))["length"].sum())

    def batches(self) -> Iterator[dict[Item, tuple[int, int]]]:
        """Yield each batch's items in reading order, with each one's file and bytes on the disk."""
        step = (_LENGTH.cum_sum() - _LENGTH) // _LONG_RUN_BYTES
        continues = pl.all_horizontal(
            pl.col("file", "batch", "step") == pl.col("file", "batch", "step").shift(),
            pl.col("logical") == pl.col("end").shift(),
        )
        items = (
            self.pieces.with_columns(step=step)
            .group_by(item=(~continues.fill_null(value=False)).cum_sum(), maintain_order=True)
            .agg(pl.first("batch", "file", "logical"), pl.last("end"), pl.sum("length"))
        )
        tree = self.scan.tree
        items = items.hstack(tree.files["ino", "size"][items["file"]])
        paths = (path[2:] for path in tree.paths(items["file"], b"."))
        for rows in items.partition_by("batch"):
            columns = rows["file", "length", "ino", "size", "logical", "end"].iter_rows()
            yield {Item(next(paths), *rest): (file, length) for file, length, *rest in columns}


def plan_moves(
    walk: Walk, *, unshare: bool = False, refused: Mapping[int, Reason] | None = None
) -> MovePlan:
    """Return the plan that speeds up `walk`. It leaves out the `refused` files."""
    scan = walk.assessment
    extents = _in_reading_order(walk)
    data = extents.filter(role="data")
    scattered = _without_lone_large_extents(scan, data)
    scattered = scattered.filter(_LENGTH.sum().over(_JUMPS.cum_sum()) < _LONG_RUN_BYTES)
    scattered = _without_parts(scan, scattered, data)
    left_alone = {**_forbidden(scan, scattered, unshare=unshare), **(refused or {})}
    pieces = _in_batches(scan, scattered.filter(~pl.col("file").is_in(list(left_alone))))

    before = _seconds_by_file(walk)
    # First see what each batch would save in ideal free space, then give those the real one.
    ideal = _as_written(scan, pieces).with_columns(
        new=pl.col("offset").min() + _LENGTH.cum_sum() - _LENGTH
    )
    pieces = _worthwhile(pieces, before, _seconds_by_file(_moved(walk, extents, ideal)))
    placed, obstacle = _placed(scan, pieces)
    placed = _without_parts(scan, placed, data)
    after = _seconds_by_file(_moved(walk, extents, placed))
    if before.sum() - after.sum() < _LEAST_SECONDS:
        placed, after = placed.clear(), before
    return MovePlan(scan, placed, left_alone, float(before.sum()), float(after.sum()), obstacle)


def _in_reading_order(walk: Walk) -> pl.DataFrame:
    """Return the extents that `walk` reads, with their row in the scan's order, and their end."""
    scan = walk.assessment
    extents = scan.of(extents_to_read).filter(pl.col("file").is_in(walk.blocks["file"].implode()))
    size = pl.lit(scan.tree.files["size"]).gather(pl.col("file"))
    end = pl.col("logical").shift(-1).over("file", "role").fill_null(size)
    turn = pl.lit(pl.Series(walk.turns)).gather(pl.col("file"))
    return extents.with_row_index("row").with_columns(end=end).sort(turn, "row")


def _without_lone_large_extents(scan: Assessment, pieces: pl.DataFrame) -> pl.DataFrame:
    """btrfs would not put such a file beside its neighbours."""
    if scan.filesystem.relayout_method != "dedupe-each":
        return pieces
    return pieces.filter((_LENGTH <= SMALL_EXTENT_BYTES) | (pl.len().over("file") > 1))


def _without_parts(scan: Assessment, pieces: pl.DataFrame, data: pl.DataFrame) -> pl.DataFrame:
    """On btrfs, return only whole files. A part that stayed could keep all the old blocks."""
    if scan.filesystem.relayout_method != "dedupe-each":
        return pieces
    staying = data.join(pieces, on="row", how="anti")["file"]
    reserves = scan.tree.files.select(has_flag(FileFlag.PREALLOCATED)).to_series()
    return pieces.filter(
        ~pl.col("file").is_in(staying.implode()), ~pl.lit(reserves).gather(pl.col("file"))
    )


def _forbidden(scan: Assessment, pieces: pl.DataFrame, *, unshare: bool) -> dict[int, Reason]:
    """Return the files that the scan alone shows must stay."""
    files = scan.tree.files.with_row_index("file").filter(kind="file")
    shared = pieces.filter(has_flag(ExtentFlag.SHARED), not unshare)["file"]
    boot = pieces.filter(pl.lit(pl.Series(_is_for_booting(scan))).gather(pl.col("file")))["file"]
    return {
        **dict.fromkeys(files.filter(has_flag(FileFlag.UNMAPPED))["file"], Reason.UNREADABLE),
        **dict.fromkeys(shared, Reason.SHARED),
        **dict.fromkeys(boot, Reason.BOOT),
    }


def _is_for_booting(scan: Assessment) -> Mask:
    """Return for each file whether it is in /boot, or is a boot loader's on a disk of its own."""
    tree, top = scan.tree, from_printable(scan.manifest.top_directory or "/")
    below = os.path.relpath(top, from_printable(scan.filesystem.info.mount_point or "/"))
    if (top + b"/").startswith(b"/boot/") or _BOOT_NAME.fullmatch(below.split(b"/")[0]):
        return np.ones(len(tree), np.bool_)
    found = np.zeros(len(tree), np.bool_)
    for row in np.flatnonzero(tree.depths == 1).tolist() if below == b"." else ():
        found[row : row + tree.sizes[row]] = bool(_BOOT_NAME.fullmatch(tree.files["name"][row]))
    return found


def _in_batches(scan: Assessment, pieces: pl.DataFrame) -> pl.DataFrame:
    free = scan.filesystem.info.free
    most = _BATCH_BYTES if free is None else min(max(free // 8, _LEAST_BATCH_BYTES), _BATCH_BYTES)
    # Each piece takes its share of the limit that it comes closer to.
    copied = pl.when(has_flag(ExtentFlag.ENCODED)).then(pl.col("end") - pl.col("logical"))
    size = copied.clip(upper_bound=SMALL_EXTENT_BYTES).fill_null(_LENGTH)
    load = pl.max_horizontal(size / most, 1 / _BATCH_PIECES)
    total = float(pieces.select(load.sum()).item())
    even = np.ceil(total) / total if total else 1  # No last batch is too small to be worth it.
    return pieces.with_columns(batch=((load.cum_sum() - load) * even).cast(pl.Int64))


def _as_written(scan: Assessment, pieces: pl.DataFrame) -> pl.DataFrame:
    """Return them in the order of their new places. ZFS writes a transaction group by inode."""
    if scan.filesystem.relayout_method != "rewrite":
        return pieces
    group = ((_LENGTH.cum_sum() - _LENGTH) // GROUP_BYTES).over("batch")
    ino = pl.lit(scan.tree.files["ino"]).gather(pl.col("file"))
    return pieces.sort("batch", group, ino, maintain_order=True)


def _seconds_by_file(walk: Walk) -> Seconds:
    reads = price_reads(walk.assessment, walk.reads())
    return np.bincount(reads["file"], reads["seconds"], len(walk.files)).astype(np.float64)


def _moved(walk: Walk, extents: pl.DataFrame, pieces: pl.DataFrame) -> Walk:
    """Return `walk` with `pieces` at the offsets in their column new."""
    rows = extents.join(pieces["row", "new"], on="row", how="left").sort("row")
    rows = rows.select("file", "role", pl.coalesce("new", "offset").alias("offset"), "length")
    return dataclasses.replace(walk, blocks=file_reads(walk.assessment, rows))


def _worthwhile(pieces: pl.DataFrame, before: Seconds, after: Seconds) -> pl.DataFrame:
    """Return the pieces of the batches that save enough, given each file's two times."""
    old, new = (
        (pl.lit(pl.Series(seconds)).gather(pl.col("file")) / pl.len().over("file"))
        for seconds in (before, after)
    )
    priced = pieces.with_columns(old=old, saved=old - new)
    saved, time = (pl.sum(name).over("batch") for name in ("saved", "old"))
    return priced.filter(saved >= _LEAST_SECONDS, saved >= _LEAST_SHARE * time).select(
        pieces.columns
    )


def _placed(scan: Assessment, pieces: pl.DataFrame) -> tuple[pl.DataFrame, str | None]:
    """Return the batches that the free space can improve, with each piece's likely new offset."""
    free, room = FreeRuns(scan), scan.filesystem.info.free
    placed, obstacles = [pieces.clear().with_columns(new=_OFFSET)], list[str]()
    for batch in pieces.partition_by("batch"):
        written = _as_written(scan, batch)
        lengths = written["length"].to_numpy()
        offsets, runs = free.take(lengths)
        if room is not None and room < 2 * lengths.sum():
            obstacles.append(NO_ROOM)
        elif offsets is None or not is_worth_taking(
            runs - 1, batch.select(_JUMPS.sum()).item() - 1
        ):
            obstacles.append(BROKEN_SPACE)
        else:
            placed.append(
                batch.join(written.select("row", new=offsets), on="row", maintain_order="left")
            )
    return pl.concat(placed), next(iter(obstacles), None)
