# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Following each disk's head through a sequence of requests, traced or predicted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.reader import Capture
from seekscope.disk.models import DiskModel, Seconds

_NEEDED = ("disk", "sector", "sectors", "op", "after_loss")


class Service(NamedTuple):
    """For each request of a batch: how far the head moved, and the modelled time."""

    distance: Integers  # Signed bytes; 0 where not `known`.
    known: NDArray[np.bool_]  # False for a disk's first request, and its first after a loss.
    positioning: Seconds
    transfer: Seconds


class Heads:
    """One head position per disk, kept from batch to batch."""

    def __init__(self, model: DiskModel) -> None:
        self._model = model
        self._places: dict[int, tuple[int, int]] = {}  # Disk to its last end and era.

    def serve(
        self, disks: Integers, starts: Integers, lengths: Integers, eras: Integers | None = None
    ) -> Service:
        """Serve requests in order. Addresses are bytes. No distance is known across two `eras`."""
        count = len(starts)
        eras = np.zeros(count, np.int64) if eras is None else eras
        distance = np.zeros(count, np.int64)
        known = np.zeros(count, np.bool_)
        positioning = np.zeros(count)
        present = np.flatnonzero(np.bincount(disks)).tolist()
        for disk in present:
            rows = slice(None) if len(present) == 1 else disks == disk
            start, era = starts[rows], eras[rows]
            end = start + lengths[rows]
            last_end, last_era = self._places.get(disk, (0, -1))
            self._places[disk] = (int(end[-1]), int(era[-1]))
            known[rows] = era == np.concatenate(([last_era], era[:-1]))
            distance[rows] = (start - np.concatenate(([last_end], end[:-1]))) * known[rows]
            positioning[rows] = self._model.positioning(distance[rows], disk)
        return Service(distance, known, positioning, self._model.transfer(lengths))


def served_requests(
    capture: Capture, model: DiskModel, columns: Sequence[str] = ()
) -> Iterator[pl.DataFrame]:
    """Yield the reads and writes of `capture`, part by part, as the model serves them.

    Each has disk, sector, sectors, op, the `columns` asked for, "distance" (signed bytes, null
    where unknown), and "positioning" and "transfer" (modelled seconds).
    """
    heads = Heads(model)
    losses = 0
    for part in capture.parts("io", list(dict.fromkeys([*_NEEDED, *columns]))):
        # Count losses before dropping flushes: one of those may be the first request after a loss.
        eras = losses + np.cumsum(part["after_loss"].fill_null(False).to_numpy())
        losses = int(eras[-1]) if len(eras) else losses
        moves = part.select(
            pl.col("op").is_in(["read", "write"])
            & (pl.col("sectors") > 0)
            & pl.col("sector").is_not_null()
        ).to_series()
        moves = moves.fill_null(False)
        rows = part.filter(moves).with_columns(pl.col("disk").fill_null(0))
        if not rows.height:
            continue
        service = heads.serve(
            rows["disk"].to_numpy().astype(np.int64),
            rows["sector"].to_numpy() * SECTOR,
            rows["sectors"].to_numpy().astype(np.int64) * SECTOR,
            eras[moves.to_numpy()],
        )
        yield rows.with_columns(
            distance=pl.when(pl.Series(service.known)).then(pl.Series(service.distance)),
            positioning=pl.Series(service.positioning),
            transfer=pl.Series(service.transfer),
        )
