# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Nothing is lost under writers, kill -9 or a full disk. tests/kernels cuts the power."""

import contextlib
import fcntl
import io
import json
import mmap
import os
import random
import shutil
import struct
import subprocess
import sys
import threading
import time

import pytest

from seekscope.base.portable import PortableProgram
from seekscope.relayout.moves import Relayout
from tests.support.aged import (
    FILE_SYSTEMS,
    METHODS,
    check_filesystem,
    first_blocks,
    identity,
    items_of,
    scattered,
    sync,
)

pytestmark = pytest.mark.live
EVERY = pytest.mark.parametrize("fs", FILE_SYSTEMS)
SHUT_DOWN, DROP_THE_LOG = 0x8004587D, struct.pack("I", 2)
MOVE = ("--disk", "hdd-uncached", "--json", "--yes")


@contextlib.contextmanager
def mover(fs, top, items):
    """Yield it, and its events as they come."""
    arguments = {"path": os.fsencode(top), "items": items, "method": METHODS[fs]}
    with PortableProgram("mover.main", {**arguments, "unshare": False, "rate": None}, None) as it:
        yield it, map(json.loads, io.BufferedReader(it.stdout))


def by_write(path, block):
    with path.open("r+b") as file:
        file.write(block)


def by_direct_write(path, block):
    descriptor = os.open(path, os.O_WRONLY | os.O_DIRECT)
    with mmap.mmap(-1, len(block)) as aligned:
        aligned.write(block)
        os.write(descriptor, aligned)
    os.close(descriptor)


def by_mapping(path, block):
    with path.open("r+b") as file:
        mapping = mmap.mmap(file.fileno(), len(block))
    with mapping:
        mapping.write(block)


@EVERY
@pytest.mark.parametrize("rounds", [1, pytest.param(20, marks=pytest.mark.extended)])
def test_writers_lose_nothing(fs, rounds):
    with scattered(fs) as (scratch, top, paths):
        large = [path for path in paths if path.stat().st_size >= 8192][:150]
        expected, before = {path: path.read_bytes() for path in large}, identity(top)
        stop, writes = threading.Event(), []

        def keep_writing(write, own):
            draw = random.Random(write.__name__)
            while not stop.wait(0.002):
                path, block = draw.choice(own), draw.randbytes(8192)
                write(path, block)
                expected[path] = block + expected[path][8192:]
                writes.append(write)

        ways = (by_write, by_direct_write, by_mapping)
        threads = [
            threading.Thread(target=keep_writing, args=(way, large[at::3]))
            for at, way in enumerate(ways)
        ]
        for thread in threads:
            thread.start()
        events = []
        for seed in range(rounds):
            with mover(fs, top, items_of(top, paths, random.Random(seed))) as (_, each):
                events += [event[0] for event in each]
        stop.set()
        for thread in threads:
            thread.join()
        assert ({*events}, {*writes}) == ({"moved", "skipped", "done"}, {*ways})
        check_filesystem(scratch)
        after = identity(top)
        for path in large:
            name = b"./" + os.fsencode(path.relative_to(top))
            assert after.pop(name)["inode"][:2] == before.pop(name)["inode"][:2]
            assert path.read_bytes() == expected[path]
        assert after == before


def test_an_fdatasync_just_after_the_exchange_survives_a_crash():
    with scattered("ext4") as (scratch, top, paths):
        items = items_of(top, paths, random.Random(1))
        with mover("ext4", top, items) as (_, events):
            path = top / os.fsdecode(items[next(events)[1]][0])
            with path.open("r+b", buffering=0) as file:
                file.write(b"acknowledged")
                os.fdatasync(file)
                fcntl.ioctl(file, SHUT_DOWN, DROP_THE_LOG)
        scratch.remount()
        assert path.read_bytes().startswith(b"acknowledged")


def seconds_to_finish(fs, top, items):
    with mover(fs, top, items) as (_, events):
        began = time.monotonic()
        assert [*events][-1] == ["done"]
        return time.monotonic() - began


@EVERY
@pytest.mark.parametrize("kills", [3, pytest.param(100, marks=pytest.mark.extended)])
@pytest.mark.timeout(900)
def test_kill_9_at_random_moments(fs, kills):
    with scattered(fs) as (scratch, top, paths):
        before, free, draw = identity(top), shutil.disk_usage(top).free, random.Random(1)
        killed = midway = 0
        while killed < kills or not midway:
            # The mover yields to other programs, so its time changes with the machine's load.
            seconds = seconds_to_finish(fs, top, items_of(top, paths, draw))
            with mover(fs, top, items_of(top, paths, draw)) as (program, events):
                time.sleep(draw.uniform(0.1, 1) * seconds)
                program.kill()
                seen = [event[0] for event in events]
            killed += "done" not in seen
            midway += {*seen} == {"moved"}
            assert identity(top) == before
        print(f"{killed} kills, {midway} of them between two moves")
        check_filesystem(scratch)
        assert identity(top) == before
        assert shutil.disk_usage(top).free > free - (1 << 20)


def test_killing_the_command_ends_its_mover():
    with scattered("ext4", files=900) as (scratch, top, paths):
        before, places = identity(top), first_blocks(paths)
        command = [sys.executable, "-m", "seekscope", "relayout", top, *MOVE, "--rate", "4M"]
        with subprocess.Popen(command) as process:
            while first_blocks(paths) == places:
                assert process.poll() is None
            process.kill()
        while subprocess.run(["fuser", "-sm", scratch.path]).returncode == 0:
            time.sleep(0.1)
        assert {*places} & {*first_blocks(paths)}
        check_filesystem(scratch)
        assert identity(top) == before


def fill(path):
    with contextlib.suppress(OSError), path.open("ab", buffering=0) as file:
        for size in (16 << 20, 1 << 20, 4096):
            with contextlib.suppress(OSError):
                while True:
                    os.posix_fallocate(file.fileno(), path.stat().st_size, size)


@EVERY
def test_a_disk_that_is_full_or_fills_meanwhile(cli, fs):
    with scattered(fs, 320 << 20) as (scratch, top, paths):
        before, job = identity(top), Relayout(path=top, disk="hdd-uncached")
        plan, filler = job.plan(job.scan()), scratch.path / "filler"
        fill(filler)
        assert job.move(plan, lambda *_: None).stopped == "there is too little free space"
        outcome = cli("relayout", top, *MOVE)
        assert (outcome.status, "too little free space" in outcome.err) == (2, True)

        filler.unlink()
        sync(top)
        with mover(fs, top, items_of(top, paths, random.Random(1))) as (_, events):
            next(events)
            fill(filler)
            assert [*events][-1] == ["done"]
        check_filesystem(scratch)
        assert identity(top) == before


def test_broken_free_space_stops_it(cli):
    with scattered("ext4", 64 << 20) as (scratch, top, paths):
        job, places = Relayout(path=top, disk="hdd-uncached"), first_blocks(paths)
        plan = job.plan(job.scan())
        fill(scratch.path / "filler")
        holes = range(0, (scratch.path / "filler").stat().st_size, 8192)
        commands = "".join(f"fpunch {start} 4096\n" for start in holes)
        subprocess.run(["xfs_io", scratch.path / "filler"], input=commands, text=True, check=True)
        sync(top)
        assert "too broken" in job.move(plan, lambda *_: None).stopped
        assert "too broken" in cli("relayout", top, *MOVE).json["stopped"]
        assert first_blocks(paths) == places
