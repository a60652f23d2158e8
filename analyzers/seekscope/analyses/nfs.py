# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""NFS calls: how many of each kind, for whom, and how long the client waited."""

import polars as pl
from msgspec import Struct

from seekscope.analyses.accumulators import BusyTime, LogHistogram, Totals
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS

_RANKED_PROCESSES = 20
# The quickest calls are those that the server answers at once, so they show the network's share.
_QUICK = 0.05


class Calls(Struct, kw_only=True):
    """The calls of one kind, or of all processes of one name."""

    name: str
    calls: int
    seconds: float  # As the callers saw them.


class NfsCalls(Struct, kw_only=True):
    """All times are measured."""

    calls: int
    seconds: float  # The sum over calls, which may overlap.
    waiting_seconds: float  # While at least one call was on the network or at the server.
    serial_calls: float  # The number of calls that, one at a time, would wait as long.
    round_trip_seconds: float | None  # Of the quickest calls.
    calls_per_lookup: float | None
    calls_per_miss: float | None
    operations: list[Calls]  # The costliest first, as in `processes`.
    processes: list[Calls]


def analyse_nfs(assessment: Assessment) -> NfsCalls | None:
    """Return the figures, or None if NFS calls were not recorded."""
    if assessment.why_not_recorded("nfs"):
        return None
    sums = {"calls": pl.len(), "seconds": (pl.col("latency") / NANOSECONDS).sum()}
    operations, processes = Totals("op", **sums), Totals("comm", **sums)
    trips, waiting = LogHistogram(), BusyTime()
    for part in assessment.capture.parts("rpcs"):
        operations.add(part)
        processes.add(part)
        away = part.select("time", trip=pl.coalesce("rtt", "latency")).drop_nulls()
        ends, lengths = away.filter(pl.col("trip") > 0).to_numpy().T
        trips.add(lengths)
        waiting.add(ends - lengths, ends)
    calls, quick = operations.count("calls"), trips.approximate(_QUICK)
    names = assessment.of(analyse_names)
    return NfsCalls(
        calls=calls,
        seconds=operations.amount("seconds"),
        waiting_seconds=waiting.seconds,
        serial_calls=waiting.seconds * NANOSECONDS / trips.mean if trips.mean else 0.0,
        round_trip_seconds=quick / NANOSECONDS if quick else None,
        calls_per_lookup=calls / names.lookups if names and names.lookups else None,
        calls_per_miss=calls / names.misses if names and names.misses else None,
        operations=_ranked(operations, operations.table.height),
        processes=_ranked(processes, _RANKED_PROCESSES),
    )


def _ranked(totals: Totals, count: int) -> list[Calls]:
    return [
        Calls(name=printable(name) if name else "(unknown)", calls=calls, seconds=seconds)
        for name, calls, seconds in totals.top("seconds", count).iter_rows()
    ]
