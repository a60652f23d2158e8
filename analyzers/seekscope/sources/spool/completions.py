# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Joining requests to completions that arrive apart from them, however much later."""

from collections.abc import Collection

import numpy as np
import polars as pl

from seekscope.base.units import NANOSECONDS
from seekscope.capture.schema import IoFlag, conform, with_completions
from seekscope.sources.spool.fields import null_if_unknown
from seekscope.sources.spool.reorder import ReorderBuffer

IN_FLIGHT = -2  # As the latency of a record: it is sent again when it completes.
_IDENTITY = ["time", "disk", "sector"]
_STALLED = pl.col("latency") >= NANOSECONDS


class Completions:
    """Holds completions until their requests are released. Later ones make the table "stalls"."""

    def __init__(self, nanoseconds: int) -> None:
        self._held = ReorderBuffer(nanoseconds)
        self._in_flight = pl.DataFrame(schema=dict.fromkeys([*_IDENTITY, "op"], pl.Int64))
        self._stalls: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        """Hold `rows`, which have the time of a request's issue, its latency and its flags."""
        self._held.add(conform("stalls", rows))

    def set_aside_repeats(self, records: pl.DataFrame) -> tuple[pl.DataFrame, int]:
        """Return the `io+` records that are new requests, and how many records are complete."""
        waits = pl.col("latency") == IN_FLIGHT
        waiting = records.filter(waits).select(pl.col(*_IDENTITY, "op").cast(pl.Int64))
        complete = records.height - waiting.height
        self._in_flight = pl.concat([self._in_flight, waiting])
        if self._in_flight.is_empty():
            return records, complete
        repeats = records.filter(~waits).join(self._in_flight, _IDENTITY, "semi")
        self._in_flight = self._in_flight.join(repeats, _IDENTITY, "anti")
        self.add(repeats.with_columns(null_if_unknown("latency")))
        others = records.filter(~waits).join(repeats, _IDENTITY, "anti", maintain_order="left")
        return pl.concat([records.filter(waits), others]), complete

    def oldest_in_flight(self, ops: Collection[int]) -> int | None:
        """Return when the oldest request with one of these `ops` that is under way was issued."""
        return min(self._in_flight.filter(pl.col("op").is_in(ops))["time"], default=None)

    def give_up(self, disk: int, count: int) -> int | None:
        """Flag `count` of a disk's requests as unfinished, and return when the first was issued.

        If more are in flight, the kernel skipped the completions of the oldest.
        """
        times = self._in_flight.filter(disk=disk).select("time").sort("time").tail(count)
        self.add(times.with_columns(flags=int(IoFlag.UNFINISHED)))
        return times["time"][0] if times.height else None

    def complete(self, rows: pl.DataFrame | None, limit: int | None) -> pl.DataFrame | None:
        """Return `rows`, the requests before the time `limit`, with their completions."""
        done = self._held.take(None if self._held.limit is None else limit)
        if done is None:
            return rows
        notable = done.filter(_STALLED | pl.col("latency").is_null())
        if rows is not None and notable.height:
            notable = notable.filter(~np.isin(notable["time"], rows["time"]))
        if notable.height:
            self._stalls.append(notable)
        return None if rows is None else with_completions(rows, done)

    def take_stalls(self) -> pl.DataFrame | None:
        """Remove and return the completions of requests that had been released without them."""
        stalls, self._stalls = self._stalls, []
        return pl.concat(stalls).sort("time") if stalls else None
