# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Unusual hosts: overlays, external logs, BusyBox, no BTF, a stalled disk."""

import contextlib
import os
import shutil
import subprocess
import sys
import time

import polars as pl
import pytest

from seekscope import open_input
from seekscope.capture.schema import IoFlag, has_flag
from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.agent.connection import describe
from seekscope.sources.agent.script import RecordOptions, agent_script
from seekscope.sources.record.session import recording
from tests.support.guests import run_job
from tests.support.needs import need_tools
from tests.support.stalls import frozen

pytestmark = pytest.mark.live

IO = RecordOptions(probes=("io",), mode="full")


def writes(file, count=211):
    return f"dd if=/dev/zero of='{file}' oflag=direct bs=4096 count={count} status=none"


def run_script(path, tmp_path, wrapper, options):
    """Record `writes` with the agent's script, which the shell command `wrapper` runs as "$@"."""
    (tmp_path / "agent").write_bytes(agent_script(path, options))
    agent = ["sh", "agent", "-o", "x.spool", "--", "/bin/sh", "-c"]
    workload = f"PATH={os.environ['PATH']}; {writes(path / 'file')} conv=fsync"
    command = ["unshare", "-m", "sh", "-ec", wrapper, "sh", *agent, workload]
    subprocess.run(command, cwd=tmp_path, check=True)
    return open_input(tmp_path / "x.spool")


def assert_has_the_writes(capture):
    data = capture.table("io").filter(~has_flag(IoFlag.METADATA), op="write", comm=b"dd")
    assert (data.height, capture.manifest.complete) == (211, True)
    assert data["latency"].null_count() < 10


def test_with_no_btf_bcc_uses_ordinary_tracepoints(scratch, tmp_path):
    hidden = 'mount -t tmpfs none /sys/kernel/btf; exec "$@"'
    with run_script(scratch.path, tmp_path, hidden, IO) as capture:
        assert_has_the_writes(capture)
        assert capture.manifest.backend.startswith("bcc")
        assert capture.table("io").filter(op="flush").height
        assert "kernel's types" in capture.manifest.not_recorded["io.writeback_cgroups"]


def test_bpftrace_does_without_the_tracepoint_of_merges(scratch, tmp_path):
    # A copy of the list of block tracepoints, as on a kernel that lacks this one.
    lacking = """
        mkdir real && mount -t tracefs none real && mount -t tracefs none /sys/kernel/tracing
        cd /sys/kernel/tracing/events && mount -t tmpfs none block
        ln -s "$OLDPWD"/real/events/block/* block && rm block/block_rq_merge
        cd "$OLDPWD" && exec "$@"
    """
    options = RecordOptions(probes=("io",), backend="bpftrace")
    with run_script(scratch.path, tmp_path, lacking, options) as capture:
        assert_has_the_writes(capture)


def test_bcc_is_found_under_a_python_that_is_not_the_default(scratch, tmp_path):
    # /usr/bin/python3 becomes a program that fails, and the real one keeps its versioned name.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to("false")
    too_old = 'mount -t overlay -o "lowerdir=$PWD/bin:/usr/bin" overlay /usr/bin; exec "$@"'
    with run_script(scratch.path, tmp_path, too_old, IO) as capture:
        assert capture.manifest.backend.startswith("bcc")


@pytest.mark.parametrize("backend", ["bcc", pytest.param("bpftrace", marks=pytest.mark.extended)])
def test_busybox_is_enough(scratch, tmp_path, backend):
    need_tools("busybox")
    (tmp_path / "bin").mkdir()
    subprocess.run(["busybox", "--install", "-s", tmp_path / "bin"], check=True)
    (tmp_path / "bin/bpftrace").symlink_to(shutil.which("bpftrace"))
    options = RecordOptions(probes=("io", "alloc"), backend=backend)
    with run_script(scratch.path, tmp_path, f'PATH={tmp_path}/bin; exec "$@"', options) as capture:
        assert_has_the_writes(capture)
        assert capture.manifest.probes == ["io", "alloc"]


@contextlib.contextmanager
def overlay(point, **layers):
    for layer in (point, *layers.values()):
        layer.mkdir()
    escaped = {key: str(layer).replace(",", "\\,") for key, layer in layers.items()}
    options = ",".join(f"{key}={layer}" for key, layer in escaped.items())
    subprocess.run(["mount", "-t", "overlay", "-o", options, "overlay", point], check=True)
    try:
        yield point
    finally:
        subprocess.run(["umount", "-l", point], check=True)


