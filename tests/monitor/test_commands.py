# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`serve`, `top` and `doctor`, as programs."""

import contextlib
import json
import mmap
import os
import pty
import re
import select
import signal
import socket
import subprocess
import sys
import termios
import time
import urllib.parse
import urllib.request

import pytest

from seekscope.lab.scratch import scratch_filesystem
from tests.support.needs import REPOSITORY, need_tools
from tests.support.processes import below, line_with, started

SEEKSCOPE = [sys.executable, "-m", "seekscope"]
READS = 101
PATIENCE_SECONDS = 240


@pytest.fixture
def scratch():
    with scratch_filesystem("ext4", 64 << 20) as made:
        yield made


def read_backwards(disk):
    descriptor = os.open(disk, os.O_RDONLY | os.O_DIRECT)
    with mmap.mmap(-1, 4096) as buffer:
        for index in reversed(range(READS)):
            os.preadv(descriptor, [buffer], index * 4096)
    os.close(descriptor)


def await_answer(server, query, expected):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url = f"http://{server}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
    deadline, found = time.monotonic() + PATIENCE_SECONDS, None
    while found != [expected] and time.monotonic() < deadline:
        time.sleep(0.2)
        with contextlib.suppress(OSError), opener.open(url) as reply:
            found = [float(each["value"][1]) for each in json.load(reply)["data"]["result"]]
    assert found == [expected], query


@pytest.mark.live
def test_prometheus_scrapes_a_known_workload_until_a_tracer_dies(scratch, tmp_path):
    need_tools("prometheus")
    logged = {"stderr": subprocess.PIPE, "text": True}
    with started(*SEEKSCOPE, "serve", scratch.path, "--listen", "0", **logged) as serve:
        target = line_with(serve.stderr, r"http://(127\.0\.0\.1:\d+)/metrics")[1]
        read_backwards(scratch.disk)
        config = (REPOSITORY / "contrib/prometheus/prometheus.yml").read_text()
        config = config.replace("127.0.0.1:9853", target).replace("15s", "1s")
        config = config.replace("alerts.yml", str(REPOSITORY / "contrib/prometheus/alerts.yml"))
        (tmp_path / "prometheus.yml").write_text(config)
        flags = [
            f"--config.file={tmp_path}/prometheus.yml",
            f"--storage.tsdb.path={tmp_path}/data",
            "--web.listen-address=127.0.0.1:0",
        ]
        with started("prometheus", *flags, **logged) as prometheus:
            server = line_with(prometheus.stderr, r"Listening on.*(127\.0\.0\.1:[1-9]\d*)")[1]
            labels = f'{{disk="{scratch.disk.name}", op="read"}}'
            await_answer(server, f"seekscope_disk_requests_total{labels}", READS)
            await_answer(server, f"seekscope_disk_seeks_total{labels}", READS - 1)
            for index in range(13):
                (scratch.path / f"d{index}").mkdir()
            await_answer(server, "seekscope_allocated_directories_total", 13)
            await_answer(server, "seekscope_lost_events_total", 0)

        (tracer,) = below(serve.pid, r"tracer\.py\0.*/io\.count\0")
        os.kill(tracer, signal.SIGKILL)
        assert "The io probe ended early" in serve.stderr.read()
        assert serve.wait() == 2


@pytest.mark.live
def test_top_counts_each_request_in_one_of_its_seconds(scratch):
    command = [*SEEKSCOPE, "top", scratch.path, "--probes", "io", "--json", "-d", "4"]
    with started(*command, stdout=subprocess.PIPE) as top:
        seconds = [json.loads(top.stdout.readline())]
        read_backwards(scratch.disk)
        seconds += map(json.loads, top.stdout)
        assert top.wait() == 0
    assert len(seconds) == 4
    assert sum(second["io"]["reads"] for second in seconds) == READS
    assert seconds[0]["alloc"] is None


@pytest.mark.live
@pytest.mark.extended
def test_top_quits_on_q_and_restores_the_terminal(scratch, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    keyboard, terminal = pty.openpty()
    before, shown = termios.tcgetattr(terminal), b""
    with started(*SEEKSCOPE, "top", scratch.path, stdin=terminal, stdout=terminal) as top:
        while top.poll() is None:
            if select.select([keyboard], [], [], 0.1)[0]:
                shown += os.read(keyboard, 1 << 16)
                os.write(keyboard, b"q" if b"Seek distance" in shown else b"")
    assert (top.returncode, termios.tcgetattr(terminal)) == (0, before)
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.live
def test_doctor_attaches_the_probes(cli, scratch):
    found = cli("doctor", scratch.path, "--json").json
    statuses = {check["name"]: check["status"] for check in found["tracers"] + found["probes"]}
    assert (found["attached"], found["disks"]) == (True, [scratch.disk.name])
    assert {statuses[name] for name in ("bcc", "bpftrace", "layout", "io", "alloc")} == {"ok"}
    assert statuses["nfs"] == "not-applicable"


def test_doctor_explains_a_file_system_with_no_disk(cli):
    outcome = cli("doctor", "/proc")
    assert outcome.status == 0
    assert re.search(r"io +- +it does not apply to proc", outcome.out)
    assert max(map(len, outcome.out.splitlines())) <= 80


@pytest.mark.parametrize("address", ["", "http", "1:2:3", "70000", "-1", "::1:80", "a b:1"])
def test_serve_refuses_a_bad_address(cli, tmp_path, address):
    cli("serve", tmp_path / "none", f"--listen={address}").assert_refused("not an address")


def test_serve_refuses_a_port_in_use(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", tmp_path / "none", "--listen", taken.getsockname()[1])
    outcome.assert_refused("cannot listen", "--listen")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["top", "/no/such/place"], "cannot find"),
        (["doctor", "/no/such/place"], "cannot find"),
        (["serve", "/proc", "--listen", "0"], "no disk to trace"),
        (["top", "/proc", "-d", "soon"], "not a duration"),
        (["top", "/proc", "--probes", "io,seeks"], "no probe 'seeks'"),
        (["doctor", "/proc", "--kernel", "vmlinux"], "does not go with"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, phrase):
    cli(*arguments).assert_refused(phrase)
