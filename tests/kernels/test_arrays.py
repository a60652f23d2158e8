# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ext4 on md and LVM arrays in a guest, against the members' images and traced reads."""

import random
import sys

import numpy as np
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.blame import analyse_blame
from seekscope.analyses.io import analyse_io
from seekscope.analyses.walk import walk_seconds
from seekscope.lab.trees import source_tree, write_tar
from seekscope.sources.open import open_input
from tests.support.guests import made_once, run_job
from tests.support.needs import REPOSITORY, need_tools

pytestmark = [pytest.mark.guest, pytest.mark.extended, pytest.mark.timeout(3600)]

CONTENTS = random.Random(1).randbytes(3 << 20)
# By name: its members, the copies of each block, and the options of mdadm or lvcreate.
ARRAYS = {
    "md-raid0": (3, 1, "-l 0 -c 64"),
    "md-raid1": (2, 2, "-l 1 --assume-clean"),
    "md-raid5": (4, 1, "-l 5 -c 64 --assume-clean"),
    "md-raid6": (5, 1, "-l 6 -c 32 --assume-clean"),
    "md-raid10": (3, 2, "-l 10 -c 64 --assume-clean"),
    "lvm-striped": (2, 1, "--type striped -i 2 -I 128"),
    "lvm-raid1": (2, 2, "--type raid1 -m 1 --nosync"),
    "lvm-raid5": (3, 1, "--type raid5 -i 2 --nosync"),
}
TRACED = ["md-raid1", "md-raid5", "lvm-striped"]


def boot(directory):
    (directory / "contents").write_bytes(CONTENTS)
    write_tar(source_tree(0.1), directory / "tree.tar")
    job = [
        f"python={sys.executable} traced='{' '.join(TRACED)}'",
        f"export PYTHONPATH={REPOSITORY}/analyzers",
        (REPOSITORY / "tests/kernels/arrays.sh").read_text(),
        *(f"make_array {name} {count} {options}" for name, (count, _, options) in ARRAYS.items()),
        "scan_and_trace",
    ]
    run_job("\n".join(job), directory, timeout=3000, hardware=["-cpu", "max"])  # For Polars.


@pytest.fixture
def played(tmp_path_factory):
    need_tools("mdadm", "lvm")
    return made_once(tmp_path_factory, "arrays", boot)


@pytest.mark.parametrize("name", ARRAYS)
def test_each_copy_of_a_file_lies_where_the_map_says(played, name):
    with open_input(played / f"{name}.scan") as capture:
        scan = Assessment(capture)
        file = scan.tree.files["name"].to_list().index(b"contents")
        extents = capture.table("extents").filter(file=file)["offset", "length"].rows()
    blocks = np.concatenate([np.arange(at, at + length, 4096) for at, length in extents])
    pieces = scan.filesystem.addresses.copies(blocks, np.full_like(blocks, 4096))
    images = [np.memmap(played / f"{disk.name}.img", mode="r") for disk in scan.manifest.disks]
    for extent, disk, address, length in zip(*pieces, strict=True):
        assert bytes(images[disk][address : address + length]) == CONTENTS[extent << 12 :][:4096]
    members, copies, _ = ARRAYS[name]
    assert (len(images), len(pieces.extent) << 12) == (members, copies * len(CONTENTS))


@pytest.mark.parametrize("name", TRACED)
def test_a_cold_read_is_predicted_and_its_requests_have_owners(played, name):
    with open_input(played / f"{name}.seek") as capture:
        # Soon after a mount, ext4 and md also write and flush their superblocks.
        tables = {name: capture.table(name) for name in capture.tables}
        tables["io"] = tables["io"].filter(op="read")
        trace = Assessment.on_disk(capture.from_tables(capture.manifest, tables), "hdd", None)
        predicted, traced = walk_seconds(trace), trace.of(analyse_io).modelled_seconds
        print(name, predicted, traced)
        assert trace.of(analyse_blame).unknown_share <= 0.05
        assert predicted == pytest.approx(traced, rel=0.2)
