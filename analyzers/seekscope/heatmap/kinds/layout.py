# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where a tree lies on the disk, in the order of a walk, coloured by top-level directory."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import analyse_walk
from seekscope.base.escape import printable
from seekscope.base.units import SECTOR, format_seconds
from seekscope.capture.addresses import AddressMap
from seekscope.capture.manifest import FileSystemInfo
from seekscope.heatmap.axes import DISK_SHIFT
from seekscope.heatmap.plot import CYCLE, Events, Plot
from seekscope.heatmap.requests import addresses
from seekscope.heatmap.scales import Linear
from seekscope.heatmap.subject import Subject


def obstacle(subject: Subject) -> str | None:
    """It takes a scan."""
    if not {"files", "extents"} <= set(subject.capture.tables):
        return "it has no scan of a tree with blocks, which `score -o` and `record --scan` save"
    return subject.refusal("--from", "--to", "--process", "--op")


def _path(subject: Subject, file: int) -> bytes:
    return subject.assessment.tree.path(file)


def _branches(assessment: Assessment) -> list[tuple[int, str]]:
    """The first row of each top-level directory with its name, and of each stretch between them.

    A directory that holds nearly everything would colour it all alike, so its own are taken.
    """
    tree = assessment.tree
    branches = tree.main_branches(tree.sizes, or_last=True)
    ends = {row + int(tree.sizes[row]): "" for row in branches}
    names = {row: printable(tree.files["name"][row] or b"?") for row in branches}
    return sorted(({0: ""} | ends | names).items())


def _marks(subject: Subject) -> list[tuple[int, str]]:
    return subject.assessment.of(_branches)


def _read(subject: Subject) -> Iterator[pl.DataFrame]:
    walk = subject.assessment.of(analyse_walk)
    assert walk is not None
    firsts = np.array([row for row, _ in _marks(subject)])
    filesystem = subject.manifest.filesystem or FileSystemInfo(type="unknown")
    wanted = subject.disks()
    for part in walk.iter_slices(1 << 18):
        disks, starts = AddressMap(filesystem.segments).starts(part["offset"].to_numpy())
        rows = part.with_columns(
            disk=disks,
            address=(disks << DISK_SHIFT) + starts // SECTOR,
            colour=np.searchsorted(firsts, part["file"].to_numpy(), side="right") % len(CYCLE),
        )
        rows = subject.in_paths(rows, subject.assessment.tree.path)
        yield rows.filter(pl.col("disk").is_in(wanted)) if wanted else rows


def _caption(subject: Subject, totals: Mapping[str, float]) -> list[str]:
    seconds = format_seconds(totals["seconds"])
    return [f"a walk takes {seconds} modelled on {subject.assessment.model.name}"]


_WALK = Events(
    _read,
    {"seconds": (pl.col("positioning") + pl.col("transfer")).sum()},
    _caption,
    _path,
)


def plots(subjects: Sequence[Subject]) -> list[Plot]:
    """A directory that lies together is one dash. A scattered one is a column of dots."""
    return [
        Plot(
            title="Where the tree lies, by top-level directory",
            events=_WALK,
            points={
                "x": pl.col("file"),
                "y": pl.col("address"),
                "y_last": pl.col("address") + (pl.col("length") - 1) // SECTOR,
                "layer": pl.col("colour"),
            },
            x=Linear("entry of the walk", "number"),
            y=addresses(subjects),
            unit="extents",
            layers=CYCLE,
            marks=_marks,
        )
    ]
