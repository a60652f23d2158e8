# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What fio and ftrace really write, for a workload of known size."""

import json
import re
import subprocess
import uuid

import pytest

from seekscope import open_input
from tests.support.needs import need_tools


@pytest.fixture(scope="module")
def fio_logs(tmp_path_factory):
    need_tools("fio")
    home = tmp_path_factory.mktemp("fio")
    job = ["fio", "--name=a", "--filename=data", "--size=1m", "--rw=randrw", "--number_ios=53"]
    logs = ["--write_iolog=io.log", "--write_lat_log=a", "--write_bw_log=a", "--log_offset=1"]
    totals = subprocess.check_output([*job, *logs, "--output-format=json"], cwd=home)
    subprocess.run([*job, "--write_lat_log=plain"], cwd=home, check=True, capture_output=True)
    return home, json.loads(totals)["jobs"][0]


@pytest.mark.parametrize("name", ["io.log", "a_clat.1.log", "a_bw.1.log"])
def test_fios_logs_agree_with_its_totals(cli, fio_logs, name):
    home, totals = fio_logs
    io = cli("report", home / name, "--json").json["io"]
    assert (io["reads"], io["writes"]) == (
        totals["read"]["total_ios"],
        totals["write"]["total_ios"],
    )
    assert (io["read_bytes"], io["busy_seconds"]) == (totals["read"]["io_bytes"], None)
    if "clat" in name:
        mean = totals["read"]["clat_ns"]["mean"] / 1e9
        assert io["latency_by_op"]["read"]["mean"] == pytest.approx(mean, rel=1e-3)
    else:
        assert io["latency"] is None


def test_an_all_clear_says_how_little_a_log_can_show(cli, fio_logs):
    verdict = cli("report", fio_logs[0] / "a_clat.1.log", "--disk", "ssd", "--json").json["verdict"]
    assert re.search(r"no costly fault was found, but only \d of \d+ causes could be", verdict)


def test_a_log_without_offsets_says_how_to_get_them(cli, fio_logs):
    cli("report", fio_logs[0] / "plain_lat.1.log").assert_refused("--log_offset=1")


# Each instance has a buffer of its own, and its filter keeps it to the scratch device.
TRACE = """
device=$1 instance=$PWD/tracefs/instances/$2
mkdir tracefs && mount -t tracefs none tracefs
mkdir "$instance" && trap 'rmdir "$instance"' EXIT
number=$(($(stat -c '0x%t << 20 | 0x%T' "$device")))
load() {
    for event in "$instance"/events/block/block_rq_issue "$instance"/events/block/block_rq_complete
    do echo "dev == $number" >"$event/filter" && echo 1 >"$event/enable"; done
    dd if="$device" of=/dev/null bs=4k count=13 skip=1000 iflag=direct
    echo 0 >"$instance/events/enable"
}
save() { name=$1; shift
    for option; do echo "$option" >"$instance/trace_options"; done
    cat "$instance/trace" >"$name"
}
load
save plain
save no-flags noirq-info
save latency irq-info latency-format
save verbose verbose
save bare noverbose nolatency-format nocontext-info
echo counter >"$instance/trace_clock"
load
save counter context-info
"""


@pytest.mark.live
def test_each_layout_of_ftrace(scratch, tmp_path):
    scratch.remount()
    command = ["unshare", "-m", "sh", "-ec", TRACE, "sh", scratch.device, f"test-{uuid.uuid4()}"]
    subprocess.run(command, cwd=tmp_path, check=True)
    for layout in ("plain", "no-flags", "latency", "verbose", "bare", "counter"):
        with open_input(tmp_path / layout) as capture:
            rows = capture.table("io").filter(comm=b"dd")
            timed = layout not in ("bare", "counter")
            assert rows["sector"].to_list() == list(range(8000, 8000 + 8 * 13, 8)), layout
            assert (capture.manifest.has_clock, rows["latency"].count() > 6) == (timed, timed), (
                layout
            )
            assert rows["pid"].count() == (0 if layout == "bare" else 13), layout
