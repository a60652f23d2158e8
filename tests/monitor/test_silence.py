# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Real tracers that freeze or die, and a real connection that stalls."""

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from seekscope.fix import trial
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from tests.support.benches import side_file
from tests.support.processes import below
from tests.support.sshd import sshd

pytestmark = pytest.mark.live
SEEKSCOPE = [sys.executable, "-m", "seekscope"]
TRACERS = {"bpftrace": r"^bpftrace\0-q", "bcc": r"tracer\.py\0--descriptor"}


@contextlib.contextmanager
def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*SEEKSCOPE, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def frozen(process, pattern):
    (pid,) = below(process.pid, pattern)
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def first(lines, wanted):
    """The first of the next 30 lines for which `wanted` holds."""
    return next(line for line in itertools.islice(lines, 30) if wanted(line))


def assert_top_turns_unknown(top, pattern):
    seconds = map(json.loads, top.stdout)
    first(seconds, lambda second: second["io"])
    with frozen(top, pattern):
        silent = [first(seconds, lambda second: not second["io"]), next(seconds), next(seconds)]
    assert [(each["io"], each["complete"]) for each in silent] == [(None, False)] * 3
    assert silent[0]["notices"][0]["code"] == "probe-silent"
    assert first(seconds, lambda second: second["io"])["complete"]


@pytest.mark.parametrize("backend", ["bcc", pytest.param("bpftrace", marks=pytest.mark.extended)])
def test_top_shows_a_frozen_tracer_as_unknown_until_it_answers(scratch, backend):
    with started("top", scratch.path, "--json", "--probes", "io", "--backend", backend) as top:
        assert_top_turns_unknown(top, TRACERS[backend])


@pytest.mark.extended
def test_top_shows_a_stalled_connection_as_unknown(scratch, tmp_path, monkeypatch):
    with sshd(tmp_path) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        with started(
            "top",
            scratch.path,
            "--json",
            "--probes",
            "io",
            "--backend",
            "bpftrace",
            "--host",
            "one",
        ) as top:
            assert_top_turns_unknown(top, r"^ssh\0")


def scrapes(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while True:
        with opener.open(url) as reply:
            yield dict(
                re.findall(
                    r"(?m)^seekscope_(\w+)\{.*?(?<!alloc\")(?<!names\")\} (.*)",
                    reply.read().decode(),
                )
            )
        time.sleep(1)


def test_serve_reports_a_frozen_tracer_as_down(scratch):
    with started(
        "serve", scratch.path, "--listen", 0, "--probes", "io", "--backend", "bpftrace"
    ) as serve:
        pages = scrapes(first(serve.stderr, lambda line: "http" in line).split()[-1])
        first(pages, lambda page: page["probe_up"] == "1.0" and "disk_requests_total" in page)
        with frozen(serve, TRACERS["bpftrace"]):
            down = first(pages, lambda page: page["probe_up"] == "0.0")
            later = list(itertools.islice(pages, 3))[-1]
        assert "disk_requests_total" not in down
        assert later["last_update_timestamp_seconds"] == down["last_update_timestamp_seconds"]
        assert "disk_requests_total" in first(pages, lambda page: page["probe_up"] == "1.0")


def test_a_recording_with_a_frozen_tracer_is_incomplete(cli, scratch, tmp_path):
    output = tmp_path / "x.seek"
    with started(
        "record", scratch.path, "-o", output, "-d", "9s", "--probes", "io", "--backend", "bpftrace"
    ) as record:
        first(record.stderr, lambda line: line.startswith("Recording"))
        with frozen(record, TRACERS["bpftrace"]):
            assert "incomplete: the io probe fell silent" in record.communicate()[1]
    assert cli("report", output, "--fail-on", "io.seeks>5").status == 1


def kill_a_tracer(process):
    """Kill the first tracer of allocations that `process` has got to attach."""
    while process.poll() is None:
        for pid, job in below(process.pid, r"--count-file\0([^\0]*/alloc)\.count\0").items():
            if Path(f"{job[1]}.ready").exists():
                with contextlib.suppress(ProcessLookupError):
                    return os.kill(pid, signal.SIGKILL)
        time.sleep(0.05)
    pytest.fail(process.stderr.read())


def test_a_review_with_a_dead_tracer_is_inconclusive(tmp_path):
    sides = ["--base", side_file(tmp_path / "a.toml"), "--candidate", tmp_path / "a.toml"]
    with started(
        "review", *sides, "--workload", "srctree", "--scale", 0.01, "--runs", 3, "--json"
    ) as review:
        kill_a_tracer(review)
        result = json.loads(review.communicate()[0])
    assert (review.returncode, result["verdict"], result["complete"]) == (
        125,
        "inconclusive",
        False,
    )
    assert "the alloc probe died" in result["doubts"][0]


def test_a_trial_with_a_dead_tracer_gives_no_figure(cli, monkeypatch):
    read = trial._read

    def read_after_a_kill(setup, top):
        for pid in below(os.getpid(), "|".join(TRACERS.values())):
            os.kill(pid, signal.SIGKILL)
        read(setup, top)

    monkeypatch.setattr(trial, "_read", read_after_a_kill)
    with scratch_filesystem(size=512 << 20) as made:
        top = write_tree(ports_tree(0.01), made.path)
        made.remount()
        cli("fix", top, "--try", "--only", "disk-order").assert_refused("incomplete", "probe died")
