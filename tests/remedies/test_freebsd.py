# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FreeBSD's commands: against the options that 15.1 takes, and run on a FreeBSD machine."""

import os
import re
import shlex

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.capture.manifest import FileSystemInfo, Host, Manifest
from seekscope.capture.reader import Capture
from seekscope.remedies import (
    deeper,
    disk_order,
    fresh_copy,
    keep_names,
    nfs_caching,
    no_sync,
    noatime,
    soft_updates,
    tunefs,
)
from tests.support import recordings
from tests.support.freebsd import host, on_machine

# From tunefs.c, mount.c, ffs_vfsops.c and libarchive's cmdline.c.
FLAGS = {
    "tunefs": set("AaefjJkLlmNnopsSt"),
    "mount": set("adFfLlnoprtuvw"),
    "tar": set("aBbCcfHhIJjkLlmnOoPpqrSsTtUuvWwXxyZz"),
}
TAR_WORDS = {"acls", "xattrs", "null", "no-recursion", "read-sparse", "numeric-owner"}
UFS_OPTIONS = {
    "current",
    "acls",
    "async",
    "noatime",
    "noexec",
    "nosuid",
    "sync",
    "nosync",
    "ro",
    "rw",
}


def fixes(path, device, options=("local", "synchronous")):
    """The fixes for a recorded untar, as if it had been made at `path`."""
    capture = recordings.untar("15.1")
    manifest, filesystem = capture.manifest, capture.manifest.filesystem
    manifest.host.system, manifest.path, manifest.probes = "FreeBSD", path, ["alloc", "names"]
    manifest.settings["kern.maxvnodes"] = "54321"
    filesystem.mount_point, filesystem.device = os.path.dirname(path), device
    filesystem.options = [*options]
    modules = (deeper, disk_order, fresh_copy, keep_names, no_sync, noatime, soft_updates, tunefs)
    offers = [module.offer(Assessment(capture)) for module in modules]
    return {remedy.id: remedy.fix().command for remedy in offers}


def test_the_commands_use_only_options_that_freebsd_takes():
    checked = set()
    for command in fixes("/mnt/tree", "/dev/md0").values():
        for part in re.split(r"&&|;", command.strip("()")):
            program, *words = shlex.split(part)
            if program not in FLAGS:
                continue
            checked.add(program)
            assert {word[2:] for word in words if word.startswith("--")} <= TAR_WORDS
            assert (
                set("".join(word[1:] for word in words if re.match(r"-\w", word))) <= FLAGS[program]
            )
            if program == "mount":
                assert set(words[words.index("-o") + 1].split(",")) <= UFS_OPTIONS
    assert checked == set(FLAGS)


def test_a_deeper_copy_states_its_depth_and_its_place():
    # 27 groups are no longer spread over from six levels down. The untar was at the top.
    assert (
        fixes("/mnt/tree", "/dev/md0")["deeper"]
        == "seekscope copy /mnt/tree /mnt/tree.deep/d/d/d/d/d"
    )


@pytest.mark.parametrize(
    ("extra", "name", "words"),
    [([], "nfs-nocto", "nocto,actimeo=600"), (["nametimeo=0"], "nfs-caching", "nametimeo=0")],
)
def test_an_nfs_share_is_never_unmounted(extra, name, words):
    info = FileSystemInfo(
        type="nfs", device="server:/e", mount_point="/n", options=["cto", "read-only", *extra]
    )
    manifest = Manifest(source="record", host=Host(system="FreeBSD"), filesystem=info)
    fix = nfs_caching.offer(Assessment(Capture.from_tables(manifest, {}))).fix()
    assert (fix.id, fix.command) == (name, None)
    assert words in fix.summary
    assert "fstab" in fix.summary


@pytest.fixture
def memory_disk():
    """A UFS without soft updates, mounted with sync and nosuid, that holds a small tree."""
    script = """set -e; point=$(mktemp -d); device=/dev/$(mdconfig -s 64m)
        newfs $device >/dev/null; tunefs -n disable $device >&2; mount -o sync,nosuid $device $point
        mkdir -p $point/tree/sub; echo text >"$point/tree/sub/a b"; truncate -s 1g $point/tree/hole
        setextattr user note kept $point/tree/hole; echo $point $device"""
    point, device = on_machine(script).decode().split()
    yield point, device
    on_machine(f"umount {point}; mdconfig -d -u {device}; rmdir {point}")


@pytest.mark.freebsd
def test_remounts_and_tunefs_as_printed(memory_disk):
    point, device = memory_disk
    commands = fixes(f"{point}/tree", device)
    listed = on_machine(
        f"set -e; {commands['noatime']}; {commands['no-sync']}; mount -p | grep {point}"
    )
    assert set(listed.decode().split()[3].split(",")) == {"rw", "noatime", "nosuid"}

    assert on_machine(f"{commands['soft-updates']} >&2 || echo refused") == b"refused\n"
    tuned = on_machine(
        f"set -e; umount {point}; {commands['soft-updates']}; {commands['tunefs']}; "
        f"tunefs -p {device} 2>&1; mount {device} {point}; cat {point}/tree/sub/*"
    ).decode()
    size, files = re.findall(r"-[fs] (\d+)", commands["tunefs"])
    for line in (r"\(-n\) +enabled", rf"\(-f\) +{size}", rf"\(-s\) +{files}", "text"):
        assert re.search(line, tuned)


@pytest.mark.freebsd
def test_the_sysctl_as_printed():
    script = """old=$(sysctl -n kern.maxvnodes); {} >&2
        sysctl -n kern.maxvnodes; sysctl kern.maxvnodes=$old >&2"""
    assert int(on_machine(script.format(fixes("/mnt/tree", "/dev/md0")["maxvnodes"]))) == 2 * 54321


@pytest.mark.freebsd
def test_the_backup_as_printed_with_find_in_place_of_order(memory_disk):
    point, device = memory_disk
    restored = on_machine(
        f"""set -e; cd {point}; seekscope() {{ find "$3" -depth -print0; }}
        {fixes(f"{point}/tree", device)["disk-order"]}
        mkdir out; tar -C out -xpf backup.tar; cd out{point}/tree
        cat sub/*; getextattr -q user note hole; stat -f %z hole"""
    )
    assert restored.split() == [b"text", b"kept", b"%d" % (1 << 30)]


@pytest.mark.freebsd
@pytest.mark.parametrize("name", ["fresh-copy", "deeper"])
def test_a_copy_as_printed_from_here(cli, memory_disk, name):
    point, device = memory_disk
    _, *arguments = shlex.split(fixes(f"{point}/tree", device)[name])
    outcome = cli(*arguments, "--host", host())
    assert outcome.status == 0, outcome.err
    copied = on_machine(
        f"cd {arguments[-1]}; cat sub/*; getextattr -q user note hole; stat -f %z hole"
    )
    assert copied.split() == [b"text", b"kept", b"%d" % (1 << 30)]
