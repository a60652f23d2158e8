# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A damaged image, or something else, gets one clear error."""

import contextlib
import lzma
import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekscope.base.errors import SeekscopeError
from seekscope.sources.ufs.scan import scan_image
from tests.support.ufs import files_by_path, makefs

SUPERBLOCK = 8192
CLEAN_FLAG = SUPERBLOCK + 209


class SampleImage:
    """A small UFS2, and the places in it that tests overwrite."""

    def __init__(self, directory):
        (directory / "tree/sub").mkdir(parents=True)
        (directory / "tree/sub/big").write_bytes(b"x" * 3_000_000)
        options = "version=2,bsize=4096,fsize=512"
        self.path = makefs(directory / "tree", directory / "image", "-o", options)
        with scan_image(self.path) as scan:
            files = files_by_path(scan)
            self.group = scan.table("regions").filter(label="bitmap")["offset"][0]
        self.root, self.sub, self.big = (
            files[p]["inode_offset"] for p in (b".", b"sub", b"sub/big")
        )
        self.entries = files[b"sub"]["extents"][0]["offset"]
        self.indirect = [e["offset"] for e in files[b"sub/big"]["extents"] if e["role"] != "data"]

    @contextlib.contextmanager
    def overwritten(self, offset, data):
        with self.path.open("r+b") as file:
            original = os.pread(file.fileno(), len(data), offset)
            os.pwrite(file.fileno(), data, offset)
            try:
                yield self.path
            finally:
                os.pwrite(file.fileno(), original, offset)


@pytest.fixture(scope="module")
def ufs(tmp_path_factory):
    return SampleImage(tmp_path_factory.mktemp("ufs"))


FAULTS = {
    "block size is 0": lambda ufs: (SUPERBLOCK + 48, "i", 0),
    "fragment size": lambda ufs: (SUPERBLOCK + 52, "i", 3),
    "do not add up": lambda ufs: (SUPERBLOCK + 44, "i", 2**31 - 1),
    "do not fit in their tables": lambda ufs: (SUPERBLOCK + 184, "i", 2**30),
    "no valid header": lambda ufs: (ufs.group + 4, "i", 0),
    "map of cylinder group 0": lambda ufs: (ufs.group + 20, "I", 2**32 - 1),
    "root is not a directory": lambda ufs: (ufs.root, "H", 0o100644),
    "lacks some of its blocks": lambda ufs: (ufs.sub + 16, "Q", 2**36),
    "larger than a file can be": lambda ufs: (ufs.big + 16, "Q", 2**64 - 1),
    "outside the file system": lambda ufs: (ufs.big + 112, "Q", 2**63),
    "already in use": lambda ufs: (ufs.indirect[1], "Q", ufs.indirect[1] // 512),
    "malformed entry": lambda ufs: (ufs.entries + 4, "H", 0),
    "directory with two names": lambda ufs: (ufs.entries + 24, "I", 2),
    "past the last": lambda ufs: (ufs.entries + 24, "I", 2**32 - 1),
    "has a name but is free": lambda ufs: (ufs.big, "H", 0),
}


@pytest.mark.parametrize("message", FAULTS)
def test_damage_is_named(ufs, message):
    offset, code, value = FAULTS[message](ufs)
    with (
        ufs.overwritten(offset, struct.pack("<" + code, value)) as image,
        pytest.raises(SeekscopeError, match=f"is damaged: .*{message}"),
    ):
        scan_image(image)


def test_a_mounted_file_system_may_have_half_removed_files(ufs):
    with (
        ufs.overwritten(CLEAN_FLAG, b"\0"),
        ufs.overwritten(ufs.big, b"\0\0"),
        scan_image(ufs.path) as scan,
    ):
        assert list(files_by_path(scan)) == [b".", b"sub"]
    assert scan.manifest.skipped == {"entries that were being changed": 1}
    assert "not cleanly unmounted" in scan.manifest.warnings[0]


@given(st.data())
def test_random_damage_gives_an_error_or_blocks_inside_the_image(ufs, data):
    starts = [
        SUPERBLOCK,
        SUPERBLOCK + 1000,
        ufs.group,
        ufs.root,
        ufs.big,
        ufs.entries,
        *ufs.indirect,
    ]
    offset = data.draw(st.sampled_from(starts)) + data.draw(st.integers(0, 63)) * 4
    with (
        ufs.overwritten(offset, data.draw(st.binary(min_size=1, max_size=8))) as image,
        contextlib.suppress(SeekscopeError),
        scan_image(image) as scan,
    ):
        extents = scan.table("extents")
        assert (extents["offset"] + extents["length"]).max() <= image.stat().st_size


def test_other_things_are_refused(ufs, tmp_path, cli):
    raw = ufs.path.read_bytes()
    (tmp_path / "input").write_bytes(raw[:100_000])
    cli("score", tmp_path / "input").assert_refused("only 100,000 of its")
    (tmp_path / "input").write_bytes(lzma.compress(raw[:100_000], preset=0))
    assert "xz -dk" in cli("score", tmp_path / "input", "--json").json["warnings"][0]
    for content, message in [(b"", "holds no UFS"), (lzma.compress(b"", preset=0), "xz -dk")]:
        (tmp_path / "input").write_bytes(content)
        with pytest.raises(SeekscopeError) as refusal:
            scan_image(tmp_path / "input")
        assert message in str(refusal.value)
    os.mkfifo(tmp_path / "fifo")
    with pytest.raises(SeekscopeError, match="neither an image file nor a disk"):
        scan_image(tmp_path / "fifo")
