# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Requests as one binary blktrace file in time order, as btt, iowatcher and blkparse read it."""

import re
from typing import BinaryIO

import numpy as np
import polars as pl

from seekscope.base.units import SECTOR
from seekscope.capture.blktrace_format import (
    FLAG_CATEGORIES,
    MAGIC,
    RECORDS,
    BlktraceAction,
    Category,
)
from seekscope.capture.reader import Capture
from seekscope.capture.schema import IoFlag

_VERSION = 7
_RECORD = RECORDS[_VERSION].newbyteorder("<")
_LOCAL_MAJOR = 240  # Reserved for local use. Disks that have only a name get this major.
_EIO = 5
_COMM_BYTES = 16
# Version 7 has no write-zeroes. It becomes a discard, which moves no head either.
_CATEGORIES = {
    "read": Category.READ,
    "write": Category.WRITE,
    "flush": Category.FLUSH,
    "discard": Category.WRITE | Category.DISCARD,
    "zero": Category.WRITE | Category.DISCARD,
}
# btt ignores a request that was never queued, so all three are written at the time of issue.
_ISSUE_ACTIONS = (
    BlktraceAction.QUEUE | Category.QUEUE,
    BlktraceAction.GET_REQUEST | Category.QUEUE,
    BlktraceAction.ISSUE | Category.ISSUE,
)


def write_blktrace(capture: Capture, file: BinaryIO) -> None:
    """Write the requests of `capture`, with times from 0."""
    devices = {i: _device_number(disk.name, i) for i, disk in enumerate(capture.manifest.disks)}
    named_pids: set[int] = set()
    pending: list[pl.DataFrame] = []
    origin, written = None, 0
    for part in capture.parts("io"):
        origin = part["time"].min() if origin is None else origin
        rows = part.filter(pl.col("op").is_in(list(_CATEGORIES))).with_columns(
            pl.col("time") - origin, pl.col("pid").fill_null(0)
        )
        if not rows.height:
            continue
        requests = _record_fields(rows, devices)
        processes = rows.drop_nulls("comm").unique("pid", keep="first", maintain_order=True)
        for pid, comm in processes.select("pid", "comm").iter_rows():
            if pid not in named_pids:
                named_pids.add(pid)
                file.write(_process_name_record(requests.row(0, named=True), pid, comm))
        events = pl.concat([*pending, *_events(requests)]).sort("time", maintain_order=True)
        # Completions after this part's last request must be sorted among the next part's events.
        due = pl.col("time") <= requests["time"].max()
        written += _write_records(events.filter(due), written, file)
        pending = [events.filter(~due)]
    for events in pending:
        _write_records(events, written, file)


def _device_number(name: str, index: int) -> int:
    """Return the kernel's number for a disk named "MAJOR,MINOR", or make one up from `index`."""
    numbers = re.fullmatch(r"(\d{1,3}),(\d{1,6})", name)
    major, minor = map(int, numbers.groups()) if numbers else (_LOCAL_MAJOR, index)
    return major << 20 | minor


def _record_fields(rows: pl.DataFrame, devices: dict[int, int]) -> pl.DataFrame:
    def flagged(flag: IoFlag, value: int) -> pl.Expr:
        return pl.when(pl.col("flags") & flag.value != 0).then(value).otherwise(0)

    kind = pl.col("op").cast(pl.String).replace_strict(_CATEGORIES, return_dtype=pl.Int64)
    flags = [flagged(flag, category.value) for flag, category in FLAG_CATEGORIES.items()]
    return rows.select(
        "time",
        "pid",
        "latency",
        pl.col("sector").fill_null(0),
        bytes=(pl.col("sectors").cast(pl.Int64) * SECTOR).fill_null(0).clip(0, (1 << 32) - SECTOR),
        action=pl.sum_horizontal(kind, Category.FILESYSTEM.value, *flags),
        device=pl.col("disk").replace_strict(devices, default=_LOCAL_MAJOR << 20),
        error=flagged(IoFlag.FAILED, _EIO),
    )


def _events(requests: pl.DataFrame) -> list[pl.DataFrame]:
    """Return the queue, get, issue and completion events of `requests`, a frame for each."""
    action = pl.col("action")
    steps = [requests.with_columns(action + step, error=pl.lit(0)) for step in _ISSUE_ACTIONS]
    completed = requests.drop_nulls("latency").with_columns(
        pl.col("time") + pl.col("latency"), action + (BlktraceAction.COMPLETE | Category.COMPLETE)
    )
    return [*steps, completed]


def _write_records(events: pl.DataFrame, before: int, file: BinaryIO) -> int:
    """Write `events`, numbered after the `before` earlier ones, and return their count."""
    records = np.zeros(events.height, _RECORD)
    records["magic"] = MAGIC | _VERSION
    records["sequence"] = np.arange(before + 1, before + 1 + events.height)
    for column in events.drop("latency"):
        records[column.name] = column.to_numpy()
    file.write(records.view(np.uint8).data)
    return events.height


def _process_name_record(request: dict[str, int], pid: int, comm: bytes) -> bytes:
    """Return the record that gives `pid` its name, at the time and device of `request`."""
    record = np.zeros(1, _RECORD)
    record["magic"] = MAGIC | _VERSION
    record["action"] = Category.NOTIFY | BlktraceAction.NAME_PROCESS
    record["time"], record["device"], record["pid"] = request["time"], request["device"], pid
    record["payload"] = _COMM_BYTES
    return record.tobytes() + comm[: _COMM_BYTES - 1].ljust(_COMM_BYTES, b"\0")
