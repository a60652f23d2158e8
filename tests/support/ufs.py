# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""UFS images for tests, and the kernel's own account of where their blocks lie."""

import lzma
import subprocess

import zstandard

from seekscope.capture.tree import Tree
from tests.support.needs import need_tools

MIB = 1 << 20


def unpack(packed, directory):
    """Unpack an xz or zstd image into a sparse file."""
    image = directory / packed.stem
    opener = lzma.open if packed.suffix == ".xz" else zstandard.open
    with opener(packed, "rb") as source, image.open("wb") as target:
        while chunk := source.read(MIB // 16):
            if chunk == bytes(len(chunk)):
                target.seek(len(chunk), 1)
            else:
                target.write(chunk)
        target.truncate()
    return image


def makefs(tree, image, *options):
    need_tools("makefs")
    argv = ["makefs", "-t", "ffs", "-s", "8m", *options, image, tree]
    subprocess.run(argv, check=True, capture_output=True)
    return image


def files_by_path(capture):
    """The rows of "files", each with its `extents`, by path below the root."""
    files = capture.table("files")
    paths = Tree(files)
    rows = [row | {"extents": []} for row in files.iter_rows(named=True)]
    for extent in capture.table("extents").iter_rows(named=True):
        rows[extent["file"]]["extents"].append(extent)
    return {paths.path(file): row for file, row in enumerate(rows)}


def block_offsets(extents, block):
    """Where each logical block starts. Later extents replace earlier ones."""
    return {
        (extent["logical"] + within) // block: extent["offset"] + within
        for extent in extents
        if extent["role"] != "indirect"
        for within in range(-extent["logical"] % block, extent["length"], block)
    }


def kernel_block_offsets(text, block):
    """The same by path, from lines of a path, a tab and FIOBMAP2's runs as lbn:sector+following."""
    found = {}
    for line in text.splitlines():
        path, words = line.split(b"\t")
        runs = [word.replace(b"+", b":").split(b":") for word in words.split() if b"+" in word]
        found[path.removeprefix(b"./")] = {
            int(lbn) + step: int(sector) * 512 + step * block
            for lbn, sector, following in runs
            for step in range(int(following) + 1)
            if int(sector) >= 0
        }
    return found
