# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The disk simulator: it follows each disk's head and cache through requests, and prices them.

Every modelled time of a sequence, traced or predicted, comes from here, in these columns:

    distance     signed bytes from the end of the disk's last request; null where that is unknown
    positioning  seconds to get there: the seek and the rotation, or the wait for the look-ahead
    transfer     seconds for the request itself, and to move its data
    seconds      their sum
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from seekscope.base.shelf import Fetch, Shelf
from seekscope.base.units import SECTOR
from seekscope.capture.addresses import AddressMap, Integers, Pieces
from seekscope.capture.reader import Capture
from seekscope.disk.drive import Drive
from seekscope.disk.models import DiskModel, Mask

# What the simulator is told about each traced request.
_REQUEST_COLUMNS = ("time", "disk", "sector", "sectors", "op", "flags", "after_loss")
# The prices of later parts go to a temporary file, so that memory does not grow with the trace.
_MOST_BYTES_IN_MEMORY = 96 << 20
_STORED_PRICES = ("distance", "positioning", "transfer")
MOVES_HEAD = (
    ((pl.col("op") == "read") | (pl.col("op") == "write"))
    & (pl.col("sectors") > 0)
    & pl.col("sector").is_not_null()
).fill_null(False)
_SECONDS = pl.col("positioning") + pl.col("transfer")


class Simulator:
    """The disks of one model. It keeps their state from one batch of requests to the next."""

    def __init__(self, model: DiskModel) -> None:
        self._model = model
        self._losses = 0
        # By disk: where its last request ended, and how many losses had come before that.
        self._last: dict[int, tuple[int, int]] = {}
        self._drives: dict[int, Drive] = {}

    def price_requests(self, requests: pl.DataFrame) -> pl.DataFrame:
        """Serve rows of the table "io", and return the prices of its reads and writes.

        Flushes and discards move no head, but may be the first after a loss.
        """
        after_loss = requests["after_loss"].fill_null(False).to_numpy()
        losses = self._losses + np.cumsum(after_loss)
        self._losses += int(after_loss.sum())
        moves = requests.select(MOVES_HEAD).to_series()
        rows = requests.select("disk", "sector", "sectors", "op").filter(moves)
        disks, sectors, counts = (
            column.to_numpy() for column in rows.drop("op").fill_null(0).cast(pl.Int64)
        )
        writes = (rows["op"] == "write").to_numpy()
        pieces = Pieces(np.arange(rows.height), disks, sectors * SECTOR, counts * SECTOR)
        return self._price(pieces, writes, 1, losses[moves.to_numpy()])

    def price_extents(
        self,
        addresses: AddressMap,
        offsets: Integers,
        lengths: Integers,
        *,
        writes: Mask | bool = False,
        requests: Integers | int = 1,
    ) -> pl.DataFrame:
        """Read or write extents of a file system in turn, and return the price of each.

        Each takes so many `requests`. Disks work in parallel, so an extent that lies on several
        has the price of the one that takes longest, and the distance of its first piece there.
        """
        pieces = addresses.reads(offsets, lengths)
        shares = pieces.length / np.maximum(lengths[pieces.extent], 1)
        prices = self._price(
            pieces,
            np.broadcast_to(writes, len(offsets))[pieces.extent],
            np.maximum(np.broadcast_to(requests, len(offsets))[pieces.extent] * shares, 1).astype(
                np.int64
            ),
            np.full_like(pieces.disk, self._losses),
        )
        if prices.height == len(offsets):
            return prices
        by_disk = (
            prices.with_columns(extent=pieces.extent, disk=pieces.disk)
            .group_by("extent", "disk", maintain_order=True)
            .agg(pl.first("distance"), pl.exclude("distance").sum())
        )
        slowest = pl.exclude("disk").get(pl.col("seconds").arg_max())
        return by_disk.group_by("extent", maintain_order=True).agg(slowest).drop("extent")

    def _price(
        self, pieces: Pieces, writes: Mask, requests: Integers | int, losses: Integers
    ) -> pl.DataFrame:
        distance = np.zeros(len(writes), np.int64)
        known = np.zeros(len(writes), np.bool_)
        positioning = np.zeros(len(writes))
        transfer = self._model.transfer_cost(pieces.length, writes, requests)
        present = np.flatnonzero(np.bincount(pieces.disk)).tolist()
        for disk in present:
            rows = slice(None) if len(present) == 1 else pieces.disk == disk
            start, lost = pieces.address[rows], losses[rows]
            end = start + pieces.length[rows]
            last_end, last_lost = self._last.get(disk, (0, -1))
            self._last[disk] = (int(end[-1]), int(lost[-1]))
            # The head's place is unknown at a disk's first request, and after each loss.
            known[rows] = lost == np.concatenate(([last_lost], lost[:-1]))
            distance[rows] = start - np.concatenate(([last_end], end[:-1]))
            drive = self._drives.setdefault(disk, Drive(self._model, disk))
            travel = drive.travel(start, pieces.length[rows], writes[rows])
            positioning[rows] = drive.positioning(travel, writes[rows], transfer[rows])
        return pl.select(
            distance=pl.when(pl.Series(known)).then(pl.Series(distance)),
            positioning=pl.Series(positioning * known),
            transfer=pl.Series(transfer),
        ).with_columns(seconds=_SECONDS)


def seconds_on_each(capture: Capture, models: Sequence[DiskModel]) -> list[float]:
    """Return what a capture's reads and writes cost in all, on each of `models`."""
    simulators, totals = [Simulator(model) for model in models], np.zeros(len(models))
    for part in capture.parts("io", _REQUEST_COLUMNS) if models else ():
        totals += [float(each.price_requests(part)["seconds"].sum()) for each in simulators]
    return [float(total) for total in totals]


class PricedRequests:
    """The reads and writes of a capture, with their prices. Each is simulated only once.

    Only one thread at a time may read them.
    """

    def __init__(self, capture: Capture, model: DiskModel) -> None:
        self._capture = capture
        self._simulator = Simulator(model)
        self._shelf = Shelf(_MOST_BYTES_IN_MEMORY)
        self._prices: list[Fetch] = []
        self._all_priced = False

    def parts(self, columns: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
        """Yield them a part at a time: disk, sector, sectors, op, `columns`, and the prices."""
        needed = () if self._all_priced else _REQUEST_COLUMNS
        wanted = list(dict.fromkeys(["disk", "sector", "sectors", "op", *columns]))
        for index, part in enumerate(self._capture.parts("io", list({*needed, *wanted}))):
            if index < len(self._prices):
                prices = self._prices[index](_STORED_PRICES).with_columns(seconds=_SECONDS)
            else:
                prices = self._simulator.price_requests(part)
                self._prices.append(self._shelf.put(prices.select(_STORED_PRICES)))
            if prices.height:
                rows = part[wanted]
                if rows.height > prices.height:
                    rows = rows.filter(MOVES_HEAD)
                yield rows.with_columns(rows["disk"].fill_null(0)).hstack(prices)
        self._all_priced = True