def test_an_overlay_is_followed_to_its_upper_layer(cli, scratch, tmp_path):
    upper, output = scratch.path / "up, per", tmp_path / "x.seek"
    layers = {"lowerdir": tmp_path / "lower", "upperdir": upper, "workdir": scratch.path / "work"}
    with overlay(tmp_path / "merged", **layers) as merged:
        workload = ["sh", "-c", writes(merged / "file")]
        done = cli("record", merged, "-o", output, "--probes", "io", "--scan", "--", *workload)
        assert f"layer {tmp_path}/lower may lie on another file system" in " ".join(
            done.err.split()
        )
        assert "it is on overlay" in " ".join(cli("doctor", merged).out.split())
        upper.rename(scratch.path / "moved")
        cli("record", merged, "-o", tmp_path / "y.seek").assert_refused("record on its host")
    with open_input(output) as capture:
        assert_has_the_writes(capture)
        assert (capture.manifest.path, capture.manifest.filesystem.type) == (str(merged), "ext4")
        assert "lies on overlay" in capture.manifest.not_recorded["layout"]


@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_an_external_log_is_a_disk_of_its_own(tmp_path, fs):
    with scratch_filesystem("ext4", 64 << 20) as log:
        log.unmount()
        if fs == "ext4":
            subprocess.run(["mke2fs", "-qF", "-b4096", "-Ojournal_dev", log.disk], check=True)
            options = {"mkfs_options": ["-J", f"device={log.disk}"]}
        else:
            logdev = f"logdev={log.disk}"
            options = {"mkfs_options": ["-l", logdev], "mount_options": [logdev]}
        with scratch_filesystem(fs, 320 << 20, **options) as data:
            assert [disk.name for disk in describe(data.path).disks] == [
                data.disk.name,
                log.disk.name,
            ]
            with recording(data.path, tmp_path / "x.seek", IO) as session:
                session.run(["sh", "-c", f"{writes(data.path / 'file')} conv=fsync"])
    with open_input(tmp_path / "x.seek") as capture:
        assert capture.table("io").filter(disk=1, op="write").height
        assert {segment.disk for segment in capture.manifest.filesystem.segments} == {0}


@pytest.mark.guest
@pytest.mark.extended
def test_a_realtime_file_gets_no_place_on_the_data_disk(tmp_path):
    job = f"""
        modprobe -a xfs loop
        truncate -s 64M /run/realtime && losetup /dev/loop0 /run/realtime
        mkfs.xfs -qf -r rtdev=/dev/loop0 /dev/vda
        mkdir /m && mount -o rtdev=/dev/loop0 /dev/vda /m
        xfs_io -fR -c 'pwrite 0 1m' /m/realtime -c fsync
        xfs_io -f -c 'pwrite 0 8k' -c fsync /m/plain
        {sys.executable} -m seekscope score /m --disk hdd -o x.seek
    """
    run_job(job, tmp_path, hardware=["-cpu", "max"])  # Polars needs AVX2.
    with open_input(tmp_path / "x.seek") as capture:
        assert capture.table("extents").filter(role="data")["length"].to_list() == [8192]
        assert "The place of 1 file could not be read" in " ".join(capture.manifest.warnings)


def test_a_stalled_request_keeps_its_latency_and_one_that_never_ends_is_reported(cli, tmp_path):
    # The inner disk's writes wait while the file system that holds its image is frozen.
    output = tmp_path / "x.seek"
    with (
        scratch_filesystem("ext4", 128 << 20) as outer,
        scratch_filesystem("ext2", 16 << 20, directory=outer.path) as inner,
    ):
        write = ["sh", "-c", f"{writes(inner.disk, 1)} seek=4000 conv=notrunc"]
        with contextlib.ExitStack() as thawed_last, recording(inner.path, output, IO):
            inner.unmount()
            with frozen(outer.path):
                first, began = subprocess.Popen(write), time.monotonic()
                time.sleep(5)
            first.wait()
            stopwatch = time.monotonic() - began
            thawed_last.callback(lambda: second.wait())
            thawed_last.enter_context(frozen(outer.path))
            second = subprocess.Popen(write)
            time.sleep(1)
    with open_input(output) as capture:
        stalled, stuck = capture.table("io").filter(pl.col("comm") == b"dd").iter_rows(named=True)
    assert 4 < stalled["latency"] / 1e9 < stopwatch
    assert (stuck["latency"], stuck["flags"] & IoFlag.UNFINISHED) == (None, IoFlag.UNFINISHED)
    assert cli("report", output, "--json").json["io"]["unfinished"] == 1
    assert f"1 request to {inner.disk.name} had not" in cli("report", output).out
