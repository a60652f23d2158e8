# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The tables of a capture.

Times are nanoseconds on the tracer's clock. `sector` counts 512 bytes from the start of a whole
disk; `offset` counts bytes from the start of the file system. Null means unknown. Columns may be
added in later releases: readers fill a missing one with nulls.
"""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import polars as pl

Table = Literal[
    "io", "stalls", "slowest", "allocs", "names", "rpcs", "blocks", "counters", "losses", "marks",
    "files", "extents", "nodes", "free", "metaslabs", "regions",
]  # fmt: skip


# The table that holds the events of each probe.
PROBE_TABLES: dict[str, Table] = {
    "io": "io",
    "alloc": "allocs",
    "names": "names",
    "nfs": "rpcs",
    "arc": "blocks",
}


class IoFlag(enum.IntFlag):
    """Bits of `io.flags`."""

    METADATA = 1
    SYNC = 2
    READAHEAD = 4
    FAILED = 8
    FUA = 16  # It must reach the medium, past the disk's cache.
    UNFINISHED = 32  # It had not completed when the recording ended.


class FileFlag(enum.IntFlag):
    """Bits of `files.flags`."""

    LINK = 1  # A further name of an inode that an earlier row has. It has no extents of its own.
    INLINE = 2  # The contents lie in the inode.
    DELAYED = 4  # Some contents have no place on the disk yet.
    PREALLOCATED = 8
    SPARSE = 16
    UNMAPPED = 32  # It has blocks, but their place could not be read.
    TOP_DIRECTORY = 64  # chattr +T
    SYNC = 128  # chattr +S or +D


class ExtentFlag(enum.IntFlag):
    """Bits of `extents.flags`."""

    UNWRITTEN = 1
    SHARED = 2
    ENCODED = 4  # Compressed or encrypted: `length` need not be its length on the disk.
    ESTIMATED = 8  # The file system does not tell; the place is a guess.
    OLDER = 16  # It was written before the extent that precedes it. Only ZFS tells.


_KIND = pl.Enum(["file", "dir", "symlink", "other"])
_ROLE = pl.Enum(["data", "dir", "indirect"])
# "attr" is a block of extended attributes, which only a scan finds.
EXTENT_ROLE = pl.Enum([*_ROLE.categories, "attr"])
_PROCESS: dict[str, pl.DataType] = {"pid": pl.UInt32(), "comm": pl.Binary()}


def _columns(types: Mapping[str, pl.DataType | type[pl.DataType]]) -> pl.Schema:
    return pl.Schema(types)


_REQUEST = _columns({
    "time": pl.Int64,
    "disk": pl.UInt16,  # Index into Manifest.disks.
    "sector": pl.Int64,
    "sectors": pl.UInt32,
    "op": pl.Enum(["read", "write", "flush", "discard", "zero", "other"]),
    "flags": pl.UInt8,
    "latency": pl.Int64,  # Issue to completion.
    "after_loss": pl.Boolean,  # Events were lost just before: no head's position is known.
    "ino": pl.UInt64,  # The owner, where the tracer knows it.
    **_PROCESS,
    "cgroup": pl.Binary,  # Its path in version 2's tree, or else its ID. On FreeBSD, the jail.
    "path": pl.Binary,  # Of its file, where the tracer knows it.
    "writer_pid": pl.UInt32,  # The process that dirtied the pages, where the tracer knows it.
    "writer": pl.Binary,
})  # fmt: skip

SCHEMAS: dict[Table, pl.Schema] = {
    # One row per disk request, in issue order.
    "io": _REQUEST,
    # In summary mode: each request that was the slowest so far in its second.
    "slowest": _REQUEST,
    # Completions that came after their requests were stored. `Capture` joins them to "io".
    "stalls": _columns({"time": pl.Int64, "latency": pl.Int64, "flags": pl.UInt8}),
    # "blocks" is newly allocated space; "move" says that a range of a file now lies elsewhere.
    "allocs": _columns({
        "time": pl.Int64,
        "event": pl.Enum(["inode", "blocks", "move", "free_blocks", "free_inode"]),
        "ino": pl.UInt64,
        "parent": pl.UInt64,
        "kind": _KIND,  # Of a new or freed inode.
        "name": pl.Binary,
        "role": _ROLE,  # Of blocks.
        "logical": pl.Int64,  # Bytes from the start of the file.
        "offset": pl.Int64,
        "length": pl.Int64,
        "goal": pl.Int64,  # The offset that the allocator asked for.
        **_PROCESS,
    }),
    # One row per name-cache miss. Hits are too many for events, and are in "counters".
    "names": _columns({
        "time": pl.Int64,
        "parent": pl.UInt64,
        "parent_name": pl.Binary,
        "name": pl.Binary,
        "ino": pl.UInt64,  # 0 if the name does not exist.
        "latency": pl.Int64,
        **_PROCESS,
    }),
    # One row per NFS call.
    "rpcs": _columns({
        "time": pl.Int64,
        "op": pl.String,  # Upper case: LOOKUP, GETATTR.
        "version": pl.UInt8,
        "latency": pl.Int64,  # As the caller saw it.
        "rtt": pl.Int64,
        **_PROCESS,
    }),
    # One row per copy of a block that a ZFS pool read because its cache lacked it, or wrote.
    "blocks": _columns({
        "time": pl.Int64,
        "op": pl.Enum(["read", "write"]),
        "dataset": pl.UInt64,  # Its objsetid. The pool's own blocks have 0.
        "ino": pl.UInt64,  # Of a file or directory.
        "role": pl.Enum([*_ROLE.categories, "inodes", "log", "other"]),
        "copy": pl.UInt8,  # From 0.
        "offset": pl.Int64,
        "length": pl.Int64,
        **_PROCESS,
    }),
    # What the kernel counted during the interval that ends at `time`.
    "counters": _columns({
        "time": pl.Int64,
        "name": pl.String,
        "disk": pl.UInt16,
        "key": pl.Int64,  # A histogram's bin, or an inode number.
        "label": pl.Binary,  # A process or file name.
        "value": pl.Int64,
    }),
    # Events that were lost between `time` and `end`.
    "losses": _columns({"time": pl.Int64, "end": pl.Int64, "probe": pl.String, "count": pl.Int64}),
    # The start of each phase of a workload.
    "marks": _columns({"time": pl.Int64, "label": pl.String}),
    # A tree, depth first in readdir order. A file's id is its row number, and the root's is 0.
    "files": _columns({
        "parent": pl.UInt32,  # An id; null for the root.
        "name": pl.Binary,
        "kind": _KIND,
        "depth": pl.UInt16,
        "ino": pl.UInt64,
        "links": pl.UInt32,
        "size": pl.Int64,
        "inode_offset": pl.Int64,
        "group": pl.UInt32,  # The inode's.
        "flags": pl.UInt16,
        "subvolume": pl.UInt64,  # On btrfs, where each has inode numbers of its own.
    }),
    # Sorted by file, then in the order of a sequential read.
    "extents": _columns({
        "file": pl.UInt32,
        "role": EXTENT_ROLE,
        "logical": pl.Int64,
        "offset": pl.Int64,
        "length": pl.Int64,
        "flags": pl.UInt8,
    }),
    # Blocks of metadata that files share, and that are read for the first to need them. Sorted by
    # file. A stat needs those of "inodes", a read those of "checksums", and a scan "references".
    "nodes": _columns({
        "file": pl.UInt32,
        "role": pl.Enum(["inodes", "checksums", "references"]),
        "offset": pl.Int64,
        "length": pl.Int64,
    }),
    # Free space, by offset.
    "free": _columns({"offset": pl.Int64, "length": pl.Int64}),
    # ZFS's free space in place of that: a row for each metaslab and each power of two.
    "metaslabs": _columns({
        "offset": pl.Int64,
        "length": pl.Int64,
        "from_bytes": pl.Int64,
        "extents": pl.Int64,  # Those that are free, and this long but not twice as long.
        "bytes": pl.Int64,  # Theirs. It is estimated from the metaslab's total.
    }),
    # Metadata that belongs to no file, by offset: "inodes", "bitmap", "journal", "superblock"...
    "regions": _columns({"offset": pl.Int64, "length": pl.Int64, "label": pl.String}),
}  # fmt: skip


def empty(table: Table) -> pl.DataFrame:
    """Return `table` with no rows."""
    return pl.DataFrame(schema=SCHEMAS[table])


def conform(table: Table, rows: pl.DataFrame, columns: Sequence[str] | None = None) -> pl.DataFrame:
    """Give `rows` the columns of `table` (all, or those named) with their types and order."""
    schema = SCHEMAS[table]
    # Through series, as an expression costs Polars up to a millisecond even if it changes nothing.
    present = rows.to_dict()
    return pl.DataFrame([
        present[name].cast(schema[name])
        if name in present
        else pl.Series(name, dtype=schema[name]).clear(rows.height)
        for name in dict.fromkeys(columns or schema)
    ])  # fmt: skip


def frame(table: Table, columns: Mapping[str, Any]) -> pl.DataFrame:
    """Build rows of `table` from lists or arrays. Columns left out are null."""
    schema = SCHEMAS[table]
    return conform(table, pl.DataFrame(dict(columns), {name: schema[name] for name in columns}))


def with_completions(io: pl.DataFrame, done: pl.DataFrame) -> pl.DataFrame:
    """Give each request with no latency the latency and flags of the row of `done` with its time.

    `done` has the columns of "stalls", is sorted by time, and is not empty.
    """
    done = done[done["time"].search_sorted(io["time"]).clip(upper_bound=done.height - 1)]
    found = (pl.lit(done["time"]) == pl.col("time")) & pl.col("latency").is_null()
    return io.with_columns(
        latency=pl.when(found).then(done["latency"]).otherwise("latency"),
        flags=pl.when(found).then(pl.col("flags") | pl.lit(done["flags"])).otherwise("flags"),
    )


def has_flag(flags: enum.IntFlag) -> pl.Expr:
    """Return whether the column "flags" has any of `flags`. Null has none."""
    return pl.col("flags").fill_null(0) & int(flags) != 0


# A program waits for these. Others, such as discards, can take seconds on a healthy disk.
AWAITED_OPS = ("read", "write", "flush")
# ext4's journal does not flag its writes.
IS_METADATA = has_flag(IoFlag.METADATA) | pl.col("comm").bin.starts_with(b"jbd2/").fill_null(False)
# Who caused a write of data: the process that dirtied its pages, or else the one that queued it,
# unless that is a thread with which the kernel writes for others.
_WRITES_FOR_OTHERS = pl.any_horizontal(
    *(pl.col("comm").bin.starts_with(name) for name in (b"kworker/", b"jbd2/", b"xfsaild/", b"z_")),
    pl.col("comm").is_in(
        [b"syncer", b"bufdaemon", b"geom", b"btrfs-transacti", b"txg_sync", b"zfskern"]
    ),
)
WRITER = pl.when(pl.col("op") == "write").then(
    pl.coalesce("writer", pl.when(~_WRITES_FOR_OTHERS & ~IS_METADATA).then("comm"))
)


def is_phase_mark(label: str) -> bool:
    """Return whether a mark starts a phase. One in parentheses, like "(mount)", only ends one."""
    return not label.startswith("(")
