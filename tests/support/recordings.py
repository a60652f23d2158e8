# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The recordings of real FreeBSD kernels in fixtures/policies, as captures."""

import lzma
import stat

import numpy as np
import polars as pl

from seekscope.capture.manifest import Disk, FileSystemInfo, Geometry, Manifest, Segment
from seekscope.capture.reader import Capture
from tests.support.needs import FIXTURES

SIZE, BLOCK, FRAGMENT = 16 << 30, 32768, 4096


def _lines(name):
    with lzma.open(FIXTURES / "policies" / f"{name}.txt.xz", "rt") as file:
        return [line.split() for line in file]


def _manifest():
    geometry = Geometry(
        groups=27,
        group_bytes=160056 * FRAGMENT,
        inodes_per_group=80128,
        inode_bytes=256,
        inode_chunk_bytes=BLOCK,
    )
    return Manifest(
        source="record",
        disks=[Disk(name="vtbd3", size=SIZE, medium="virtual")],
        filesystem=FileSystemInfo(
            type="ufs",
            size=SIZE,
            block_bytes=BLOCK,
            fragment_bytes=FRAGMENT,
            geometry=geometry,
            segments=[Segment(offset=0, length=SIZE, disk=0, disk_offset=0)],
        ),
    )


def _blocks(event, ino, lbn, address, length):
    place = {"logical": lbn * BLOCK, "offset": address * FRAGMENT, "length": length}
    return {"event": event, "ino": ino, "role": "data", **place}


def untar(release):
    rows = []
    for tag, *fields in _lines(f"untar-{release}"):
        numbers = [int(field) for field in fields]
        if tag == "IALLOC":
            kinds = {stat.S_IFDIR: "dir", stat.S_IFREG: "file", stat.S_IFLNK: "symlink"}
            kind = kinds[stat.S_IFMT(int(fields[2], 8))]
            rows.append({"event": "inode", "parent": numbers[0], "ino": numbers[1], "kind": kind})
        elif tag == "BALLOC":
            row = _blocks("blocks", *numbers[:2], *numbers[3:5])
            # An indirect block comes just before the block that needs it, with the same LBN.
            if all(rows[-1].get(key) == row[key] for key in ("ino", "logical")):
                rows[-1]["role"] = "indirect"
            rows.append(row)
        elif tag == "FRAGGROW":
            rows.append(_blocks("blocks", *numbers[:2], numbers[4], numbers[6]))
        elif not numbers[5]:
            rows.append(_blocks("move", *numbers[:2], numbers[4], numbers[2] * BLOCK))
    events = pl.DataFrame(rows, infer_schema_length=None).with_columns(time=0)
    return Capture.from_tables(_manifest(), {"allocs": events})


def locality(release):
    """Directory locality by the kernel's own group numbers."""
    made = [line for line in _lines(f"untar-{release}") if line[0] == "IALLOC"]
    return np.mean([line[4] == line[5] for line in made if stat.S_ISDIR(int(line[3], 8))])


def cold_read(release):
    offsets, lengths = np.array(_lines(f"read-{release}"), np.int64).T
    io = pl.DataFrame({"sector": offsets // 512, "sectors": lengths // 512, "op": "read"})
    return Capture.from_tables(_manifest(), {"io": io.with_columns(disk=0, time=0)})
