# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The group that each seek left, against the group where it landed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from seekscope.base.units import SECTOR
from seekscope.capture.addresses import AddressMap, group_of_offset
from seekscope.heatmap import requests
from seekscope.heatmap.axes import DISK_SHIFT
from seekscope.heatmap.folding import Folded
from seekscope.heatmap.plot import Plot
from seekscope.heatmap.requests import LAYERS, REQUESTS, addresses
from seekscope.heatmap.subject import Subject

# The address of the last sector of the request before; null where there was no seek.
_FROM = pl.when(pl.col("distance") != 0).then(pl.col("address") - pl.col("distance") - 1)


def obstacle(subject: Subject) -> str | None:
    """It takes each request, and the one before it."""
    return requests.obstacle(subject, single=True)


def _has_groups(subject: Subject) -> bool:
    filesystem = subject.manifest.filesystem
    return bool(filesystem and filesystem.geometry and filesystem.segments)


def _read(subject: Subject) -> Iterator[pl.DataFrame]:
    filesystem, geometry = subject.manifest.filesystem, subject.geometry
    assert filesystem is not None
    assert geometry is not None

    def groups(addresses: pl.Series) -> pl.Expr:
        disks, sectors = np.divmod(addresses.fill_null(-1).to_numpy(), 1 << DISK_SHIFT)
        offsets = pl.lit(
            pl.Series(AddressMap(filesystem.segments).offsets(disks, sectors * SECTOR))
        )
        return pl.when(offsets >= 0).then(group_of_offset(geometry, offsets))

    for part in REQUESTS.read(subject):
        yield part.with_columns(
            source=groups(part.select(_FROM).to_series()), target=groups(part["address"])
        )


def plots(subjects: Sequence[Subject]) -> list[Plot]:
    """Short seeks lie on the diagonal. Where groups are unknown, the axes are disk offsets."""
    if all(map(_has_groups, subjects)):
        events = replace(REQUESTS, read=_read)
        points = {"x": pl.col("source"), "y": pl.col("target")}
        scale = Folded("group", "number", fold=subjects[0].options.fold)
    else:
        events, points, scale = REQUESTS, {"x": _FROM, "y": pl.col("address")}, addresses(subjects)
    return [
        Plot(
            title="Where seeks began and ended",
            events=events,
            points=points | {"layer": pl.col("write")},
            x=scale,
            y=scale,
            unit="seeks",
            layers=LAYERS,
        )
    ]
