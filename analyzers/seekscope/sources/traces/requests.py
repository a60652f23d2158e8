# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Joining a request's events: the process from its queueing, the latency from its completion."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from seekscope.base.prefetch import prefetched
from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Disk, Manifest
from seekscope.capture.notices import NoticeCode
from seekscope.capture.schema import SCHEMAS, IoFlag, frame
from seekscope.capture.writer import AddRows
from seekscope.sources.traces.events import EVENT, NO_PID, OPS, EventLog, Events, Step, joined

# A request that stays in flight for more events than this gets no latency.
_MAX_EVENTS_IN_FLIGHT = 1 << 17
_BATCH_EVENTS = 1 << 17
_QUEUED_KEPT = 1 << 13  # The most queue events that wait for their issue. A merged one has none.
_BRIEF_COLUMNS = ("time", "disk", "sector", "sectors", "op", "flags")
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# What counts as a request if a trace has no issue events, best first, with its warning.
_FALLBACKS = {
    Step.QUEUE: "This trace has no issue events, so queued requests stand in: merges are not seen.",
    Step.COMPLETE: "This trace has only completions, so seeks are in completion order.",
}


class _Rows(NamedTuple):
    """Rows of a batch of events."""

    wanted: Integers  # Requests and losses.
    in_flight: Integers  # Requests whose completion may be in a later batch.
    queued: Integers  # Queue events whose issue may be.


def write_requests(log: EventLog, backend: str, add: AddRows) -> Manifest:
    """Pass the tables "io" and "losses" of `log` to `add`, and return the manifest."""
    counted = next((step for step in (Step.ISSUE, *_FALLBACKS) if log.steps[step]), Step.ISSUE)
    manifest = Manifest(source="import", backend=backend, probes=["io"])
    reach = np.zeros(len(log.disks), np.int64)  # The highest sector used on each disk.
    after_loss = False
    for events in prefetched(_in_large_batches(_requests_and_losses(log, counted))):
        lost = events["step"] == Step.LOSS
        follows_loss = np.concatenate(([after_loss], lost))
        after_loss = bool(follows_loss[-1])
        if lost.any():
            manifest.lost_events += _write_losses(events[lost], add)
            events = events[~lost]
        if not len(events):
            continue
        add("io", _rows(log, events, follows_loss[:-1][~lost]))
        moves_data = events["op"] <= OPS.index("write")
        ends = (events["sector"] + events["sectors"]) * moves_data
        np.maximum.at(reach, events["disk"].astype(np.intp), ends)
        manifest.start = int(events["time"][0]) if manifest.start is None else manifest.start
        manifest.end = int(events["time"][-1])
    manifest.disks = [
        Disk(name=name, reach=int(reach[i]) * SECTOR) for name, i in log.disks.items()
    ]
    manifest.skipped = dict(+log.skipped)
    if counted in _FALLBACKS:
        log.warn(NoticeCode.APPROXIMATE, _FALLBACKS[counted])
    manifest.notices = list(dict.fromkeys(log.notices))
    return manifest


def _in_large_batches(batches: Iterable[Events]) -> Iterator[Events]:
    """Yield `batches` joined into large ones, as each costs Polars a millisecond however small."""
    pending: list[Events] = []
    for batch in batches:
        pending.append(batch)
        if sum(map(len, pending)) >= _BATCH_EVENTS:
            yield joined(pending)
            pending = []
    if pending:
        yield joined(pending)


def _requests_and_losses(log: EventLog, counted: Step) -> Iterator[Events]:
    """Yield requests and losses in order. A request is held until its completion has come.

    `counted` is the step that makes a request.
    """
    if log.steps[counted] + log.steps[Step.LOSS] == log.steps.sum():
        yield from log.ordered()
        return
    held = np.empty(0, EVENT)
    has_endings = log.steps[Step.REQUEUE] or (log.steps[Step.COMPLETE] and not log.brief)
    must_wait = has_endings and counted != Step.COMPLETE
    for batch in log.ordered():
        events = joined([held, batch])
        wanted, in_flight, queued = _join(events, counted)
        worth_waiting = in_flight[in_flight >= len(events) - _MAX_EVENTS_IN_FLIGHT]
        cut = int(worth_waiting.min()) if must_wait and len(worth_waiting) else len(events)
        yield events.take(wanted[wanted < cut])
        held = joined([events.take(queued[queued < cut][-_QUEUED_KEPT:]), events[cut:]])
    yield held.take(_join(held, counted).wanted)


