# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FreeBSD's two historic regressions, brought back by the patches in contrib/patches.

SEEKSCOPE_TEST_FREEBSD_IMAGE names a disk image with DTrace and e2fsprogs.
SEEKSCOPE_TEST_FREEBSD_PATCHED names a directory with `kernel` and `ext2fs.ko`, built from the same
source with those patches.
"""

import os
from pathlib import Path

import pytest

from tests.support.benches import side_file
from tests.support.needs import REPOSITORY

IMAGE, PATCHED = (os.environ.get(f"SEEKSCOPE_TEST_FREEBSD_{name}") for name in ("IMAGE", "PATCHED"))
pytestmark = [
    pytest.mark.extended,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(not (IMAGE and PATCHED), reason="needs an image and a kernel of FreeBSD"),
]


def review(cli, tmp_path, patch, fs, **code):
    base = side_file(tmp_path / "base.toml", fs, image=IMAGE, size="1G")
    candidate = side_file(tmp_path / "candidate.toml", fs, image=IMAGE, size="1G", **code)
    patch = REPOSITORY / f"contrib/patches/freebsd-{patch}.patch"
    arguments = ["--base", base, "--candidate", candidate, "--patch", patch, "--scale", 0.02]
    outcome = cli("review", *arguments, "--json", "--text", tmp_path / "reply.txt")
    print((tmp_path / "reply.txt").read_text() if outcome.out else outcome.err)
    assert (outcome.status, outcome.json["faults"]) == (1, {"base": [], "candidate": []})
    return outcome.json, [finding["id"] for finding in outcome.json["findings"]]


def test_one_block_in_eight(cli, tmp_path):
    module = Path(PATCHED, "ext2fs.ko")
    document, findings = review(
        cli, tmp_path, "ext2fs-one-block-in-eight", "ext2fs", modules=[module]
    )
    assert "srctree.read.modelled_seconds" in document["regressed"]
    assert "for data" in document["cause"]
    assert "extents in place of" in document["cause"]
    assert "file-holes" in findings


def test_uncached_dotdot(cli, tmp_path):
    kernel = Path(PATCHED, "kernel")
    document, findings = review(cli, tmp_path, "uncached-dotdot", "ufs", kernel=kernel)
    assert "dotdot.build.name_misses" in document["regressed"]
    assert document["totals"][0]["main_cause"] == '".."'
    assert "dotdot-misses" in findings
