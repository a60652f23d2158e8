# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Binary blktrace files, in either byte order."""

from typing import BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.blktrace_format import FLAG_CATEGORIES, MAGIC, RECORDS, Action, Category
from seekscope.capture.schema import IoFlag
from seekscope.sources.traces.events import EVENT, OPS, REJECTED, EventLog, Events, Step

__all__ = ["is_blktrace", "read_blktrace"]

_Records = NDArray[np.void]

_CHUNK_BYTES = 3 << 20
_LARGEST_RECORD = 64 + (1 << 16)
_ORDERS: tuple[Literal["<", ">"], ...] = ("<", ">")
_LAYOUTS = {
    np.array(MAGIC | version, f"{order}u4").tobytes(): record.newbyteorder(order)
    for version, record in RECORDS.items()
    for order in _ORDERS
}
_STEPS = np.zeros(256, np.uint8)
for _action in (Action.QUEUE, Action.REQUEUE, Action.ISSUE, Action.COMPLETE):
    _STEPS[_action] = Step[_action.name]


def is_blktrace(head: bytes) -> bool:
    """Whether a file that starts with `head` is blktrace's."""
    return head[:4] in _LAYOUTS


def read_blktrace(file: BinaryIO, name: str, log: EventLog) -> None:
    """Add the events of `file` to `log`."""
    data = file.read(_CHUNK_BYTES)
    magic = data[:4]
    layout = _LAYOUTS[magic]
    while True:
        starts, records, used = _split(data, magic, layout)
        damaged = used - records.nbytes - int(records["payload"].sum(dtype=int))
        if damaged:
            log.skipped["damaged bytes"] += damaged
            log.warnings.append(f"{name} has damaged stretches, so some requests may be missing.")
        _name_processes(data, starts, records, log)
        log.add(_events(records, log))
        more = file.read(_CHUNK_BYTES)
        data = data[used:] + more
        if not more:
            break
    if data:
        log.warnings.append(f"{name} ends in the middle of a record; all before that was read.")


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
    naming = records["action"] & (Category.NOTIFY | 0xFF) == Category.NOTIFY | Action.NAME_PROCESS
    for start, record in zip(starts[naming].tolist(), records[naming], strict=True):
        payload = data[start + records.itemsize : start + records.itemsize + int(record["payload"])]
        name = payload[8 if int(record["action"]) & Category.CGROUP else 0 :].partition(b"\0")[0]
        log.comm_of_pid[int(record["pid"])] = log.comm(name)


def _events(records: _Records, log: EventLog) -> Events:
    action = records["action"].astype(np.int64)
    step = _STEPS[action & 0xFF] * (action & (Category.NOTIFY | Category.PASSTHROUGH) == 0)
    sectors = records["bytes"] // SECTOR
    # A flush has no address: its sector is 0 or 2^64 - 1.
    sector = records["sector"] * (sectors > 0)
    sound = (sector < MAX_SECTOR - (1 << 32)) & (records["time"] < 1 << 62)
    log.skipped[REJECTED] += int(np.count_nonzero(step[~sound]))
    keep = np.flatnonzero(step * sound)
    rows = slice(None) if len(keep) == len(records) else keep

    events = np.zeros(len(keep), EVENT)
    events["time"], events["pid"] = records["time"][rows], records["pid"][rows]
    events["sector"], events["sectors"] = sector[rows], sectors[rows]
    events["step"], events["latency"] = step[rows], -1
    events["op"], events["flags"] = _describe(action[rows], sectors[rows], records["error"][rows])
    devices = records["device"][rows]
    for device in np.unique(devices[np.flatnonzero(np.diff(devices, prepend=-1))]).tolist():
        events["disk"][devices == device] = log.disk(f"{device >> 20},{device & 0xFFFFF}")
    return events


def _describe(
    action: Integers, sectors: Integers, error: Integers
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    def has(category: Category) -> NDArray[np.bool_]:
        return np.not_equal(action & category, 0)

    kinds = {
        "discard": has(Category.DISCARD),
        "zero": has(Category.WRITE_ZEROES),
        "flush": has(Category.FLUSH) & (sectors == 0),
        "other": sectors == 0,
        "write": has(Category.WRITE),
    }
    codes = [np.uint8(OPS.index(op)) for op in kinds]
    flags = (error != 0) * np.uint8(IoFlag.FAILED)
    for flag, category in FLAG_CATEGORIES.items():
        flags |= has(category) * np.uint8(flag)
    return np.select(list(kinds.values()), codes, np.uint8(OPS.index("read"))), flags
