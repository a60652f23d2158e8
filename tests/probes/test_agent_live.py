# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The agent with real tracers: under each shell, with its heartbeat, and on a busy disk."""

import os
import shutil
import subprocess

import pytest

from seekscope.sources.agent.script import RecordOptions, agent_script
from seekscope.sources.open import open_input
from tests.support.needs import need_tools

pytestmark = pytest.mark.live

WRITES = "dd if=/dev/zero of=busy oflag=direct bs=4096 count=211 conv=notrunc status=none"


@pytest.fixture
def record(scratch, tmp_path):
    """Runs a workload under the script, and gives the spool. The workload has it as $0."""

    def run(workload, shell=("sh",), **options):
        script, spool = tmp_path / "agent.sh", tmp_path / "x.spool"
        script.write_bytes(agent_script(scratch.path, RecordOptions(**options)))
        command = [*shell, script, "-o", spool, "--", "sh", "-c", workload, spool]
        subprocess.run(command, cwd=scratch.path, check=True, timeout=300)
        return spool

    return run


@pytest.fixture
def busy_disk(scratch):
    loop = f"until [ -e stop ]; do {WRITES}; sleep 0.05; done; rm stop"
    with subprocess.Popen(["sh", "-c", loop], cwd=scratch.path):
        yield
        (scratch.path / "stop").touch()


def notices(spool):
    with open_input(spool) as capture:
        return [(notice.code, notice.probe) for notice in capture.manifest.notices]


@pytest.mark.parametrize(
    "shell", ["dash", "busybox ash", pytest.param("bash --posix", marks=pytest.mark.extended)]
)
def test_each_shell_records_every_request_and_the_heartbeat(record, shell):
    need_tools(shell.split()[0])
    workload = f"$SEEKSCOPE_MARK write; {WRITES}; sleep 2"
    spool = record(workload, shell.split(), probes=("io",), backend="bpftrace")
    with open_input(spool) as capture:
        assert capture.table("io").filter(op="write", comm=b"dd").height == 211
        assert capture.table("marks")["label"].to_list() == ["write"]
        assert (capture.manifest.notices, capture.manifest.skipped) == ([], {})
    lines = spool.read_text().splitlines()
    assert lines.count("alive\tio") > 2 * lines.count("tick\t") >= 4
    assert "alive\tio" not in lines[lines.index("exit\tio") :]


def test_the_heartbeat_is_not_taken_for_events(record):
    assert notices(record("sleep 5", probes=("alloc",), max_rate=1)) == []


def test_each_rise_in_the_kernels_count_of_skipped_requests_is_a_loss(scratch, tmp_path):
    count, script, spool = (tmp_path / name for name in ("count", "agent.sh", "x.spool"))
    count.write_text("0")
    function = b"bpftrace_skipped() {\n"
    agent = agent_script(scratch.path, RecordOptions(probes=("io",), backend="bpftrace"))
    script.write_bytes(agent.replace(function, function + b"cat %s; return\n" % bytes(count)))
    workload = f"""echo 7 >{count}; until grep -q ^lost {spool}; do sleep 0.1; done
        echo 18 >{count}"""
    subprocess.run(["sh", script, "-o", spool, "--", "sh", "-c", workload], check=True, timeout=300)
    with open_input(spool) as capture:
        assert (capture.manifest.lost_events, capture.manifest.complete) == (18, False)


@pytest.mark.extended
def test_falling_back_in_mid_recording_is_reported_as_a_gap(record):
    workload = f'until grep -q ^@io_OP_offsets "$0"; do {WRITES}; sleep 0.05; done'
    spool = record(workload, probes=("io",), backend="bpftrace", max_rate=100)
    assert notices(spool) == [("summary-mode", None), ("probe-stopped", "io")]
    with open_input(spool) as capture:
        assert not capture.manifest.complete


def test_starting_in_summary_mode_leaves_no_gap(record, busy_disk):
    spool = record("true", probes=("io",), backend="bpftrace", max_rate=1)
    assert notices(spool) == [("summary-mode", None)]


def test_the_disks_counters_give_the_rate_if_summary_mode_cannot_attach(
    record, busy_disk, tmp_path, monkeypatch
):
    wrapper = tmp_path / "bin" / "bpftrace"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f"""#!/bin/sh
        case $* in *io-summary*) mkdir {tmp_path}/failed-once 2>/dev/null && exit 1 ;; esac
        exec {shutil.which("bpftrace")} "$@"
        """
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    spool = record("true", probes=("io",), backend="bpftrace", max_rate=1)
    assert (tmp_path / "failed-once").exists()
    assert notices(spool) == [("summary-mode", None)]
