# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Refusals, limits and signals, with a fake tracer."""

import contextlib
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from seekscope import open_input
from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.agent.connection import plan_probes
from seekscope.sources.agent.script import RecordOptions, controlled_script
from seekscope.sources.record.live import following
from tests.support.layouts import as_nobody
from tests.support.processes import alive, eventually
from tests.support.sshd import sshd

pytestmark = pytest.mark.live

IO = ["--backend", "bpftrace", "--probes", "io", "--mode", "full"]
AWKWARD = 'it\'s a "dir" $HOME `id` !! \\ \n\udcff'


def assert_nothing_is_left(tracer):
    eventually(lambda: not any(map(alive, (tracer / "pids").read_text().split())))
    eventually(lambda: not any(map(os.path.exists, (tracer / "homes").read_text().split())))


@contextlib.contextmanager
def running(command, spool):
    """A recorder in its own session, once a request has reached its spool."""

    def has_begun():
        assert process.poll() is None, process.stderr.read()
        return spool.exists() and b"\nio\t" in spool.read_bytes().partition(b"\nstart\t")[2]

    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            eventually(has_begun)
            yield process
        finally:
            process.kill()


def recorder(path, output, *more):
    command = [sys.executable, "-m", "seekscope", "record", path, "-o", output, *IO, *more]
    return running(command, Path(f"{output}.spool"))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "x.seek"


@pytest.fixture
def tmpfs(tmp_path):
    place = tmp_path / "small"
    place.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "small", place], check=True)
    yield place
    subprocess.run(["umount", "-l", place], check=True)


@pytest.fixture
def remote(tmp_path, tracer, monkeypatch):
    with sshd(tmp_path) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        yield


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--probes", "io,disk"], "no probe 'disk'"),
        (["--probes", "nfs"], "cannot be recorded"),
        (["--backend", "perf"], "no back end"),
        (["--mode", "fast"], "no mode"),
        (["-d", "soon"], "not a duration"),
        (["--host", "-oProxyCommand=x"], "not a host name"),
        (["--min-free", "100P"], "--min-free"),
        (["--", "no-such-program"], "no such program"),
    ],
)
def test_bad_options_leave_nothing(cli, scratch, output, arguments, phrase):
    cli("record", scratch.path, "-o", output, *arguments).assert_refused(phrase)
    assert not list(output.parent.iterdir())


def test_a_path_with_no_disk_is_refused(cli, tmpfs, output):
    cli("record", tmpfs, "-o", output).assert_refused("tmpfs", "on a disk")
    cli("record", tmpfs / "absent", "-o", output).assert_refused("cannot find")


def test_an_ordinary_user_is_refused(tmp_path):
    name = f"/tmp/{tmp_path.name}-{os.getpid()}.seek"
    done = as_nobody("record", "/usr", "-o", name, "--probes", "names")
    assert done.returncode == 2
    assert done.stderr == b"seekscope: tracing needs root. Run it with sudo or doas.\n"
    assert not os.path.exists(f"{name}.spool")


def test_a_missing_tracer_is_named(cli, scratch, output, tmp_path, monkeypatch):
    tools = tmp_path / "tools"
    tools.mkdir()
    for tool in Path("/usr/bin").iterdir():
        if tool.name != "bpftrace":
            (tools / tool.name).symlink_to(tool)
    monkeypatch.setenv("PATH", str(tools))
    cli("record", scratch.path, "-o", output, *IO).assert_refused("apt install bpftrace")
    _, omissions = plan_probes(scratch.path, RecordOptions(backend="bpftrace"))
    assert omissions["backend.bpftrace"].reason == "bpftrace is not installed"
    assert "apt install bpftrace" in omissions["backend.bpftrace"].remedy


def test_earlier_work_is_not_overwritten(cli, scratch, output):
    spool = Path(f"{output}.spool")
    spool.write_text("precious")
    cli("record", scratch.path, "-o", output).assert_refused("--force", "report")
    cli("record", scratch.path / "absent", "-o", output, "--force").assert_refused("cannot find")
    assert spool.read_text() == "precious"


def test_a_planted_link_is_replaced_and_the_capture_is_private(cli, scratch, tracer, output):
    victim = output.with_name("victim")
    victim.write_text("precious")
    Path(f"{output}.spool").symlink_to(victim)
    done = cli("record", scratch.path, "-o", output, *IO, "--force", "--", "sh", "-c", "exit 3")
    assert (done.status, victim.read_text()) == (0, "precious"), done.err
    assert "exited with status 3" in done.err
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    assert not os.path.lexists(f"{output}.spool")


def test_one_probe_failing_leaves_the_others(cli, scratch, tracer):
    output = scratch.path / "inside.seek"
    arguments = ["--backend", "bpftrace", "--probes", "io,alloc", "--min-free", "1M", "-d", "0.1"]
    assert cli("record", scratch.path, "-o", output, *arguments).status == 0
    manifest = open_input(output).manifest
    assert manifest.probes == ["io"]
    assert "it does not load" in manifest.not_recorded["alloc"]
    assert "includes its writes" in manifest.warnings[0]


