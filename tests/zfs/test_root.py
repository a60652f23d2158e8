# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The commands that watch a host, on a FreeBSD machine whose root is on ZFS."""

import json
import re
import subprocess
import sys
import time
import urllib.request

import pytest

from seekscope.sources.open import open_input
from tests.support.freebsd import host, on_machine
from tests.support.needs import REPOSITORY
from tests.support.processes import line_with, started

pytestmark = [pytest.mark.freebsd, pytest.mark.timeout(600)]

DIRECTORIES = 13
WORK = f"""cd "$(mktemp -d /root/work.XXXXXX)" && mkdir $(seq {DIRECTORIES - 1}) &&
    zpool sync && rm -r "$PWD" """


@pytest.fixture(autouse=True)
def _zfs_root():
    if on_machine("mount -p | awk '$2 == \"/\" { print $3 }'") != b"zfs\n":
        pytest.skip("needs a FreeBSD machine whose root is on ZFS")


def test_doctor_finds_every_probe(cli):
    probes = cli("doctor", "/", "--host", host(), "--json").json["probes"]
    working = {probe["name"] for probe in probes if probe["status"] in ("ok", "partial")}
    assert working == {"io", "alloc", "names", "arc", "layout"}


def test_top_counts_a_known_workload():
    command = [sys.executable, "-m", "seekscope", "top", "/", "--host", host(), "--json"]
    with started(*command, stdout=subprocess.PIPE) as top:
        top.stdout.readline()
        on_machine(WORK)
        seconds = [json.loads(top.stdout.readline()) for _ in range(12)]
    assert sum(each["alloc"]["dirs"] for each in seconds if each["alloc"]) == DIRECTORIES
    assert sum(each["io"]["writes"] for each in seconds if each["io"]) > 0


def test_serve_counts_it():
    command = [sys.executable, "-m", "seekscope", "serve", "/", "--host", host(), "--listen", "0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def await_metric(pattern):
        for _ in range(90):
            page = opener.open(url).read().decode()
            if re.search(f"(?m)^seekscope_{pattern}$", page):
                return
            time.sleep(1)
        pytest.fail(f"no {pattern} in {page}")

    with started(*command, stderr=subprocess.PIPE, text=True) as serve:
        url = line_with(serve.stderr, r"http://\S+/metrics")[0]
        await_metric('probe_up{.*probe="alloc".*} 1.0')
        on_machine(WORK)
        await_metric(f"allocated_directories_total{{.*}} {DIRECTORIES}.0")
        await_metric("arc_misses_total.*")


def test_an_emitted_script_keeps_its_spool_on_the_pool_that_it_records(cli, tmp_path):
    cli("record", "/", "--emit-script", "-o", tmp_path / "record.sh")
    script = """cd /root && cat >record.sh && sh record.sh -o root.spool -- sh -c "$1" >&2
        cat root.spool; rm record.sh root.spool"""
    spool = on_machine(script, WORK, data=(tmp_path / "record.sh").read_bytes())
    (tmp_path / "root.spool").write_bytes(spool)
    with open_input(tmp_path / "root.spool") as capture:
        assert (capture.manifest.complete, capture.manifest.filesystem.type) == (True, "zfs")
    assert cli("report", tmp_path / "root.spool", "--json").json["alloc"]["dirs"] == DIRECTORIES


def test_the_service_starts_and_stops_a_stand_in_for_serve():
    script = """set -e; mkdir -p /usr/local/etc/rc.d; cd /usr/local/etc/rc.d
        trap 'rm -f seekscope /tmp/serve*; sysrc -qx seekscope_enable seekscope_path' EXIT
        cat >seekscope
        printf '%s\\n' '#!/bin/sh' 'printf "%s|" "$@" >/tmp/serve.out; exec sleep 987' >/tmp/serve
        chmod +x seekscope /tmp/serve
        sysrc seekscope_enable=YES seekscope_path='/srv/a b' >&2
        service -E seekscope_command=/tmp/serve seekscope start >&2
        sleep 2; cat /tmp/serve.out; pgrep -fx 'sleep 987' >&2
        service seekscope stop >&2; ! pgrep -fx 'sleep 987'"""
    arguments = on_machine(script, data=(REPOSITORY / "contrib/rc.d/seekscope").read_bytes())
    assert arguments == b"serve|--listen|127.0.0.1:9853|/srv/a b|"
