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
_LOCAL_MAJOR = 240  # Linux leaves it for local use. It numbers the disks that have only a name.
_EIO = 5
# Version 7 has no write-zeroes. A discard is the kind that likewise moves no head.
_CATEGORIES = {
    "read": Category.READ,
    "write": Category.WRITE,
    "flush": Category.FLUSH,
    "discard": Category.WRITE | Category.DISCARD,
    "zero": Category.WRITE | Category.DISCARD,
}
# btt follows a request only from its queueing, which is given the time of its issue.
_BEGINNING = (
    BlktraceAction.QUEUE | Category.QUEUE,
    BlktraceAction.GET_REQUEST | Category.QUEUE,
    BlktraceAction.ISSUE | Category.ISSUE,
)


def write_blktrace(capture: Capture, file: BinaryIO) -> None:
    """Write the requests of `capture`, with times from 0."""
    devices = {i: _device(disk.name, i) for i, disk in enumerate(capture.manifest.disks)}
    named: set[int] = set()
    pending: list[pl.DataFrame] = []
    origin, written = None, 0
    for part in capture.parts("io"):
        origin = part["time"].min() if origin is None else origin
        rows = part.filter(pl.col("op").is_in(list(_CATEGORIES))).with_columns(
            pl.col("time") - origin, pl.col("pid").fill_null(0)
        )
        if not rows.height:
            continue
        requests = _requests(rows, devices)
        processes = rows.drop_nulls("comm").unique("pid", keep="first", maintain_order=True)
        for pid, comm in processes.select("pid", "comm").iter_rows():
            if pid not in named:
                named.add(pid)
                file.write(_naming(requests.row(0, named=True), pid, comm))
        events = pl.concat([*pending, *_events(requests)]).sort("time", maintain_order=True)
        due = pl.col("time") <= requests["time"].max()
        written += _write(events.filter(due), written, file)
        pending = [events.filter(~due)]
    for events in pending:
        _write(events, written, file)


def _device(name: str, index: int) -> int:
    numbers = re.fullmatch(r"(\d{1,3}),(\d{1,6})", name)
    major, minor = map(int, numbers.groups()) if numbers else (_LOCAL_MAJOR, index)
    return major << 20 | minor


def _requests(rows: pl.DataFrame, devices: dict[int, int]) -> pl.DataFrame:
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
    action = pl.col("action")
    steps = [requests.with_columns(action + step, pl.col("error") * 0) for step in _BEGINNING]
    completed = requests.drop_nulls("latency").with_columns(
        pl.col("time") + pl.col("latency"), action + (BlktraceAction.COMPLETE | Category.COMPLETE)
    )
    return [*steps, completed]


def _write(events: pl.DataFrame, before: int, file: BinaryIO) -> int:
    records = np.zeros(events.height, _RECORD)
    records["magic"] = MAGIC | _VERSION
    records["sequence"] = np.arange(before + 1, before + 1 + events.height)
    for column in events.drop("latency"):
        records[column.name] = column.to_numpy()
    file.write(records.view(np.uint8).data)
    return events.height


def _naming(first: dict[str, int], pid: int, comm: bytes) -> bytes:
    record = np.zeros(1, _RECORD)
    record["magic"], record["action"] = (
        MAGIC | _VERSION,
        Category.NOTIFY | BlktraceAction.NAME_PROCESS,
    )
    record["time"], record["device"], record["pid"] = first["time"], first["device"], pid
    record["payload"] = 16
    return record.tobytes() + comm[:15].ljust(16, b"\0")
