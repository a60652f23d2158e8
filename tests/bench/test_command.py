# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`bench`: its refusals, and real runs on loop devices, over ssh and in a guest."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.bench.binaries import check_build_ids
from seekscope.bench.job import JobFiles
from seekscope.bench.planners import STANDARD_PLANNERS
from seekscope.bench.side import Side, read_side
from seekscope.bench.workload import find_workload
from seekscope.capture.reader import open_capture
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import source_tree
from tests.support.benches import side_file
from tests.support.guests import kernel_tree
from tests.support.needs import REPOSITORY, need_tools
from tests.support.old_mount import use_old_mount
from tests.support.processes import eventually

# A prime number of direct reads, each a request of its own, between phases that have to be cold.
KNOWN = """
[[phase]]
name = "prepare"
run = "dd if=/dev/zero of=file bs=4k count=211 status=none; mkdir $SEED"
measured = false

[[phase]]
name = "direct"
run = "test -d $SEED; dd if=file of=/dev/null bs=4k iflag=direct status=none"

[[phase]]
name = "idle"
run = "sleep 0.2; test -e set-up; grep -q \\"$PWD .*noatime\\" /proc/mounts"
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Where a run keeps its files. Nothing may be left there, or be mounted or attached."""
    path = tmp_path / "home"
    path.mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    yield path
    assert str(path) not in Path("/proc/mounts").read_text(errors="replace")
    # A host cleans up once the connection has closed, and a loop device goes with its last user.
    eventually(lambda: not list(path.glob("seekscope-*")))
    eventually(lambda: str(path) not in subprocess.getoutput("losetup --all"))


def workload_file(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return tmp_path / "mine.toml"


def test_lists_every_workload(cli):
    out = cli("bench", "--list").out
    for name in (
        "ports",
        "srctree",
        "subdirs",
        "dotdot",
        "writers",
        "dirs-first",
        "aging",
        "fsync",
    ):
        assert name in out
    assert "--set layout=flat" in out


# The one left out would fill the disk that it runs on.
@pytest.mark.parametrize("name", [name for name in STANDARD_PLANNERS if name != "nearly-full"])
def test_a_workload_is_seeded_and_its_phases_run(tmp_path, name):
    workload = find_workload(name)
    plan = workload.plan(0.002, 1, {})
    assert plan == workload.plan(0.002, 1, {}) != workload.plan(0.002, 2, {})
    JobFiles(Side(fs="ext4"), plan.size, None).write_run(tmp_path, plan, 1)
    (tmp_path / "root").mkdir()
    environment = os.environ | {"DATA": str(tmp_path / "run/data"), "SYNC": "true"}
    environment |= {"PIN": "env -u", "CPUS": "a b"}
    sizes = []
    for phase in plan.phases:
        script = tmp_path / "run/phases" / phase.name
        subprocess.run(["sh", "-e", script], cwd=tmp_path / "root", env=environment, check=True)
        if phase.leaves:
            check = ["md5sum", "--check", "--quiet", tmp_path / "run/sums" / phase.name]
            subprocess.run(check, cwd=tmp_path / "root", check=True)
        sizes.append(len(list((tmp_path / "root").rglob("*"))))
    assert max(sizes) > 4
    assert (sizes[-1] == 0) == (plan.phases[-1].name == "rm")


def test_subdirs_is_malones_size():
    plan = find_workload("subdirs").plan(1, 1, {"layout": "two-level"})
    dirs = plan.data["dirs"].split()
    assert sum(path.count("/") == 2 for path in dirs) == 150_000
    assert sum(path.count("/") == 1 for path in dirs) == 387
    assert len(set(plan.data["files"].split())) == 100_000


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("contrib/review/sides/*.toml")))
def test_the_example_sides_are_valid(path):
    assert read_side(path).fs in ("ext4", "nfs")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["nonesuch"], "no workload nonesuch"),
        (["ports", "--scale", "0"], "scale 0"),
        (["ports", "--scale", "nan"], "scale nan"),
        (["ports", "--fs", "ntfs"], "no file system 'ntfs'"),
        (["ports", "--set", "writers=2"], "no parameter writers"),
        (["writers", "--set", "writers=17"], "<= 16"),
        (["writers", "--set", "writers"], "NAME=VALUE"),
        (["dotdot", "--fs", "nfs"], "only in a guest"),
        (["dotdot", "--delay", "1ms"], "only to NFS"),
        (["ports", "--module", "ext4.ko"], "only in a guest"),
        (["ports", "--host", ""], "empty"),
        (["ports", "--image", "x.img"], "no scratch ext4 there"),
        (["ports", "--fs", "ufs", "--image", "x.img"], "no file x.img"),
        (["ports", "--fs", "ufs", "--kernel", "kernel"], "Name an image"),
        (["ports", "--disk", "floppy"], "no disk model"),
        (["ports", "--mkfs-options", "'-b"], "bad mkfs options"),
        (["subdirs", "--fs", "ext2"], "at most 64,998 subdirectories, not 150,000"),
        (["subdirs", "--mkfs-options", "-O ^dir_nlink", "--scale", "0.44"], "not 66,000"),
    ],
)
def test_bad_arguments_are_refused(cli, arguments, phrase):
    cli("bench", *arguments).assert_refused(phrase)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "phase"),
        ('[[phase]]\nname = "../x"\nrun = ""', "name"),
        ('[[phase]]\nname = "a"\nrun = ""\n' * 2, "same name"),
        ('files = ["gone"]\n[[phase]]\nname = "a"\nrun = ""', "no file"),
    ],
)
def test_a_bad_workload_file_is_refused(cli, tmp_path, text, phrase):
    cli("bench", workload_file(tmp_path, text)).assert_refused("mine.toml", phrase)


