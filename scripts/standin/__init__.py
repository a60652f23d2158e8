# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Timed stand-in disks for the tests and benchmarks. They need Linux, root, gcc and libfuse 3.

A stand-in lets a stopwatch check that seekscope measures and calibrates whatever device it is
given. It is no evidence about real drives.
"""

import contextlib
import dataclasses
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seekscope.base.programs import run_tool
from seekscope.lab.scratch import Scratch

KINDS = ("cached drive", "uncached drive", "network volume")

_KIB = 1024
# Releases the stand-in when its stdin ends, so also after a kill -9. See lab/scratch.py.
_CLEAN_UP = """
trap '' HUP INT TERM
PATH=$PATH:/usr/sbin:/sbin
read -r _
umount "$1/mnt" || umount --lazy "$1/mnt"
losetup --noheadings --output NAME --associated "$1/file" | xargs -r losetup --detach
umount "$1/file" || umount --lazy "$1/file"
rm -f "$1/file" "$1/disk"
rmdir "$1/mnt" "$1"
"""


class Figures(NamedTuple):
    """A made-up device, in seconds and bytes, as disk.c takes it."""

    overhead: float
    rate: float
    turn: float = 0
    settle: float = 0
    stroke: float = 0
    segments: int = 0
    ahead: float = 0
    behind: float = 0


def draw_figures(kind: str, seed: int) -> Figures:
    """Return a device of one of KINDS, or "flash"."""
    draw = random.Random(f"{kind} {seed}")
    if kind == "network volume":
        return Figures(overhead=draw.uniform(0.6e-3, 2e-3), rate=draw.uniform(120e6, 400e6))
    if kind == "flash":
        return Figures(overhead=draw.uniform(0.05e-3, 0.1e-3), rate=draw.uniform(500e6, 3000e6))
    drive = Figures(
        overhead=draw.uniform(0.05e-3, 0.2e-3),
        rate=draw.uniform(100e6, 240e6),
        turn=60 / draw.choice([5400, 7200, 10000]),
        settle=draw.uniform(0.5e-3, 1.5e-3),
        stroke=draw.uniform(8e-3, 18e-3),
    )
    if kind == "uncached drive":
        return drive._replace(segments=1, ahead=draw.uniform(32, 128) * _KIB)
    return drive._replace(
        segments=draw.randint(16, 96),
        ahead=draw.uniform(384, 1536) * _KIB,
        behind=draw.uniform(64, 512) * _KIB,
    )


@contextlib.contextmanager
def on_standin(scratch: Scratch, figures: Figures) -> Iterator[Scratch]:
    """Yield the file system of `scratch`, mounted cold from a timed loop device instead."""
    home = Path(tempfile.mkdtemp(prefix="seekscope-standin-"))
    with subprocess.Popen(
        ["/bin/sh", "-c", _CLEAN_UP, "seekscope-janitor", home],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    ):
        (home / "mnt").mkdir()
        (home / "file").touch()
        flags = run_tool(["pkg-config", "--cflags", "--libs", "fuse3"]).split()
        source = Path(__file__).with_name("disk.c")
        run_tool(["gcc", "-O2", "-o", home / "disk", source, *flags, "-lm"])
        scratch.unmount()
        run_tool([home / "disk", scratch.image, home / "file"], stdin=" ".join(map(str, figures)))
        attach = ["losetup", "--find", "--show", "--direct-io=on", str(home / "file")]
        device = Path(run_tool(attach).strip())
        timed = dataclasses.replace(scratch, path=home / "mnt", device=device, disk=device)
        timed.mount()
        yield timed
    scratch.mount()


def make_cold(timed: Scratch) -> None:
    """Empty the kernel's caches for a stand-in, and its own, which can hold a small tree whole."""
    timed.remount()
    timed.path.with_name("file").touch()


def time_cold(timed: Scratch, script: str) -> float:
    """Return the real seconds that a shell script takes at the top of a cold stand-in."""
    make_cold(timed)
    started = time.perf_counter()
    subprocess.run(["sh", "-ec", script], cwd=timed.path, check=True)
    return time.perf_counter() - started