def test_a_command_outlasts_the_time_limit(cli, scratch, tracer, output):
    waiting = ["sh", "-c", f'until grep -q ^end "{output}.spool"; do sleep 0.1; done']
    assert cli("record", scratch.path, "-o", output, *IO, "-d", "0.1", "--", *waiting).status == 0
    manifest = open_input(output).manifest
    assert manifest.command.status == 0
    assert "before the command did" in manifest.warnings[0]


def test_a_tracer_that_dies_is_reported(cli, scratch, tracer, output):
    (tracer / "crash").touch()
    cli("record", scratch.path, "-o", output, *IO).assert_refused("the io probe died", str(output))
    assert "ended early, with status 3" in open_input(output).manifest.warnings[0]


def test_scan_and_redact(cli, scratch, tracer, output):
    top = scratch.path / "payroll"
    top.mkdir()
    (top / "payroll").write_text("x")
    assert cli("record", top, "-o", output, *IO, "-d", "0.1", "--scan", "--redact").status == 0
    with open_input(output) as capture:
        assert capture.table("files").height == 2
        assert capture.manifest.probes == ["io", "layout"]
        everything = [capture.manifest, *(capture.table(table).rows() for table in capture.tables)]
    assert "payroll" not in repr(everything)


def test_ctrl_c_gives_a_whole_capture(scratch, tracer, output):
    workload = ["sh", "-c", f"echo $$ >{tracer}/workload; exec sleep 600"]
    with recorder(scratch.path, output, "--", *workload) as process:
        eventually((tracer / "workload").exists)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 0
    manifest = open_input(output).manifest
    assert (manifest.warnings, manifest.lost_events) == ([], 0)
    assert_nothing_is_left(tracer)


def test_sigterm_ends_the_commands_children(scratch, tracer, output):
    workload = ["sh", "-c", f"(sleep 600 & echo $! >{tracer}/workload; wait); :"]
    with recorder(scratch.path, output, "--", *workload) as process:
        eventually((tracer / "workload").exists)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not alive((tracer / "workload").read_text().strip())
    assert open_input(output).manifest.complete


def test_ctrl_c_ends_a_child_that_has_lost_its_parent(scratch, tracer, output):
    workload = ["sh", "-c", f"(sleep 600 & echo $! >{tracer}/workload); sleep 600"]
    with recorder(scratch.path, output, "--", *workload) as process:
        eventually((tracer / "workload").exists)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 0
    assert not alive((tracer / "workload").read_text().strip())


def test_a_running_recordings_spool_is_not_taken(cli, scratch, tracer, script, output):
    spool = Path(f"{output}.spool")
    with recorder(scratch.path, output):
        cli("record", scratch.path, "-o", output, *IO, "--force").assert_refused("another record")
    assert_nothing_is_left(tracer)
    with running([script, "-f", "-o", spool.with_name("y"), scratch.path], spool.with_name("y")):
        again = [script, "-f", "-o", spool.with_name("y"), scratch.path]
        assert b"another recording" in subprocess.run(again, capture_output=True).stderr
    assert_nothing_is_left(tracer)


