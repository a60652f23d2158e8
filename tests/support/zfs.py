# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ZFS scenarios: run on FreeBSD or in a Linux guest, or saved from earlier runs.

SEEKSCOPE_TEST_ZFS names a directory with `kernel`, an unpacked kernel that has ZFS's modules, and
`root`, where its tools are unpacked. With SEEKSCOPE_TEST_SAVE=1, results become the fixtures.
"""

import lzma
import os
import random
import re
from pathlib import Path

from seekscope.analyses.assessment import Assessment
from seekscope.lab.guest import Guest
from seekscope.lab.kernels import open_kernel
from seekscope.lab.trees import source_tree
from seekscope.sources.agent.script import agent_script
from seekscope.sources.open import open_input
from seekscope.sources.scan import scan
from seekscope.sources.scan.program import ScanOptions
from seekscope.sources.zfs import scan as zfs_scan
from seekscope.sources.zfs import tree as zfs_tree
from tests.support import freebsd
from tests.support.needs import FIXTURES, REPOSITORY

RECORDINGS = FIXTURES / "zfs"
TREE = source_tree(0.08)


def _members():
    """Half of the files compress, and half do not."""
    draw = random.Random(1)
    contents = {
        entry.path: None
        if entry.is_dir
        else draw.randbytes(entry.size // (1 + at % 2)).ljust(entry.size)
        for at, entry in enumerate(TREE.entries)
    }
    scenario = (REPOSITORY / "tests/zfs/scenario.sh").read_bytes()
    return {"scenario": scenario, "agent": agent_script(), "input": freebsd.tar_of(contents)}


def use_zfs():
    """The lines of a guest's job that make ZFS ready."""
    root = Path(os.environ["SEEKSCOPE_TEST_ZFS"], "root")
    libraries = f"{root}/lib/x86_64-linux-gnu:{root}/usr/lib/x86_64-linux-gnu"
    return f"export PATH={root}/sbin:$PATH LD_LIBRARY_PATH={libraries}\nmodprobe -a loop zfs\n"


def _on_linux(kind, directory):
    for name, data in _members().items():
        (directory / name).write_bytes(data)
    with open_kernel(Path(os.environ["SEEKSCOPE_TEST_ZFS"], "kernel")) as kernel:
        job = f"{use_zfs()}mkdir -p /etc/zfs\nBACKEND=bpftrace sh scenario {kind}"
        result = Guest(kernel=kernel).run(job, directory, timeout=3000)
    assert result.status == 0, result.output + result.console
    return {file.name: file.read_bytes() for file in (directory / "out").iterdir()}


def play(system, kind, directory, *, live):
    """Put the results of a scenario in `directory`."""
    saved = RECORDINGS / f"{system}-{kind}.tar.xz"
    if not live:
        with saved.open("rb") as file:
            results = freebsd.files_in(file)
    elif system == "linux":
        results = _on_linux(kind, directory)
    else:
        results = freebsd.run_remotely(_members(), [kind])
    if live and os.environ.get("SEEKSCOPE_TEST_SAVE"):
        RECORDINGS.mkdir(exist_ok=True)
        saved.write_bytes(lzma.compress(freebsd.tar_of(results)))
    for name, data in results.items():
        (directory / name).write_bytes(data)


def scanned(results, state, top, monkeypatch, *, space=False):
    """A scan of the directory `top`, with zdb's answers as they were in that `state`."""
    parts = re.split(rb"(?m)^(?=    Object  lvl)", (results / f"{state}.objects").read_bytes())[1:]
    objects = {part.split(b"\n")[1].split()[0].decode(): part for part in parts}

    def run_zdb(arguments, _host):
        if part := {"-mm": "metaslabs", "-mmmm": "log"}.get(arguments[0]):
            return (results / f"{state}.{part}").read_bytes().splitlines(keepends=True)
        return b"".join(objects[ino] for ino in arguments[3:]).splitlines(keepends=True)

    (root,) = [ino for ino, part in objects.items() if f"\tpath\t/{top}\n".encode() in part]
    with open_input(results / "trace.spool") as capture:
        monkeypatch.setattr(scan, "describe", lambda *_: capture.manifest)
    capture.manifest.path += f"/{top}"
    monkeypatch.setattr(zfs_scan, "_prepare", lambda *_: [0, int(root)])
    for module in (zfs_scan, zfs_tree):
        monkeypatch.setattr(module, "run_zdb", run_zdb)
    found = scan.scan_tree(Path(capture.manifest.path), ScanOptions(space=space))
    return Assessment.on_disk(found, "hdd", None)