def test_a_side_cannot_name_a_device(cli, tmp_path):
    side = side_file(tmp_path / "side.toml", device=tmp_path / "disk")
    cli("bench", "ports", "--side", side).assert_refused("unknown field `device`")


@pytest.mark.live
def test_a_real_device_must_be_confirmed_and_unmounted(cli, tmp_path, home):
    with scratch_filesystem(size=64 << 20, directory=tmp_path, partition=True) as scratch:
        (scratch.path / "precious").write_text("data")
        bench = ["bench", "ports", "--scale", "0.001", "--device"]
        cli(*bench, scratch.device).assert_refused("not confirmed")
        cli(*bench, scratch.device, "--confirm", scratch.disk).assert_refused("not confirmed")
        for device in (scratch.device, scratch.disk):
            cli(*bench, device, "--confirm", device).assert_refused("is mounted")
        cli(*bench, scratch.image, "--confirm", scratch.image).assert_refused("not a disk device")
        scratch.remount()
        assert (scratch.path / "precious").read_text() == "data"


def check_known(document, runs):
    assert [run["seed"] for run in document["runs"]] == list(range(1, runs + 1))
    for run in document["runs"]:
        direct, idle = run["phases"]
        # The rest are the inodes, the directory and the unmount.
        assert 211 < direct["requests"] < 211 + 25
        assert 0 < idle["requests"] < 25
        assert idle["real"] >= 0.2
        assert idle["dead"] == pytest.approx(idle["real"] - idle["user"] - idle["sys"])
        assert (run["lost_events"], run["alloc"]["extents"]) == (0, 1)


def known_arguments(tmp_path, **keys):
    side = side_file(tmp_path / "side.toml", mount_options="noatime", setup=": >set-up", **keys)
    return ["bench", workload_file(tmp_path, KNOWN), "--side", side, "--json"]


@pytest.mark.live
def test_a_known_workload_and_comparing_its_results(cli, tmp_path, home):
    saved, captures = tmp_path / "result.json", tmp_path / "captures"
    arguments = [*known_arguments(tmp_path), "--runs", 3, "-o", saved, "--captures", captures]
    document = cli(*arguments).json
    check_known(document, runs=3)
    if build_id := document["build_ids"].get("kernel"):
        assert bytes.fromhex(build_id) in Path("/sys/kernel/notes").read_bytes()
    cli(*arguments).assert_refused("exists", "--force")

    for path, name in ((saved, "direct.requests"), (captures, "requests")):
        metrics = {row["name"]: row for row in cli("compare", path, path, "--json").json["metrics"]}
        assert (metrics[name]["a"]["n"], metrics[name]["significant"]) == (3, False)
    single = cli("compare", captures / "mine-1.seek", captures / "mine-2.seek")
    assert "No verdict: too few runs" in single.out


