# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What is drawn over a grid: phases, losses, groups and the file system's own regions."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from seekscope.base.escape import printable
from seekscope.base.units import SECTOR, format_count
from seekscope.capture.addresses import AddressMap, Integers
from seekscope.capture.reader import Capture
from seekscope.heatmap.axes import DISK_SHIFT, TIMED, Axis
from seekscope.heatmap.plot import Plot
from seekscope.heatmap.subject import Subject

_MOST_MARKS = 200


@dataclass(frozen=True)
class Stretch:
    """A labelled part of an axis. Its ends are positions, counted in bins."""

    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Annotations:
    """Marks and losses lie on the x axis, groups and regions on the y axis. Each is in order."""

    marks: list[Stretch] = field(default_factory=list)
    losses: list[Stretch] = field(default_factory=list)
    groups: list[Stretch] = field(default_factory=list)
    regions: list[Stretch] = field(default_factory=list)


def annotate(subject: Subject, plot: Plot, x: Axis, y: Axis) -> Annotations:
    """Place on these axes whatever `subject` knows that belongs on them."""
    timed = x.quantity in TIMED
    marks = plot.marks(subject) if plot.marks else _phases(subject) if timed else []
    filesystem = subject.manifest.filesystem
    placed = y.quantity == "address" and filesystem is not None and bool(filesystem.segments)
    return Annotations(
        _marks(marks, x),
        _losses(subject, x) if timed else [],
        _groups(subject, y) if placed else [],
        _regions(subject, y) if placed else [],
    )


def _phases(subject: Subject) -> list[tuple[int, str]]:
    marks = subject.capture.table("marks").drop_nulls().sort("time")
    times = subject.on_clock(marks["time"].to_numpy() - subject.origin).tolist()
    # A label in parentheses, such as "(mount)", only ends the phase before it.
    return [
        (time, "" if label.startswith("(") else printable(label))
        for time, label in zip(times, marks["label"], strict=True)
    ]


def _marks(marks: list[tuple[int, str]], x: Axis) -> list[Stretch]:
    places = [*x.positions(np.array([start for start, _ in marks], np.int64)).tolist(), x.bins]
    found = [
        Stretch(places[index], places[index + 1], label)
        for index, (_, label) in enumerate(marks)
        if places[index] < places[index + 1]
    ]
    widest = sorted(found, key=lambda mark: mark.start - mark.end)[:_MOST_MARKS]
    return sorted(widest, key=lambda mark: mark.start)


def lost_times(subject: Subject) -> tuple[Integers, Integers]:
    """The start and the end of each loss of events, as far as it is in the time that is shown."""
    first, last = subject.window
    start = pl.col("time") - subject.origin
    end = pl.max_horizontal("time", "end") - subject.origin
    losses = (
        subject.capture.table("losses", ["time", "end"])
        .filter(end >= first, start < last)
        .select(start=start.clip(first), end=end.clip(upper_bound=last - 1))
    )
    return subject.on_clock(losses["start"].to_numpy()), subject.on_clock(losses["end"].to_numpy())


def _covered(axis: Axis, firsts: Integers, lasts: Integers, label: str) -> list[Stretch]:
    """The runs of bins that these ranges touch, leaving out folds."""
    shown = (lasts >= axis.edges[0]) & (firsts < axis.edges[-1])
    steps = np.bincount(axis.locate(firsts[shown]), minlength=axis.bins + 1)
    steps -= np.bincount(axis.locate(lasts[shown]) + 1, minlength=axis.bins + 1)
    touched = np.cumsum(steps) > 0
    touched[list(axis.folds)] = False
    ends = np.flatnonzero(np.diff(touched, prepend=False)).reshape(-1, 2)
    return [Stretch(start, end, label) for start, end in ends.tolist()]


def _losses(subject: Subject, x: Axis) -> list[Stretch]:
    return _covered(x, *lost_times(subject), "events lost")


def _groups(subject: Subject, y: Axis) -> list[Stretch]:
    filesystem, geometry = subject.manifest.filesystem, subject.geometry
    if filesystem is None or geometry is None:
        return []
    disks, sectors = np.divmod((y.edges[:-1] + y.edges[1:]) // 2, 1 << DISK_SHIFT)
    offsets = AddressMap(filesystem.segments).offsets(disks, sectors * SECTOR)
    groups = np.maximum(offsets - geometry.first_offset, 0) // geometry.group_bytes
    groups[offsets < 0] = -1
    groups[list(y.folds)] = -1
    starts = np.flatnonzero(np.diff(groups, prepend=-2)).tolist()
    return [
        Stretch(start, end, str(groups[start]))
        for start, end in zip(starts, [*starts[1:], y.bins], strict=True)
        if groups[start] >= 0
    ]


def _regions(subject: Subject, y: Axis) -> list[Stretch]:
    filesystem = subject.manifest.filesystem
    if filesystem is None:
        return []
    found = []
    regions = subject.capture.table("regions").drop_nulls().filter(pl.col("length") > 0)
    for (label,), rows in regions.group_by("label", maintain_order=True):
        disks, starts = AddressMap(filesystem.segments).starts(rows["offset"].to_numpy())
        firsts = (disks << DISK_SHIFT) + starts // SECTOR
        lasts = firsts + (rows["length"].to_numpy() - 1) // SECTOR
        # A region that fills next to nothing of its bin would claim the requests around it.
        large = y.positions(lasts + 1) - y.positions(firsts) >= 0.2
        found += _covered(y, firsts[large], lasts[large], printable(label))
    return sorted(found, key=lambda region: region.start)


def notes(capture: Capture) -> list[str]:
    """What a reader must know before trusting a picture of `capture`."""
    manifest = capture.manifest
    found = []
    if manifest.lost_events:
        lost = format_count(manifest.lost_events, "event was", "events were")
        found.append(f"{lost} lost, so the picture is incomplete.")
    elif "losses" in capture.tables:
        found.append("Events were lost, so the picture is incomplete.")
    if manifest.mode == "summary":
        found.append("Summary mode: counted in the kernel, once a second.")
    if skipped := [f"{count:,} {why}" for why, count in manifest.skipped.items() if count]:
        found.append(f"Skipped: {', '.join(skipped)}.")
    return [note if note.isprintable() else printable(note) for note in found + manifest.warnings]
