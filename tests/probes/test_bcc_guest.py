# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The bcc programs on Debian's kernel and its own headers, with a real driver and I/O scheduler."""

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.sources.agent.script import RecordOptions, agent_script
from seekscope.sources.open import open_input
from tests.support.guests import run_job
from tests.support.needs import need_tools

pytestmark = [pytest.mark.guest, pytest.mark.extended]

JOB = """
modprobe ext4
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0,nodiscard /dev/vda
mkdir /mnt/disk
mount -o ro,no_prefetch_block_bitmaps /dev/vda /mnt/disk
for mode in full summary; do
    sh agent.sh -o /tmp/$mode.spool -m $mode /mnt/disk -- sh -c "
        cat /sys/block/vda/stat >$mode.before
        fio --name=load --filename=/dev/vda --readonly --rw=randread --bsrange=4k-64k --size=16m \\
            --io_size=32m --norandommap --direct=1 --ioengine=libaio --iodepth=256 >/dev/null
        cat /sys/block/vda/stat >$mode.after"
    cp /tmp/$mode.spool .
done
"""


def test_counts_equal_the_kernels_with_a_deep_queue_and_repeated_sectors(tmp_path):
    need_tools("fio")
    options = RecordOptions(backend="bcc", probes=("io",))
    (tmp_path / "agent.sh").write_bytes(agent_script(None, options))
    run_job(JOB, tmp_path)
    for mode in ("full", "summary"):
        before, after = (
            [int(word) for word in (tmp_path / f"{mode}.{when}").read_text().split()]
            for when in ("before", "after")
        )
        with open_input(tmp_path / f"{mode}.spool") as capture:
            io = analyse_io(Assessment(capture))
            assert (capture.manifest.mode, capture.manifest.lost_events) == (mode, 0)
        assert (io.reads, io.read_bytes // 512) == (after[0] - before[0], after[2] - before[2])
        assert io.processes[0].name == "fio"
        assert mode == "summary" or io.latency.requests > 0.95 * io.reads