@pytest.mark.live
def test_a_failing_mkfs_is_explained(cli, home):
    outcome = cli("bench", "ports", "--scale", "0.001", "--mkfs-options", "-O nonesuch")
    outcome.assert_refused("mkfs failed", "nonesuch")


@pytest.mark.live
def test_a_bad_mount_option_is_explained_once(cli, home):
    outcome = cli("bench", "ports", "--scale", "0.001", "--mount-options", "nonesuch")
    outcome.assert_refused("mount failed", "Check the mount options")
    assert outcome.err.count("Unknown parameter 'nonesuch'") == 1


@pytest.mark.live
def test_on_a_host_with_an_old_kernel(cli, tmp_path, home, monkeypatch):
    use_old_mount(tmp_path, monkeypatch)
    # A mock ssh: it prints a login banner, and runs its last argument here.
    (tmp_path / "ssh").write_text('for last; do :; done; echo Welcome; exec sh -c "$last"')
    monkeypatch.setenv("SEEKSCOPE_SSH", f"sh {tmp_path / 'ssh'}")
    check_known(cli(*known_arguments(tmp_path, host="example")).json, runs=1)


@pytest.mark.live
@pytest.mark.extended
def test_a_failing_phase_is_explained(cli, tmp_path, home):
    failing = workload_file(tmp_path, '[[phase]]\nname = "a"\nrun = "echo oops; false"')
    cli("bench", failing).assert_refused("phase a failed: oops")


@pytest.mark.live
@pytest.mark.extended
def test_on_a_confirmed_device(cli, tmp_path, home):
    with scratch_filesystem("xfs", 512 << 20, directory=tmp_path) as scratch:
        scratch.unmount()
        device = ["--device", scratch.device, "--confirm", scratch.device]
        check_known(cli(*known_arguments(tmp_path), *device).json, runs=1)


@pytest.mark.live
@pytest.mark.extended
def test_a_signal_in_mid_phase_releases_everything(tmp_path, home):
    os.mkfifo(tmp_path / "begun")
    text = f'[[phase]]\nname = "a"\nrun = "echo >{tmp_path}/begun; sleep 600"'
    command = [sys.executable, "-m", "seekscope", "bench", workload_file(tmp_path, text)]
    with subprocess.Popen(command) as process:
        (tmp_path / "begun").read_text()
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.live
def test_kill_9_in_mid_phase_leaves_nothing(tmp_path, home):
    os.mkfifo(fifo := tmp_path / "fifo")
    text = f'[[phase]]\nname = "a"\nrun = "read -r _ <{fifo}"'
    command = [sys.executable, "-m", "seekscope", "bench", workload_file(tmp_path, text)]
    with subprocess.Popen(command) as process, fifo.open("w"):
        assert list(home.glob("*/job.sh"))
        process.kill()
    deadline = time.monotonic() + 30
    while any(home.iterdir()) or str(home) in subprocess.getoutput("losetup --all"):
        assert time.monotonic() < deadline, list(home.iterdir())
        time.sleep(0.05)


@pytest.mark.guest
@pytest.mark.extended
def test_in_a_guest_with_settings(cli, tmp_path, home):
    need_tools("bpftrace")
    arguments = known_arguments(tmp_path, kernel=kernel_tree())
    with (tmp_path / "side.toml").open("a") as side:
        side.write('[settings]\n"vm.vfs_cache_pressure" = 77\n')
        side.write('"/sys/fs/ext4/{device}/inode_readahead_blks" = 2\n')
    check = "grep -x 77 /proc/sys/vm/vfs_cache_pressure; grep -x 2 /sys/fs/ext4/vda/inode_read*"
    workload_file(tmp_path, KNOWN.replace("sleep 0.2", f"sleep 0.2; {check}"))
    document = cli(*arguments).json
    check_known(document, runs=1)
    assert all(document["build_ids"][name] for name in ("kernel", "ext4"))


@pytest.mark.freebsd
def test_on_freebsd(cli):
    host = ["--fs", "ufs", "--size", "2G", "--host", os.environ["SEEKSCOPE_TEST_FREEBSD"]]
    (run,) = cli("bench", "ports", "--scale", "0.02", *host, "--json").json["runs"]
    assert (run["faults"], run["unchecked"]) == ([], [])
    assert run["phases"][1]["requests"] >= 277  # It reads as many files, cold.
    assert run["phases"][1]["real"] > 0
    cli("bench", "subdirs", *host).assert_refused("subdirectories, not 150000")


