# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The reader against images that FreeBSD's kernel and makefs wrote."""

import os
import re
import stat

import polars as pl
import pytest

from seekscope.capture.schema import FileFlag
from seekscope.sources.ufs.scan import scan_image
from tests.support.needs import shared
from tests.support.ufs import block_offsets, files_by_path, kernel_block_offsets, makefs, unpack

KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "dir", stat.S_IFLNK: "symlink"}


@pytest.mark.parametrize(("version", "release"), [("ufs2", "15.1"), ("ufs1", "13.2")])
def test_every_file_matches_the_kernel(tmp_path, version, release):
    truth = shared(f"freebsd/captures/{release}/{version}")
    with scan_image(unpack(shared(f"freebsd/images/{version}-{release}.img.xz"), tmp_path)) as scan:
        files = files_by_path(scan)
        spans = pl.concat(
            scan.table(t, ["offset", "length"]) for t in ("free", "regions", "extents")
        )
    filesystem = scan.manifest.filesystem

    listing = [line.split(maxsplit=5) for line in (truth / "listing.txt").read_bytes().splitlines()]
    assert set(files) == {line[5].removeprefix(b"./") for line in listing}
    mapped = kernel_block_offsets((truth / "fiobmap2.txt").read_bytes(), 32768)
    for ino, mode, links, size, sectors, name in listing:
        path = name.removeprefix(b"./")
        file = files[path]
        expected = (int(ino), KINDS[stat.S_IFMT(int(mode, 8))], int(links), int(size))
        assert (file["ino"], file["kind"], file["links"], file["size"]) == expected
        if not file["flags"] & FileFlag.LINK:
            assert sum(extent["length"] for extent in file["extents"]) == int(sectors) * 512
            assert block_offsets(file["extents"], 32768) == mapped.get(path, {})

    totals = dict(re.findall(r"(nbfree|nffree)\t(\d+)", (truth / "dumpfs.txt").read_text())[:2])
    assert filesystem.free == int(totals["nbfree"]) * 32768 + int(totals["nffree"]) * 4096
    # Free space, metadata and files tile the file system.
    spans = spans.sort("offset")
    assert spans["length"].cum_sum().to_list() == [*spans["offset"][1:], filesystem.size]


@pytest.mark.parametrize("order", ["little", "big"])
def test_public_images_reach_the_third_indirect_level(tmp_path, order):
    with scan_image(unpack(shared(f"samples/ufs/ufs-{order}.img.zst"), tmp_path)) as scan:
        files = files_by_path(scan)
    geometry = scan.manifest.filesystem.geometry
    assert (geometry.groups, geometry.inodes_per_group) == (4, 256)
    assert [files[p]["ino"] for p in (b"dir1", b"dir1/dir2", b"dir1/dir2/dir3")] == [768, 256, 512]
    sparse = files[b"sparse3"]
    assert sparse["flags"] == FileFlag.SPARSE
    assert [extent["role"] for extent in sparse["extents"][-4:]] == ["indirect"] * 3 + ["data"]
    assert sparse["extents"][-1]["logical"] == (12 + 4096 + 4096**2) * 32768


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("version", [1, 2])
def test_extents_hold_the_contents_that_makefs_stored(tmp_path, version, order):
    tree = tmp_path / "tree"
    (tree / "sub").mkdir(parents=True)
    sizes = {b"empty": 0, b"tail": 4097, b"\xff\n\t\x1b[red]": 1, b"n" * 255: 49152}
    sizes[b"sub/doubly indirect"] = (12 + 1024 + 3) * 4096
    contents = {name: os.urandom(size) for name, size in sizes.items()}
    for name, data in contents.items():
        (tree / os.fsdecode(name)).write_bytes(data)
    (tree / "sub/link").hardlink_to(tree / "tail")
    (tree / "short").symlink_to("tail")
    (tree / "long").symlink_to("x" * 300)
    os.mkfifo(tree / "fifo")
    options = f"version={version},bsize=4096,fsize=512"
    image = makefs(tree, tmp_path / "image", "-B", order, "-o", options)

    with scan_image(image) as scan:
        files = files_by_path(scan)

    first, second = sorted([files[b"tail"], files[b"sub/link"]], key=lambda file: file["flags"])
    assert (first["flags"], second["flags"], second["extents"]) == (0, FileFlag.LINK, [])
    files[b"tail"] = first
    raw = image.read_bytes()
    for name, data in (contents | {b"long": b"x" * 300}).items():
        pieces = [e for e in files[name]["extents"] if e["role"] == "data"]
        stored = b"".join(raw[e["offset"] : e["offset"] + e["length"]] for e in pieces)
        assert stored[: len(data)] == data
        assert len(stored) - len(data) < 512
    assert (files[b"short"]["flags"], files[b"fifo"]["kind"]) == (FileFlag.INLINE, "other")
    assert scan.manifest.filesystem.features == [f"ufs{version}"]
