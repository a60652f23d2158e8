# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""blktrace and seekscope, recording one workload at the same time in a guest."""

import pytest

from seekscope import open_input
from seekscope.sources.agent.script import agent_script
from tests.support.guests import run_job
from tests.support.needs import need_tools

pytestmark = [pytest.mark.guest, pytest.mark.extended]

# blktrace maps its files, which the shared folder cannot do, so it writes to /run.
JOB = """
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/vda 64M
mkdir /m && mount -o noatime,no_prefetch_block_bitmaps /dev/vda /m
for n in $(seq 211); do printf %8192s '' >/m/$n; done
umount /m && mount -o noatime,no_prefetch_block_bitmaps /dev/vda /m
mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
cat >work.sh <<'END'
blktrace -d /dev/vda -D /run/traces &
until [ "$(cat /sys/block/vda/trace/enable)" = 1 ] && [ -e /run/traces/vda.blktrace.0 ]
do sleep 1; done
sleep 2
cat /m/[0-9]* >/m/all
sync
sleep 2
kill $! && wait
END
sh record.sh -p io -b bpftrace -m full -o own.spool /m -- sh work.sh
cp -r /run/traces .
"""


def test_both_see_the_same_requests_and_seeks(cli, tmp_path):
    need_tools("blktrace", "bpftrace")
    (tmp_path / "record.sh").write_bytes(agent_script())
    run_job(JOB, tmp_path)
    inputs = tmp_path / "own.spool", tmp_path / "traces"
    ours, theirs = (cli("report", path, "--json").json["io"] for path in inputs)
    assert ours["reads"] >= 211
    assert ours["writes"] > 0
    for key in ("reads", "writes", "seeks", "seek_bytes"):
        assert ours[key] == theirs[key]
    with open_input(inputs[0]) as own, open_input(inputs[1]) as other:
        tables = [each.table("io", ["op", "sector", "sectors"]) for each in (own, other)]
    assert [row for row in tables[0].rows() if row[2]] == [
        row for row in tables[1].rows() if row[2]
    ]
