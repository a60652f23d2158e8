# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Joining a request's events: the process from its queueing, the latency from its completion."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.base.prefetch import prefetched
from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Disk, Manifest
from seekscope.capture.notices import NoticeCode
from seekscope.capture.schema import SCHEMAS, IoFlag, frame
from seekscope.capture.writer import PART_ROWS, AddRows
from seekscope.sources.traces.events import NO_EVENTS, NO_PID, OPS, EventLog, Events, Step, joined

# A request that stays in flight for more events than this gets no latency.
_MAX_EVENTS_IN_FLIGHT = 1 << 17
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
    has_requests = np.zeros(len(log.disks), np.bool_)
    after_loss = False
    for events in _in_large_batches(prefetched(_requests_and_losses(log, counted))):
        lost = events["step"] == Step.LOSS.value  # NumPy is slow to compare with an enum.
        follows_loss = np.concatenate(([after_loss], lost))
        after_loss = bool(follows_loss[-1])
        if lost.any():
            manifest.lost_events += _write_losses(events.select(lost), add)
            events = events.select(~lost)
        if not len(events):
            continue
        add("io", _rows(log, events, follows_loss[:-1][~lost]))
        moves_data = events["op"] <= OPS.index("write")
        ends = (events["sector"] + events["sectors"]) * moves_data
        disks = events["disk"].astype(np.intp)
        np.maximum.at(reach, disks, ends)
        has_requests[disks] = True
        manifest.start = int(events["time"][0]) if manifest.start is None else manifest.start
        manifest.end = int(events["time"][-1])
    manifest.disks = [
        Disk(name=name, reach=int(reach[i]) * SECTOR) for name, i in log.disks.items()
    ]
    manifest.skipped = dict(+log.skipped)
    if counted in _FALLBACKS:
        log.warn(NoticeCode.APPROXIMATE, _FALLBACKS[counted])
    if has_requests.any() and not has_requests.all():
        names = ", ".join(itertools.compress(log.disks, ~has_requests))
        log.warn(
            NoticeCode.LEFT_OUT,
            f"Left out {names}, for which there are no {counted.name.lower()} events. A device "
            "that lies on other disks, such as one of LVM's or md's, has none of its own.",
        )
    manifest.notices = list(dict.fromkeys(log.notices))
    return manifest


def _in_large_batches(batches: Iterable[Events]) -> Iterator[Events]:
    """Yield `batches` joined into large ones, as each costs Polars a millisecond however small."""
    pending: list[Events] = []
    for batch in batches:
        pending.append(batch)
        if sum(map(len, pending)) >= PART_ROWS:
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
    held = NO_EVENTS
    has_endings = log.steps[Step.REQUEUE] or log.steps[Step.COMPLETE]
    must_wait = has_endings and counted != Step.COMPLETE
    for batch in log.ordered():
        if len(batch) and batch["time"][0] > log.timed_until and not log.steps[Step.REQUEUE]:
            # A brief reading has nothing more to join.
            yield held.select(_join(held, counted).wanted)
            kept = (batch["step"] == counted.value) | (batch["step"] == Step.LOSS.value)
            yield batch if kept.all() else batch.select(kept)
            held = NO_EVENTS
            continue
        events = joined([held, batch])
        wanted, in_flight, queued = _join(events, counted)
        worth_waiting = in_flight[in_flight >= len(events) - _MAX_EVENTS_IN_FLIGHT]
        cut = int(worth_waiting.min()) if must_wait and len(worth_waiting) else len(events)
        yield events.select(wanted[wanted < cut])
        waiting = events.select(queued[queued < cut][-_QUEUED_KEPT:])
        held = joined([waiting, events.select(slice(cut, None))])
    yield held.select(_join(held, counted).wanted)


def _join(events: Events, counted: Step) -> _Rows:
    """Give requests their process and latency, in place."""
    step = events["step"]
    rows, continues = _by_place(events)
    own = step[rows]
    following = np.append(own[1:], own[:1]) * continues  # Step.OTHER after the last of a place.

    def pairs(first: Step, then: Step) -> tuple[Integers, Integers]:
        at = np.flatnonzero((own == first.value) & (following == then.value))
        return rows[at], rows[at + 1]

    def last(kind: Step) -> Integers:
        return np.sort(rows[(own == kind.value) & ~continues])

    queueing, issue = pairs(Step.QUEUE, Step.ISSUE)
    for column in ("pid", "comm"):
        events[column][issue] = events[column][queueing]
    if counted != Step.COMPLETE:
        request, completion = pairs(counted, Step.COMPLETE)
        events["latency"][request] = events["time"][completion] - events["time"][request]
        failed = events["flags"][completion] & np.uint8(IoFlag.FAILED) != 0
        events["flags"][request[failed]] |= np.uint8(IoFlag.FAILED)
    wanted = (step == counted.value) | (step == Step.LOSS.value)
    # A request that the driver sent back is issued again, and counts then.
    wanted[pairs(Step.ISSUE, Step.REQUEUE)[0]] = False
    unanswered = last(counted)
    return _Rows(
        wanted=np.flatnonzero(wanted),
        in_flight=unanswered[events["sectors"][unanswered] > 0],
        queued=last(Step.QUEUE) if counted == Step.ISSUE else unanswered[:0],
    )


def _by_place(events: Events) -> tuple[Integers, NDArray[np.bool_]]:
    """Group the rows by disk, sector and operation. Also return which have a next in their group.

    One plain sort of a hash with the row number in its low bits is far quicker than a join.
    """
    place = events["sector"].view(np.uint64) * _HASH_MULTIPLIER
    # A flush is queued as an empty write, so requests with no sectors are all alike.
    place += events["disk"].astype(np.uint32) << 8 | events["op"] * (events["sectors"] > 0)
    row_bits = np.uint64((1 << len(events).bit_length()) - 1)
    order = place * _HASH_MULTIPLIER
    order &= ~row_bits
    order |= np.arange(len(events), dtype=np.uint64)
    order.sort()
    rows = (order & row_bits).view(np.int64)
    place = place[rows]
    continues = np.zeros(len(rows), np.bool_)
    continues[:-1] = place[1:] == place[:-1]
    return rows, continues


def _write_losses(losses: Events, add: AddRows) -> int:
    times, counts = losses["time"], losses["sectors"].astype(np.int64)
    columns = {"time": times, "end": times, "probe": ["io"] * len(times), "count": counts}
    add("losses", frame("losses", columns))
    return int(counts.sum())


def _rows(log: EventLog, events: Events, after_loss: NDArray[np.bool_]) -> pl.DataFrame:
    names = (*_BRIEF_COLUMNS, "latency", *(() if log.brief else ("pid", "comm")))
    columns = {name: events[name] for name in names}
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
