# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading binary blktrace files, in either byte order."""

import functools
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.prefetch import run_ahead
from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.blktrace_format import (
    FLAG_CATEGORIES,
    MAGIC,
    RECORDS,
    BlktraceAction,
    Category,
)
from seekscope.capture.notices import NoticeCode
from seekscope.capture.schema import IoFlag
from seekscope.sources.spool.fields import MAX_TIME
from seekscope.sources.traces.events import OPS, REJECTED, EventLog, Events, Step

_Records = NDArray[np.void]

_CHUNK_BYTES = 3 << 20
_CATEGORY_SHIFT = 16
_MAX_RECORD_BYTES = 64 + (1 << 16)  # With the longest payload.
_MAX_START_SECTOR = MAX_SECTOR - (1 << 32)  # Leaves room for the longest request.
_MINOR_BITS = 20
_ORDERS: tuple[Literal["<", ">"], ...] = ("<", ">")
# The record's layout, by a file's first four bytes: its magic number and version.
_LAYOUTS = {
    np.array(MAGIC | version, f"{order}u4").tobytes(): record.newbyteorder(order)
    for version, record in RECORDS.items()
    for order in _ORDERS
}
_STEPS = np.zeros(256, np.uint8)  # The Step for the low byte of each action.
for _step in (Step.QUEUE, Step.REQUEUE, Step.ISSUE, Step.COMPLETE):
    _STEPS[BlktraceAction[_step.name]] = _step


def is_blktrace(head: bytes) -> bool:
    """Return whether a file that starts with `head` is a binary blktrace."""
    return head[:4] in _LAYOUTS


class _Converted(NamedTuple):
    """The events of some records. Their disks are still to be numbered."""

    events: Events
    devices: NDArray[np.uint32]
    rejected: int


def read_blktrace(file: BinaryIO, name: str, log: EventLog) -> None:
    """Add the events of `file` to `log`."""
    jobs = (
        functools.partial(_convert, records, log.timed_until if log.skips_events else None)
        for records in _records(file, name, log)
    )
    for events, devices, rejected in run_ahead(jobs):
        log.skipped[REJECTED] += rejected
        changes = np.flatnonzero(devices[1:] != devices[:-1]) + 1
        for device in sorted({*devices[:1].tolist(), *devices[changes].tolist()}):
            major, minor = divmod(device, 1 << _MINOR_BITS)
            np.copyto(events["disk"], log.disk(f"{major},{minor}"), where=devices == device)
        log.add(events)


def _records(file: BinaryIO, name: str, log: EventLog) -> Iterator[_Records]:
    """Yield the records of `file` in chunks, and tell `log` of process names and of damage."""
    data = file.read(_CHUNK_BYTES)
    magic = data[:4]
    while True:
        starts, records, used = _split(data, magic, _LAYOUTS[magic])
        if used > records.nbytes:  # There are payloads or damage between the records.
            _name_processes(data, starts, records, log)
            if damaged := used - records.nbytes - int(records["payload"].sum(dtype=int)):
                log.skipped["damaged bytes"] += damaged
                log.warn(
                    NoticeCode.DAMAGED,
                    f"{name} has damaged stretches, so some requests may be missing.",
                )
        yield records
        # A chunk of plain records then leaves nothing over, and the next needs no copy.
        more = file.read(_CHUNK_BYTES - len(data) + used)
        data = data[used:] + more
        if not more:
            break
    if data:
        log.warn(
            NoticeCode.CUT_SHORT,
            f"{name} ends in the middle of a record; all before that was read.",
        )


