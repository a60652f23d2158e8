# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning a finished replay into an ordinary capture, which every analysis and picture takes."""

import itertools

import numpy as np
import polars as pl

from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Disk, FileSystemInfo, Geometry, Manifest, Segment
from seekscope.capture.reader import Capture
from seekscope.capture.schema import frame
from seekscope.policies.policy import Inode
from seekscope.policies.shape import Shape
from seekscope.policies.volume import Volume
from seekscope.replay.engine import INDIRECT, Replay


def capture_of(replay: Replay, name: str) -> Capture:
    """Return the current layout of `replay`, as a capture called `name`."""
    inodes = [inode for inode in replay.inodes if inode]
    files = _files(replay, inodes)
    block = replay.volume.shape.block_bytes
    free = np.fromiter(itertools.chain.from_iterable(replay.volume.free_runs()), np.int64) * block
    manifest = manifest_of_shape(replay.volume.shape, replay.volume.total_free_blocks * block)
    manifest.backend = name
    manifest.settings = {key: str(getattr(replay.policy, key)) for key in replay.policy.tunables}
    manifest.path = "/" + "/".join(["tree"] * replay.workload.depth)
    return Capture.from_tables(
        manifest,
        {
            "files": files,
            "extents": _extents(inodes, files, replay.volume.shape.fragment_bytes),
            "free": frame("free", {"offset": free[0::2], "length": free[1::2]}),
            "regions": _regions(replay.volume),
        },
        name,
    )


def _files(replay: Replay, inodes: list[Inode]) -> pl.DataFrame:
    present = np.array([inode is not None for inode in replay.inodes])
    tree = replay.workload.tree.filter(present)
    inos = np.array([inode.ino for inode in inodes])
    parents = (np.cumsum(present) - 1)[tree["parent"].fill_null(0).to_numpy()]
    return tree.select(
        "name",
        "kind",
        "depth",
        "flags",
        parent=pl.Series(parents).scatter(0, None),
        ino=inos,
        links=np.array([2 + inode.subdirs if inode.is_dir else 1 for inode in inodes]),
        size=np.array([inode.size for inode in inodes]),
        inode_offset=_inode_offsets(replay, inos),
        group=inos // replay.volume.shape.inodes_per_group,
    )


def _inode_offsets(replay: Replay, inos: Integers) -> Integers:
    volume, shape = replay.volume, replay.volume.shape
    if shape.inode_tables:
        groups, indexes = np.divmod(inos, volume.inodes_per_group)
        tables = groups * volume.blocks_per_group * shape.block_bytes + shape.table_offset
        return np.asarray(tables + indexes * shape.inode_bytes)
    chunks, within = np.divmod(inos * shape.inode_bytes, shape.inode_chunk_bytes)
    return np.asarray([replay.chunks[chunk] for chunk in chunks.tolist()] + within)


def _extents(inodes: list[Inode], files: pl.DataFrame, fragment_bytes: int) -> pl.DataFrame:
    triples = np.fromiter(itertools.chain.from_iterable(i.extents for i in inodes), np.int64)
    owners = np.repeat(np.arange(len(inodes)), [len(inode.extents) // 3 for inode in inodes])
    indirect = pl.col("position") == INDIRECT
    contents = pl.when(pl.col("kind") == "dir").then(pl.lit("dir")).otherwise(pl.lit("data"))
    return pl.DataFrame(
        {
            "file": owners,
            "kind": files["kind"].gather(owners),
            "position": triples[0::3],
            "offset": triples[1::3] * fragment_bytes,
            "length": triples[2::3] * fragment_bytes,
        }
    ).with_columns(
        role=pl.when(indirect).then(pl.lit("indirect")).otherwise(contents),
        logical=pl.when(~indirect).then(pl.col("position") * fragment_bytes).backward_fill(),
        flags=0,
    )


def _regions(volume: Volume) -> pl.DataFrame:
    shape = volume.shape
    starts = np.arange(volume.groups) * volume.blocks_per_group * shape.block_bytes
    header = shape.table_offset
    regions = [("superblock", 0, header // 2), ("bitmap", header // 2, header // 2)]
    if shape.inode_tables:
        regions.append(("inodes", header, shape.metadata_blocks * shape.block_bytes - header))
    rows = pl.concat(
        pl.DataFrame({"offset": starts + offset, "length": length, "label": label}).cast(
            {"length": pl.Int64}
        )
        for label, offset, length in regions
    )
    return rows.filter(pl.col("offset") + pl.col("length") <= shape.size).sort("offset")


def manifest_of_shape(shape: Shape, free: int | None = None) -> Manifest:
    """Return the manifest of a replay on `shape`, with `free` bytes left."""
    return Manifest(
        source="replay",
        probes=["layout"],
        disks=[
            Disk(
                name="model",
                size=max(shape.disk_bytes, shape.disk_offset + shape.size),
                medium="virtual",
            )
        ],
        filesystem=FileSystemInfo(
            type=shape.type,
            mount_point="/",
            size=shape.size,
            free=free,
            block_bytes=shape.block_bytes,
            fragment_bytes=shape.fragment_bytes,
            geometry=Geometry(
                groups=shape.groups,
                group_bytes=shape.group_bytes,
                inodes_per_group=shape.inodes_per_group,
                inode_bytes=shape.inode_bytes,
                inode_chunk_bytes=shape.inode_chunk_bytes,
            ),
            segments=[Segment(offset=0, length=shape.size, disk=0, disk_offset=shape.disk_offset)],
        ),
    )