def test_a_silent_recorder_loses_its_tracers_though_their_pipe_is_full(scratch, tracer):
    (tracer / "flood").touch()
    options = RecordOptions(backend="bpftrace", probes=("io",), mode="full")
    script = controlled_script(scratch.path, options, "record")
    with subprocess.Popen(["sh", "-s"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        agent.stdin.write(script.replace(b"SILENCE_LIMIT=60", b"SILENCE_LIMIT=2"))
        agent.stdin.flush()
        eventually((tracer / "pids").exists)
        eventually(lambda: not any(map(alive, (tracer / "pids").read_text().split())))
        assert b"nothing was heard from the recorder" in agent.communicate()[0]


def test_a_scan_after_an_unmount_is_left_out(cli, tracer, output):
    with scratch_filesystem("ext4", 16 << 20) as scratch:
        done = cli(
            "record", scratch.path, "-o", output, *IO, "--scan", "--", "umount", scratch.path
        )
    assert "Not recorded: layout:" in done.err
    assert "no longer lies on" in open_input(output).manifest.not_recorded["layout"]


def test_redaction_covers_a_relative_path_in_a_message(cli, scratch, tracer, output, monkeypatch):
    monkeypatch.chdir(scratch.path)
    Path("acme").mkdir()
    cli("record", "acme", "-o", output, *IO, "--scan", "--redact", "--", "rmdir", "acme")
    manifest = open_input(output).manifest
    assert ("layout" in manifest.not_recorded, "acme" in repr(manifest)) == (True, False)


def test_an_old_bpftrace_is_refused_by_name(cli, scratch, tracer, output):
    (tracer / "bpftrace").write_text("#!/bin/sh\necho bpftrace v0.14.0")
    cli("record", scratch.path, "-o", output, *IO).assert_refused("bpftrace 0.14.0 is too old")


def test_a_loss_names_its_probe_and_a_remedy(cli, scratch, tracer, output):
    fake = tracer / "bpftrace"
    fake.write_text(fake.read_text().replace("sent=0", "sent=17"))
    said = " ".join(cli("record", scratch.path, "-o", output, *IO, "-d", "0.1").err.split())
    assert "Lost 17 events. Only the figures of io are too low. bcc keeps up" in said


def test_a_second_ctrl_c_names_the_spool(cli, scratch, tracer, output, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("seekscope.sources.record.session.write_capture", interrupt)
    done = cli("record", scratch.path, "-o", output, *IO, "-d", "0.1", "--redact")
    assert done.status == 130
    assert "not redacted" in done.err
    assert f"`seekscope report {output}.spool` reads it" in done.err
    assert cli("report", f"{output}.spool").status == 0


def test_the_spool_stops_at_its_limit(cli, scratch, tracer, output):
    (tracer / "flood").touch()
    assert cli("record", scratch.path, "-o", output, *IO, "--max-size", "200K").status == 0
    assert "--max-size" in open_input(output).manifest.warnings[0]


def test_a_live_stream_gives_rows_as_they_come(scratch, tracer):
    options = RecordOptions(backend="bpftrace", probes=("io",), mode="full")
    with following(scratch.path, options) as live:
        assert live.manifest.disks[0].name == scratch.disk.name
        for _ in range(2):
            eventually(lambda: "io" in live.read(0.1))
    assert_nothing_is_left(tracer)


def test_a_failing_host_loses_nothing_of_the_others(cli, scratch, remote, tracer, output):
    top = scratch.path / AWKWARD
    top.mkdir()
    hosts = ["--host", "one", "--host", "down", "--host", "two"]
    done = cli("record", top, "-o", output, *IO, *hosts, "--", "touch", top / AWKWARD)
    done.assert_refused("1 of 3 hosts failed", "connection to down failed")
    assert (top / AWKWARD).exists()
    for host in ("one", "two"):
        manifest = open_input(output.with_name(f"x.{host}.seek")).manifest
        assert manifest.path.endswith('it\'s a "dir" $HOME `id` !! \\\\ \\x0a\\xff')
        assert (manifest.command.status, manifest.command.user is None) == (0, False)
    assert not list(output.parent.glob("x.down*"))
    assert_nothing_is_left(tracer)


def test_an_ordinary_login_uses_sudo(cli, scratch, tracer, output, tmp_path, monkeypatch):
    policy = f'Defaults secure_path="{tracer}:/usr/bin:/bin"\ntester ALL=NOPASSWD: /usr/bin/sh'
    with sshd(tmp_path, policy) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        done = cli(
            "record", scratch.path, "-o", output, *IO, "--host", "tester@one", "--", "whoami"
        )
    assert (done.status, done.out) == (0, "tester\n"), done.err
    assert open_input(output).table("io").height
    assert_nothing_is_left(tracer)


def test_a_login_with_no_way_to_root_is_refused(cli, output, tmp_path, monkeypatch):
    with sshd(tmp_path, "") as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        done = cli("record", "/usr", "-o", output, "--probes", "names", "--host", "tester@one")
    done.assert_refused("tester@one: tracing needs root", "no password")


def test_ctrl_c_ends_the_commands_children_on_the_host_too(scratch, remote, tracer, output):
    workload = ["sh", "-c", f"sleep 600 & echo $! >{tracer}/workload; wait"]
    with recorder(scratch.path, output, "--host", "one", "--", *workload) as process:
        eventually((tracer / "workload").exists)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 0
    eventually(lambda: not alive((tracer / "workload").read_text().strip()))
    assert not any("cut short" in each for each in open_input(output).manifest.warnings)


@pytest.fixture
def script(cli, tmp_path):
    path = tmp_path / "record.sh"
    assert cli("record", "--emit-script", "-o", path, *IO).status == 0
    return path


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_the_script_records_a_command_with_its_marks(scratch, tracer, script, output, shell):
    workload = ["sh", "-c", "$SEEKSCOPE_MARK first phase; umask; pwd; exit 4"]
    command = [shutil.which(shell), script, "-o", output, scratch.path, "--", *workload]
    done = subprocess.run(command, capture_output=True, text=True, cwd=output.parent, umask=0o22)
    assert (done.returncode, done.stdout.split()) == (4, ["0022", str(output.parent)])
    with open_input(output) as capture:
        assert capture.table("marks")["label"].to_list() == ["first phase"]
        assert (capture.manifest.command.argv, capture.manifest.command.status) == (workload, 4)
        assert (capture.manifest.warnings, capture.manifest.skipped) == ([], {})
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    again = subprocess.run(command, capture_output=True, text=True)
    assert (again.returncode, "Pass -f" in again.stderr, output.exists()) == (2, True, True)
    assert_nothing_is_left(tracer)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_the_script_leaves_nothing_when_it_is_ended(scratch, tracer, script, output, number):
    with running([script, "-o", output, scratch.path], output) as process:
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        process.wait()
    assert_nothing_is_left(tracer)
    warnings = open_input(output).manifest.warnings
    assert len(warnings) == (number == signal.SIGKILL), warnings
