# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The segments of mirrors, stripes and arrays with parity, whichever driver makes them."""

from collections.abc import Callable, Sequence

from seekscope.capture.manifest import Segment, Stripe

# It returns a chunk's member, given its row, its place among that row's data, and their number.
_Rotation = Callable[[int, int, int], int]
# By layout: the chunks of parity in each row, and where the others lie.
_PARITY: dict[str, tuple[int, _Rotation]] = {
    "raid4": (1, lambda _row, data, _members: data),
    # md's and LVM's left-symmetric layouts, and btrfs's.
    "raid5": (1, lambda row, data, members: (data - row) % members),
    "raid6": (2, lambda row, data, members: (data + 1 - row) % members),
    "btrfs-raid5": (1, lambda row, data, members: (data + row) % members),
    "btrfs-raid6": (2, lambda row, data, members: (data + row) % members),
}
# By layout: how many copies of each chunk lie side by side.
_COPIES = {"stripe": 1, "raid10": 2, "raid10-3": 3}
_MAX_MEMBERS = 256


def array_segments(
    layout: str, offset: int, length: int, chunk: int, members: Sequence[tuple[str, int]]
) -> list[Segment]:
    """Return the segments of a range that lies on `members`: each a volume, and a start on it.

    `layout` is "mirror", or a key of _COPIES or _PARITY. Raises ValueError if it makes no sense.
    """
    if not 0 < len(members) <= _MAX_MEMBERS:
        raise ValueError(members)
    if layout == "mirror":
        return [
            Segment(offset=offset, length=length, disk=0, disk_offset=start, volume=volume)
            for volume, start in members
        ]
    places, rows = _pattern(layout, len(members))
    if chunk <= 0 or not places:
        raise ValueError(chunk)
    stripe = Stripe(chunk=chunk, stride=len(places) * chunk, disk_stride=rows * chunk)
    return [
        Segment(
            offset=offset + index * chunk,
            length=length - index * chunk,
            disk=0,
            disk_offset=members[member][1] + row * chunk,
            stripe=stripe,
            volume=members[member][0],
        )
        for index, copies in enumerate(places)
        for member, row in copies
        if index * chunk < length
    ]


def _pattern(layout: str, members: int) -> tuple[list[list[tuple[int, int]]], int]:
    """Return the member and row of each copy of each chunk until they repeat, and the rows used."""
    if layout in _PARITY:
        parity, rotate = _PARITY[layout]
        data = range(members - parity)
        return [
            [(rotate(row, each, members), row)] for row in range(members) for each in data
        ], members
    if layout not in _COPIES:
        raise ValueError(layout)
    copies = _COPIES[layout]
    rows = 1 if members % copies == 0 else copies
    slots = [(slot % members, slot // members) for slot in range(rows * members)]
    return [slots[first : first + copies] for first in range(0, len(slots), copies)], rows
