# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Binary blktrace files, in either byte order."""

import functools
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from seekscope.base.limits import MAX_SECTOR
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
from seekscope.sources.traces.events import EVENT, OPS, REJECTED, EventLog, Events, Step

_Records = NDArray[np.void]

_CHUNK_BYTES = 3 << 20
_CATEGORY_SHIFT = 16
_LARGEST_RECORD = 64 + (1 << 16)
_ORDERS: tuple[Literal["<", ">"], ...] = ("<", ">")
_LAYOUTS = {
    np.array(MAGIC | version, f"{order}u4").tobytes(): record.newbyteorder(order)
    for version, record in RECORDS.items()
    for order in _ORDERS
}
_STEPS = np.zeros(256, np.uint8)
for _action in (
    BlktraceAction.QUEUE,
    BlktraceAction.REQUEUE,
    BlktraceAction.ISSUE,
    BlktraceAction.COMPLETE,
):
    _STEPS[_action] = Step[_action.name]


def is_blktrace(head: bytes) -> bool:
    """Whether a file that starts with `head` is blktrace's."""
    return head[:4] in _LAYOUTS


def read_blktrace(file: BinaryIO, name: str, log: EventLog) -> None:
    """Add the events of `file` to `log`."""
    data = file.read(_CHUNK_BYTES)
    magic = data[:4]
    layout = _LAYOUTS[magic]

    def take(data: bytes, starts: Integers, records: _Records, used: int) -> None:
        if used > records.nbytes:
            _name_processes(data, starts, records, log)
            if damaged := used - records.nbytes - int(records["payload"].sum(dtype=int)):
                log.skipped["damaged bytes"] += damaged
                log.warn(
                    NoticeCode.DAMAGED,
                    f"{name} has damaged stretches, so some requests may be missing.",
                )
        log.add(_events(records, log))

    # One chunk is converted on another core while the next is read.
    with ThreadPoolExecutor(1) as worker:
        taking: Future[None] | None = None
        while True:
            starts, records, used = _split(data, magic, layout)
            if taking:
                taking.result()
            taking = worker.submit(take, data, starts, records, used)
            more = file.read(_CHUNK_BYTES)
            data = data[used:] + more
            if not more:
                break
        taking.result()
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
    at_every_byte = np.ndarray(len(data) - size + 1, layout, data, strides=(1,))
    letters = np.frombuffer(data, np.uint8, len(at_every_byte), offset=1)
    marked = np.flatnonzero(letters == magic[1])
    starts = marked[at_every_byte["magic"][marked] == number]
    ends = starts + size + at_every_byte["payload"][starts]
    whole = _chained(starts, ends) & (ends <= len(data))
    starts, ends = starts[whole], ends[whole]
    used = max(int(ends[-1]) if len(ends) else 0, len(data) - _LARGEST_RECORD)
    opaque = np.ndarray(len(at_every_byte), f"V{size}", data, strides=(1,))
    return starts, opaque[starts].view(layout), used


def _chained(starts: Integers, ends: Integers) -> NDArray[np.bool_]:
    """Tell records from the magic number's bytes that happen to lie inside one."""
    real = np.ones(len(starts), np.bool_)
    for index in np.flatnonzero(starts[1:] < ends[:-1]).tolist():
        if real[index]:
            real[index + 1 : np.searchsorted(starts, ends[index])] = False
    return real


def _name_processes(data: bytes, starts: Integers, records: _Records, log: EventLog) -> None:
    naming = (
        records["action"] & (Category.NOTIFY | 0xFF)
        == Category.NOTIFY | BlktraceAction.NAME_PROCESS
    )
    for start, record in zip(starts[naming].tolist(), records[naming], strict=True):
        payload = data[start + records.itemsize : start + records.itemsize + int(record["payload"])]
        name = payload[8 if int(record["action"]) & Category.CGROUP else 0 :].partition(b"\0")[0]
        log.comm_of_pid[int(record["pid"])] = log.comm(name)


def _events(records: _Records, log: EventLog) -> Events:
    action = np.ascontiguousarray(records["action"])
    step = _STEPS.take(action.astype(np.uint8))
    step *= action & int(Category.NOTIFY | Category.PASSTHROUGH) == 0
    # Queueing and completion only add to a request, unless they must stand in for its issue.
    if log.brief and (log.steps[Step.ISSUE] or Step.ISSUE.value in step):
        step *= (step == Step.ISSUE.value) | (step == Step.REQUEUE.value)
    keep = np.flatnonzero(step)
    if len(keep) < len(records):
        records, step = records.take(keep), step[keep]

    sectors = records["bytes"] // SECTOR
    # A flush has no address: its sector is 0 or 2^64 - 1.
    sector = records["sector"] * (sectors > 0)
    events = np.zeros(len(records), EVENT)
    events["time"], events["pid"] = records["time"], records["pid"]
    events["sector"], events["sectors"] = sector, sectors
    events["step"], events["latency"] = step, -1
    ops, flags = _descriptions()
    categories = (records["action"] >> _CATEGORY_SHIFT).astype(np.intp) & (len(flags) - 1)
    events["op"] = ops.take(2 * categories + (sectors > 0))
    events["flags"] = flags.take(categories) | (records["error"] != 0) * np.uint8(IoFlag.FAILED)
    devices = np.ascontiguousarray(records["device"])
    sound = (sector < MAX_SECTOR - (1 << 32)) & (records["time"] < 1 << 62)
    if not sound.all():
        log.skipped[REJECTED] += int(np.count_nonzero(~sound))
        events, devices = events[sound], devices[sound]
    changes = np.flatnonzero(devices[1:] != devices[:-1]) + 1
    for device in sorted({*devices[:1].tolist(), *devices[changes].tolist()}):
        disk = log.disk(f"{device >> 20},{device & 0xFFFFF}")
        np.copyto(events["disk"], disk, where=devices == device)
    return events


@functools.cache
def _descriptions() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """For each set of categories: its op without sectors and with them, in turn, and its flags."""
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
