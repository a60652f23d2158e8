# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The labels of an axis, for every renderer: ticks at round values, and the names of bins."""

import bisect
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seekscope.base.units import NANOSECONDS, SECTOR, format_bytes, format_seconds, format_share
from seekscope.heatmap.axes import DISK_STRIDE, Axis

# Powers of two of sectors, the roundest first: 1 GiB, 1 MiB, 1 TiB, 1 PiB, 32 KiB, 32 MiB...
_DISTANCE_OCTAVES = (21, 11, 31, 41, 6, 16, 26, 36, 3, *range(4, 53))
_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
_CLOCK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)
_TIME_UNITS = ((3600 * NANOSECONDS, "h"), (60 * NANOSECONDS, "min"))


class Tick(NamedTuple):
    """A label, and its position in bins."""

    position: float
    label: str


def shorten(text: str, width: int) -> str:
    """Return `text`, with its middle cut out if it is longer than `width`."""
    if len(text) <= width:
        return text
    head = max(width - 1, 0) // 2
    return f"{text[:head]}…{text[len(text) - max(width - 1 - head, 0) :]}"


def spaced(candidates: Iterable[Tick], room: float) -> list[Tick]:
    """Return, in order of position, each tick that is `room` or more from those kept before it."""
    kept: list[Tick] = []
    for tick in candidates:
        at = bisect.bisect(kept, tick)
        neighbours = kept[max(at - 1, 0) : at + 1]
        if all(abs(tick.position - other.position) >= room for other in neighbours):
            kept.insert(at, tick)
    return kept


def ticks(axis: Axis, most: float) -> list[Tick]:
    """Return at most about `most` ticks for `axis`."""
    room = axis.bins / max(most, 1)
    candidates = _CANDIDATE_TICKS[axis.quantity](axis, room)
    return spaced(candidates, room * 0.999)  # Rounding must not drop evenly spaced ticks.


def _round_step(least: float) -> int:
    """Return the first of 1, 2, 5, 10, 20... that reaches `least`."""
    power = 10 ** max(math.floor(math.log10(max(least, 1))), 0)
    return int(next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least))