@pytest.mark.live
@pytest.mark.extended
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_150000_directories(cli, home, fs):
    (run,) = cli("bench", "subdirs", "--fs", fs, "--json").json["runs"]
    phases = {phase["name"]: phase for phase in run["phases"]}
    assert list(phases) == ["mkdir", "write", "read", "rm"]
    assert phases["read"]["requests"] + run["lost_events"] >= 100_000
    assert 100_000 - run["lost_events"] <= run["alloc"]["extents"] <= 100_000


@pytest.mark.live
@pytest.mark.extended
def test_the_documented_command_of_case_4_finds_the_huge_directory(cli, home):
    command = re.search(r"sudo seekscope (bench .*)", (REPOSITORY / "docs/cases.md").read_text())
    said = " ".join(cli(*command[1].split()).out.split())
    assert re.search(r"huge-directory: .* 52,500 are directories: 81% of the 64,998", said), said


@pytest.mark.live
@pytest.mark.extended
@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
@pytest.mark.parametrize("name", ["nearly-full", "parallel", "fsync"])
def test_the_stressing_workloads_run_and_are_healthy(cli, home, name, fs):
    (run,) = cli("bench", name, "--fs", fs, "--scale", 0.05, "--json").json["runs"]
    assert (run["faults"], run["unchecked"], run["lost_events"]) == ([], [], 0)
    if name == "fsync":
        append = run["phases"][0]
        assert append["flushes"] >= 100
        assert append["parts"]["metadata" if fs == "btrfs" else "journal"]["requests"] >= 100
        assert append["parts"]["data"]["bytes"] == 100 * 4096


@pytest.mark.live
def test_the_parts_agree_with_dumpe2fs(cli, tmp_path, home):
    arguments = ["srctree", "--scale", 0.02, "--size", "1G", "--captures", tmp_path, "--json"]
    (run,) = cli("bench", *arguments).json["runs"]
    with scratch_filesystem(size=1 << 30, seed=1, directory=tmp_path) as twin:
        groups = subprocess.check_output(["dumpe2fs", twin.device], text=True)
        root, journal = (
            [*map(int, subprocess.check_output(["debugfs", "-R", request, twin.device]).split())]
            for request in ("blocks <2>", "blocks <8>")
        )
    spans = re.findall(r"(?:bitmap|table|superblock|descriptors) at (\d+)(?:-(\d+))?", groups)
    fixed = {block for a, b in spans for block in range(int(a), int(b or a) + 1)}
    metadata = {*fixed, *root, *journal}
    with open_capture(tmp_path / "srctree-1.seek") as capture:
        marks = capture.table("marks")["time"]
        copy = capture.table("io").filter(pl.col("time").is_between(marks[1], marks[2], "left"))
    blocks = (copy.filter(pl.col("sectors") > 0)["sector"] // 8).to_list()
    phase = run["phases"][0]
    inodes, commits = (phase["parts"][part]["requests"] for part in ("inodes", "journal"))
    # The root directory predates the trace, so it counts as inodes. So does the journal's
    # superblock when umount writes it, which it does more often after more commits.
    assert inodes + commits == sum(block in metadata for block in blocks)
    in_journal = [block for block in blocks if block in journal]
    assert len(in_journal) - in_journal.count(journal[0]) <= commits <= len(in_journal)
    sizes = [entry.size for entry in source_tree(0.02, 1).entries]
    assert phase["parts"]["data"]["bytes"] == sum(-(-size // 4096) * 4096 for size in sizes)
    total = sum(part["seconds"] for part in phase["parts"].values())
    assert total == pytest.approx(phase["modelled_seconds"])


def test_a_guest_must_run_the_code_that_was_named():
    check_build_ids({"kernel": None, "ext4": "aa", "jbd2": "bb"}, {"kernel": "cc", "ext4": "aa"})
    with pytest.raises(SeekscopeError, match="ext4 has build id dd, not the aa"):
        check_build_ids({"ext4": "aa"}, {"ext4": "dd"})