def _join(events: Events, counted: Step) -> _Rows:
    """Give requests their process and latency, in place."""
    step = np.ascontiguousarray(events["step"])  # NumPy is slow to compare it with an enum.
    earlier, later = _successive_events(events)
    before, after = step[earlier], step[later]
    is_request = step == counted.value

    queued = np.flatnonzero((before == Step.QUEUE.value) & (after == Step.ISSUE.value))
    queueing, issue = earlier[queued], later[queued]
    for column in ("pid", "comm"):
        events[column][issue] = events[column][queueing]
    if counted != Step.COMPLETE:
        done = np.flatnonzero((before == counted.value) & (after == Step.COMPLETE.value))
        request, completion = earlier[done], later[done]
        events["latency"][request] = events["time"][completion] - events["time"][request]
        failed = events["flags"][completion] & np.uint8(IoFlag.FAILED) != 0
        events["flags"][request[failed]] |= np.uint8(IoFlag.FAILED)
    # A request that the driver sent back is issued again, and counts then.
    is_request[earlier[(before == Step.ISSUE.value) & (after == Step.REQUEUE.value)]] = False

    is_last = np.ones(len(events), np.bool_)
    is_last[earlier] = False
    unanswered = np.flatnonzero(is_last & is_request)
    return _Rows(
        wanted=np.flatnonzero(is_request | (step == Step.LOSS.value)),
        in_flight=unanswered[events["sectors"][unanswered] > 0],
        queued=np.flatnonzero(is_last & (step == Step.QUEUE.value) & (counted == Step.ISSUE)),
    )


def _successive_events(events: Events) -> tuple[Integers, Integers]:
    """Return the rows of each event and of the next one with the same disk, sector and operation.

    One plain sort of a hash with the row number in its low bits is far quicker than a join.
    """
    # A flush is queued as an empty write, so requests with no sectors are all alike.
    kind = events["disk"].astype(np.uint64) << np.uint64(8) | events["op"] * (events["sectors"] > 0)
    place = events["sector"].astype(np.uint64) * _HASH_MULTIPLIER + kind
    row_bits = np.uint64((1 << len(events).bit_length()) - 1)
    order = np.sort(place * _HASH_MULTIPLIER & ~row_bits | np.arange(len(events), dtype=np.uint64))
    rows = (order & row_bits).astype(np.int64)
    place = place[rows]
    same = np.flatnonzero(place[1:] == place[:-1])
    return rows[same], rows[same + 1]


def _write_losses(losses: Events, add: AddRows) -> int:
    times, counts = losses["time"].copy(), losses["sectors"].astype(np.int64)
    columns = {"time": times, "end": times, "probe": ["io"] * len(times), "count": counts}
    add("losses", frame("losses", columns))
    return int(counts.sum())


def _rows(log: EventLog, events: Events, after_loss: np.ndarray) -> pl.DataFrame:
    names = (*_BRIEF_COLUMNS, "latency", *(() if log.brief else ("pid", "comm")))
    columns = {name: np.ascontiguousarray(events[name]) for name in names}
    rows = pl.DataFrame(columns | {"after_loss": after_loss}).with_columns(
        op=pl.lit(pl.Series(OPS, dtype=SCHEMAS["io"]["op"])).gather(pl.col("op").cast(pl.UInt32)),
        latency=pl.when(pl.col("latency") >= 0).then("latency"),
    )
    if log.brief:
        return rows
    comm = pl.col("comm")
    if log.comm_of_pid:
        comm = pl.col("pid").replace_strict(log.comm_of_pid, default=0, return_dtype=pl.UInt32)
    return rows.with_columns(
        comm=pl.lit(pl.Series(list(log.comms), dtype=pl.Binary)).gather(comm),
        pid=pl.when(pl.col("pid") != NO_PID).then("pid"),
    )