def _split(data: bytes, magic: bytes, layout: np.dtype[np.void]) -> tuple[Integers, _Records, int]:
    """Return where the whole records of `data` start, the records, and the bytes used up."""
    size = layout.itemsize
    plain = np.frombuffer(data, layout, len(data) // size)
    number = np.frombuffer(magic, layout["magic"])
    if (plain["magic"] == number).all() and not plain["payload"].any():
        return np.arange(len(plain)) * size, plain, plain.nbytes
    # Payloads make records start at any byte, so search for the magic number.
    at_every_byte = np.ndarray(len(data) - size + 1, layout, data, strides=(1,))
    second_bytes = np.frombuffer(data, np.uint8, len(at_every_byte), offset=1)
    candidates = np.flatnonzero(second_bytes == magic[1])  # Quicker than comparing all four.
    starts = candidates[at_every_byte["magic"][candidates] == number]
    ends = starts + size + at_every_byte["payload"][starts]
    whole = _outside_other_records(starts, ends) & (ends <= len(data))
    starts, ends = starts[whole], ends[whole]
    used = max(int(ends[-1]) if len(ends) else 0, len(data) - _MAX_RECORD_BYTES)
    opaque = np.ndarray(len(at_every_byte), f"V{size}", data, strides=(1,))
    return starts, opaque[starts].view(layout), used


def _outside_other_records(starts: Integers, ends: Integers) -> NDArray[np.bool_]:
    """Return which `starts` are real records, and not magic numbers that lie inside another."""
    real = np.ones(len(starts), np.bool_)
    for index in np.flatnonzero(starts[1:] < ends[:-1]).tolist():
        if real[index]:
            real[index + 1 : np.searchsorted(starts, ends[index])] = False
    return real


def _name_processes(data: bytes, starts: Integers, records: _Records, log: EventLog) -> None:
    """Add the process names that blktrace's notify records give to `log`."""
    naming = (
        records["action"] & (Category.NOTIFY | 0xFF)
        == Category.NOTIFY | BlktraceAction.NAME_PROCESS
    )
    for start, record in zip(starts[naming].tolist(), records[naming], strict=True):
        payload = data[start + records.itemsize : start + records.itemsize + int(record["payload"])]
        cgroup_id_bytes = 8 if int(record["action"]) & Category.CGROUP else 0
        name = payload[cgroup_id_bytes:].partition(b"\0")[0]
        log.comm_of_pid[int(record["pid"])] = log.comm(name)


def _convert(records: _Records, timed_until: int | None) -> _Converted:
    """Return the records that are about requests.

    With `timed_until`, leave out the queue events, and the completions after that time.
    """
    action = np.ascontiguousarray(records["action"])
    step = _STEPS.take(action.astype(np.uint8))
    step *= action & int(Category.NOTIFY | Category.PASSTHROUGH) == 0
    if timed_until is not None:
        step *= step != Step.QUEUE.value
        step *= (step != Step.COMPLETE.value) | (records["time"] <= timed_until)
    keep = np.flatnonzero(step > 0)
    if len(keep) < len(records):
        records, step = records.take(keep), step[keep]

    sectors = records["bytes"] // SECTOR
    # A flush has no address: its sector is 0 or 2^64 - 1.
    sector = records["sector"] * (sectors > 0)
    time, devices = np.ascontiguousarray(records["time"]), np.ascontiguousarray(records["device"])
    valid = (sector < _MAX_START_SECTOR) & (time < MAX_TIME)
    ops, flags = _category_tables()
    categories = (records["action"] >> _CATEGORY_SHIFT).astype(np.intp) & (len(flags) - 1)
    events = Events({
        "time": time,
        "sector": sector,
        "sectors": sectors,
        "pid": np.ascontiguousarray(records["pid"]),
        "step": step,
        "op": ops.take(2 * categories + (sectors > 0)),
        "flags": flags.take(categories) | (records["error"] != 0) * np.uint8(IoFlag.FAILED),
        "latency": np.full(len(records), -1),
        "comm": np.zeros(len(records), np.uint32),
        "disk": np.zeros(len(records), np.uint16),
    })  # fmt: skip
    if valid.all():
        return _Converted(events, devices, 0)
    return _Converted(events.select(valid), devices[valid], int(np.count_nonzero(~valid)))


@functools.cache
def _category_tables() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return tables of the op and of the flags for every combination of category bits.

    The first has two entries for each: for a request without sectors, then for one with them.
    """
    action = np.arange(0, max(Category) << 1, 1 << _CATEGORY_SHIFT)

    def has(category: Category) -> NDArray[np.bool_]:
        return (action & category).astype(np.bool_)

    def ops(last: str, category: Category, otherwise: str) -> NDArray[np.uint8]:
        kinds = {"discard": Category.DISCARD, "zero": Category.WRITE_ZEROES, last: category}
        codes = [np.uint8(OPS.index(op)) for op in kinds]
        return np.select(list(map(has, kinds.values())), codes, np.uint8(OPS.index(otherwise)))

    flags = np.zeros(len(action), np.uint8)
    for flag, category in FLAG_CATEGORIES.items():
        flags |= has(category) * np.uint8(flag)
    both = [ops("flush", Category.FLUSH, "other"), ops("write", Category.WRITE, "read")]
    return np.column_stack(both).ravel(), flags
