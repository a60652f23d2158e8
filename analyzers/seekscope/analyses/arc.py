# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The misses of ZFS's cache, the ARC."""

import polars as pl
from msgspec import Struct

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import printable
from seekscope.capture.manifest import Manifest

_LISTED = 10
IS_MISS = (pl.col("op") == "read") & (pl.col("copy") == 0)


class Misser(Struct):
    """The misses of all processes of one name. Prefetching runs in ZFS's own threads too."""

    name: str
    misses: int


class Arc(Struct):
    """The blocks that the whole pool read because its cache lacked them."""

    misses: int
    data_misses: int  # Of files' contents. The others are of metadata.
    dataset_misses: int  # Of the recorded dataset.
    bytes: int  # On the disks, with any parity.
    processes: list[Misser]


def in_own_dataset(manifest: Manifest) -> pl.Expr:
    """Return whether a row of the table "blocks" belongs to the dataset that was recorded."""
    return pl.col("dataset").cast(pl.String) == manifest.settings.get("zfs.objsetid", "")


def analyse_arc(assessment: Assessment) -> Arc | None:
    """Return the figures, or None if the misses were not recorded."""
    if "arc" not in assessment.manifest.probes:
        return None
    totals = Totals(
        "comm",
        misses=pl.len(),
        data=(pl.col("role") == "data").sum(),
        own=in_own_dataset(assessment.manifest).sum(),
        bytes=pl.sum("length"),
    )
    for part in assessment.capture.parts("blocks"):
        totals.add(part.filter(IS_MISS))
    busiest = totals.top("misses", _LISTED).drop_nulls("comm").select("comm", "misses")
    return Arc(
        misses=totals.count("misses"),
        data_misses=totals.count("data"),
        dataset_misses=totals.count("own"),
        bytes=totals.count("bytes"),
        processes=[Misser(printable(name), misses) for name, misses in busiest.rows()],
    )