def _multiples(low: int, high: int, step: int) -> range:
    return range(-(-low // step) * step, high, step)


def _decimal(value: float, resolution: float) -> str:
    """Return `value` with enough digits to tell it from one that is `resolution` away."""
    digits = max(math.ceil(-math.log10(resolution) - 1e-9), 0)
    text = f"{value:,.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text


def _clock(nanoseconds: int, resolution: int) -> str:
    """Return a time of day, with the digits that tell it from one that is `resolution` away."""
    minutes, rest = divmod(nanoseconds, 60 * NANOSECONDS)
    digits = max(9 - len(str(resolution)) + 1, 0)
    fraction = f".{rest % NANOSECONDS:09}"[: digits + 1] if digits else ""
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}:{rest // NANOSECONDS:02}{fraction}"


def _clock_ticks(axis: Axis, room: float, origin: int) -> Iterator[Tick]:
    low, high = int(axis.edges[0]) + origin, int(axis.edges[-1]) + origin
    least = 1.5 * room * axis.bin_width  # These labels are long.
    steps = (seconds * NANOSECONDS for seconds in _CLOCK_STEPS if seconds * NANOSECONDS >= least)
    step = _round_step(least) if least < NANOSECONDS else next(steps, _round_step(least))
    for time in _multiples(low, high + 1, step):
        yield Tick(axis.position(time - origin), _clock(time, step))


def _time_ticks(axis: Axis, room: float) -> Iterator[Tick]:
    if axis.time_of_day is not None:
        yield from _clock_ticks(axis, room, axis.time_of_day)
        return
    low, high = int(axis.edges[0]), int(axis.edges[-1])
    least = room * axis.bin_width
    unit, name = (NANOSECONDS, "s") if high > NANOSECONDS // 2 else (1_000_000, "ms")
    unit, name = next((pair for pair in _TIME_UNITS if least > pair[0]), (unit, name))
    step = _round_step(least / unit) * unit if least > unit else _round_step(least)
    for time in _multiples(low, high + 1, step):
        yield Tick(axis.position(time), f"{_decimal(time / unit, step / unit)} {name}")


def _size(sectors: int, resolution: int) -> str:
    power = min(max((sectors * SECTOR).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    unit = 1024**power / SECTOR
    return f"{_decimal(sectors / unit, resolution / unit / 4)} {_UNITS[power]}" if sectors else "0"


def _disk_name(axis: Axis, disk: int) -> str:
    return f"{shorten(axis.names[disk], 9)} " if disk < len(axis.names) else ""


def _range_ticks(axis: Axis, low: int, high: int, step: int) -> list[Tick]:
    first, *rest = _multiples(low, high, step) or [low]
    disk, sector = divmod(first, DISK_STRIDE)
    # Far along a large disk the digits that differ would not fit, so later ticks are relative.
    far = sector > (high - low) * 64
    label = format_bytes(sector * SECTOR) if sector and (far or not rest) else _size(sector, step)
    sign, base = ("+", first) if far else ("", first - sector)
    return [
        Tick(axis.position(first), _disk_name(axis, disk) + label),
        *(Tick(axis.position(address), sign + _size(address - base, step)) for address in rest),
    ]


def _address_ticks(axis: Axis, room: float) -> Iterator[Tick]:
    step = 1 << math.ceil(math.log2(max(room * axis.bin_width, 1)))
    longest_first = sorted(axis.ranges(), key=lambda ends: ends[0] - ends[1])
    by_range = [_range_ticks(axis, low, high, step) for low, high in longest_first]
    # A range's first tick says where it is, and the others mean nothing without that.
    firsts = spaced((first for first, *_ in by_range), room)
    yield from firsts
    yield from (tick for first, *rest in by_range if first in firsts for tick in rest)


def _distance_ticks(axis: Axis, _room: float) -> Iterator[Tick]:
    signed = axis.edges[0] < 0
    yield Tick(axis.position(0) + 0.5, "no seek")
    for sectors in (1 << octave for octave in _DISTANCE_OCTAVES):
        if sectors <= axis.edges[-1]:
            size = format_bytes(sectors * SECTOR)
            yield Tick(axis.position(sectors), f"+{size}" if signed else size)
            if signed:
                yield Tick(axis.position(1 - sectors), f"-{size}")


def _latency_ticks(axis: Axis, _room: float) -> Iterator[Tick]:
    for time in (factor * 10**power for factor in (1, 3) for power in range(19)):
        if axis.edges[0] <= time <= axis.edges[-1]:
            yield Tick(axis.position(time), format_seconds(time / NANOSECONDS))


def _number_ticks(axis: Axis, room: float) -> Iterator[Tick]:
    step = _round_step(room * axis.bin_width)
    for low, high in axis.ranges():
        for number in _multiples(low, high, step) or [low]:
            yield Tick(axis.position(number) + 0.5 / axis.bin_width, f"{number:,}")


def _category_ticks(axis: Axis, _room: float) -> Iterator[Tick]:
    for index, name in reversed(list(enumerate(axis.names))):
        yield Tick(index + 0.5, shorten(name, 22))


# Each yields ticks with the most useful first. `room` is the least space between two, in bins.
_CANDIDATE_TICKS = {
    "time": _time_ticks,
    "address": _address_ticks,
    "distance": _distance_ticks,
    "latency": _latency_ticks,
    "order": _number_ticks,
    "number": _number_ticks,
    "category": _category_ticks,
}


def edge_label(axis: Axis, index: int, *, upper: bool = False) -> str:
    """Return the value at which bin `index` starts, or at which it ends if `upper`."""
    value = int(axis.edges[index + upper])
    match axis.quantity:
        case "time" if axis.time_of_day is not None:
            return _clock(value + axis.time_of_day, axis.bin_width)
        case "time":
            return f"{_decimal(value / NANOSECONDS, axis.bin_width / NANOSECONDS)} s"
        case "address":
            disk, sector = divmod(value, DISK_STRIDE)
            return ("" if upper else _disk_name(axis, disk)) + _size(sector, axis.bin_width)
        case "distance":
            if axis.edges[index] == 0:
                return "no seek"
            if axis.edges[index] < 0:
                return f"-{format_bytes((1 - value) * SECTOR)}"
            return ("+" if axis.edges[0] < 0 else "") + format_bytes(value * SECTOR)
        case "latency":
            return format_seconds(value / NANOSECONDS)
        case "number" | "order":
            return f"{value - upper:,}"
        case "category":
            return axis.names[index]


def bin_label(axis: Axis, index: int) -> str:
    """Return the range of values in one bin."""
    low, high = edge_label(axis, index), edge_label(axis, index, upper=True)
    if axis.edges[index] < 0 and axis.quantity == "distance":
        low, high = high, low
    return low if low == high else f"{low} to {high}"


def fold_label(axis: Axis, fold: int) -> str:
    """Return what a fold leaves out."""
    low, high = int(axis.edges[fold]), int(axis.edges[fold + 1])
    if axis.quantity != "address":
        return f"{high - low:,} empty"
    if low // DISK_STRIDE != high // DISK_STRIDE:
        return "next disk"
    return f"{format_bytes((high - low) * SECTOR)} empty"


def commonest_distance(axis: Axis, profile: NDArray[np.float64]) -> str:
    """Return the fullest bin of a grid's profile and its share, or "" if `axis` is no distance."""
    counts = profile.sum(axis=0)
    if axis.quantity != "distance" or not counts.any():
        return ""
    index = int(np.argmax(counts))
    return f"commonest: {bin_label(axis, index)} ({format_share(counts[index] / counts.sum())})"
