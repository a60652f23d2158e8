# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Scenarios that run on a FreeBSD machine, and the saved results of earlier runs.

SEEKSCOPE_TEST_FREEBSD is an ssh destination that logs in as root. With SEEKSCOPE_TEST_SAVE=1,
what it returns becomes the fixtures of its release.
"""

import gzip
import io
import lzma
import os
import subprocess
import tarfile

import pytest

from seekscope.base.programs import ssh_command
from seekscope.lab.trees import source_tree
from seekscope.sources.agent.script import agent_script
from tests.support.needs import FIXTURES, REPOSITORY, need_tools

RECORDINGS = FIXTURES / "freebsd"
_SCRIPTS = REPOSITORY / "tests" / "freebsd" / "scenarios"
_SCRATCH_SERIAL = "seekscope-scratch"
_REMOTE = """
    work=$(mktemp -d /tmp/scenario.XXXXXX) && cd "$work" && tar -xf - || exit
    sh scenario "$@" >&2 </dev/null && cd out && tar -cf - *
    status=$?
    cd / && rm -rfx "$work"
    exit $status
"""


def tar_of(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if data is None:
                member.type = tarfile.DIRTYPE
            member.size = len(data or b"")
            archive.addfile(member, io.BytesIO(data or b""))
    return buffer.getvalue()


def _tree(_):
    # Contents that pack well, but are not zeros, which some tars write as holes.
    entries = source_tree(0.04).entries
    return tar_of({e.path: None if e.is_dir else b"x" * e.size for e in entries})


def _ext_image(fs_type):
    def make(directory):
        need_tools("mke2fs")
        image = directory / "input"
        features = "^has_journal,^orphan_file,^resize_inode"
        argv = ["mke2fs", "-t", fs_type, "-b", "1024", "-O", features, image, "16m"]
        subprocess.run(argv, check=True, capture_output=True)
        return gzip.compress(image.read_bytes())

    return make


def _scratch_nvme():
    """The NVMe disk whose serial number says that tests may erase it."""
    script = """
        for disk in $(sysctl -n kern.disks); do
            case $disk in nda*) [ "$(diskinfo -s "$disk")" != "$1" ] || echo "$disk" ;; esac
        done"""
    disks = on_machine(script, _SCRATCH_SERIAL).decode().split()
    if not disks:
        pytest.skip(f"needs an NVMe disk with the serial number {_SCRATCH_SERIAL}")
    return disks[:1]


# By name: the script, its arguments or what finds them, and what makes its input.
SCENARIOS = {
    "ufs2": ("ufs.sh", ["-U"], _tree),
    "ufs1": ("ufs.sh", ["-O1"], _tree),
    "ext2": ("ext2fs.sh", [], _ext_image("ext2")),
    "ext4": ("ext2fs.sh", [], _ext_image("ext4")),
    "names": ("names.sh", [], None),
    "nfs3": ("nfs.sh", ["nfsv3"], None),
    "nfs4": ("nfs.sh", ["nfsv4,minorversion=2"], None),
    "nullfs": ("nullfs.sh", [], None),
    "alias-link": ("alias.sh", [], None),
    "alias-nvme": ("alias.sh", _scratch_nvme, None),
    "gmirror": ("arrays.sh", ["mirror"], _tree),
    "gstripe": ("arrays.sh", ["stripe"], _tree),
    "owners": ("owners.sh", [], None),
    "pattern": ("pattern.sh", [], None),
    "probes": ("probes.sh", [], None),
}


def host():
    return os.environ["SEEKSCOPE_TEST_FREEBSD"]


def on_machine(script, *arguments, data=b""):
    """Run a sh script there, and return its output."""
    argv = ssh_command(host(), ["sh", "-c", script, "sh", *arguments])
    done = subprocess.run(argv, input=data, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def run_remotely(members, arguments):
    """Run the script `scenario` of `members` on the machine, and return the files that it made."""
    return files_in(io.BytesIO(on_machine(_REMOTE, *arguments, data=tar_of(members))))


def run_scenario(name, directory):
    """Run a scenario on the machine, and put its results in `directory`."""
    script, arguments, make_input = SCENARIOS[name]
    if callable(arguments):
        arguments = arguments()
    members = {
        "scenario": (_SCRIPTS / "common.sh").read_bytes() + (_SCRIPTS / script).read_bytes(),
        "agent": agent_script(),
        "input": make_input(directory) if make_input else b"",
    }
    results = run_remotely(members, arguments)
    if os.environ.get("SEEKSCOPE_TEST_SAVE"):
        release = on_machine("uname -r").decode().split("-")[0]
        (RECORDINGS / release).mkdir(parents=True, exist_ok=True)
        (RECORDINGS / release / f"{name}.tar.xz").write_bytes(lzma.compress(tar_of(results)))
    _write(results, directory)


def unpack_scenario(release, name, directory):
    """Put the saved results of a scenario in `directory`."""
    with (RECORDINGS / release / f"{name}.tar.xz").open("rb") as file:
        _write(files_in(file), directory)


def files_in(file):
    with tarfile.open(fileobj=file) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    return {
        name.removesuffix(".gz"): gzip.decompress(data) if name.endswith(".gz") else data
        for name, data in files.items()
    }


def _write(results, directory):
    for name, data in results.items():
        (directory / name).write_bytes(data)
