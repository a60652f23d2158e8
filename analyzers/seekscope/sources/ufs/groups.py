# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Cylinder groups: their free space, and the metadata that belongs to no file."""

import math
import struct

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.capture.schema import frame
from seekscope.sources.ufs.image import DamageError, Image
from seekscope.sources.ufs.superblock import Superblock

_GROUP_MAGIC = 0x090255
# cg_magic, cg_cgx, cg_ndblk and cg_freeoff of `struct cg`.
_GROUP_HEADER = "4xI4xI4xI72xI"


def free_space(image: Image, fs: Superblock, group: int) -> pl.DataFrame:
    """Return the rows of the table "free" for one group."""
    raw = image.read((fs.group_start(group) + fs.cblkno) * fs.fsize, fs.bsize)
    magic, number, fragments, start = struct.unpack_from(fs.order + _GROUP_HEADER, raw)
    if (magic, number) != (_GROUP_MAGIC, group):
        raise DamageError(f"cylinder group {group} has no valid header")
    if fragments > min(fs.fpg, fs.size - group * fs.fpg, (len(raw) - start) * 8):
        raise DamageError(f"the free-space map of cylinder group {group} does not fit")
    bits = np.unpackbits(np.frombuffer(raw, np.uint8)[start:], count=fragments, bitorder="little")
    edges = _run_edges(bits) * fs.fsize
    offsets = edges[::2] + group * fs.fpg * fs.fsize
    return frame("free", {"offset": offsets, "length": edges[1::2] - edges[::2]})


def _run_edges(bits: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return the start and end of each run of ones: start, end, start, end and so on."""
    padded = np.pad(bits, 1)
    return np.flatnonzero(padded[1:] != padded[:-1]).astype(np.int64)


def regions(fs: Superblock) -> pl.DataFrame:
    """Return the table "regions"."""
    parts = [
        ("superblock", fs.sblkno, fs.cblkno),
        ("bitmap", fs.cblkno, fs.iblkno),
        ("inodes", fs.iblkno, fs.dblkno),
    ]
    rows = [
        (0, fs.sblkno, "superblock"),  # With the boot blocks before it.
        (fs.csaddr, math.ceil(fs.cssize / fs.fsize), "superblock"),  # The groups' summaries.
    ]
    for group in range(fs.ncg):
        rows += [(fs.group_start(group) + start, end - start, name) for name, start, end in parts]
    table = pl.DataFrame(sorted(rows), ["offset", "length", "label"], orient="row")
    return table.filter(pl.col("length") > 0).with_columns(pl.col("offset", "length") * fs.fsize)
