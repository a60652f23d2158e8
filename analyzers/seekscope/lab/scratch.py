# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Scratch file systems on sparse loop images. They need Linux and root."""

import contextlib
import errno
import fcntl
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.directories import work_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable
from seekscope.base.output import write_error
from seekscope.base.programs import find_tool, run_tool
from seekscope.base.units import SECTOR, format_bytes
from seekscope.filesystems.filesystem import DEFAULT_TYPE, FileSystem
from seekscope.filesystems.known import filesystem_named, loop_types

SECOND_PARTITION_OFFSET = 65 << 20

_FIRST_PARTITION_OFFSET = 1 << 20
_BLKFLSBUF = 0x1261
_RELEASE_SECONDS = 60

# Releases a scratch file system, on every path. It runs in its own session and waits for a line or
# the end of its stdin, so it also works after a kill -9. To be safe, it finds the loop device by
# its image, never by number, and removes nothing recursively.
_CLEAN_UP = """
trap '' HUP INT TERM
PATH=$PATH:/usr/sbin:/sbin
read -r _
umount "$1/mnt" || umount --lazy "$1/mnt"
rmdir "$1/mnt"
losetup --noheadings --output NAME --associated "$1/image" | xargs -r losetup --detach
rm -f "$1/image"
rmdir "$1"
"""


@dataclass
class Scratch:
    """A mounted scratch file system."""

    fs: str
    path: Path  # The mount point.
    device: Path  # What is mounted: `disk`, or its second partition.
    disk: Path  # The loop device.
    image: Path
    mount_options: Sequence[str]
    _cleaner_pipe: int

    def remount(self, mount_options: Sequence[str] | None = None) -> None:
        """Write everything out and mount again with cold caches, with new options if given."""
        self.unmount()
        self.mount(mount_options)

    def unmount(self) -> None:
        """Unmount, wait until the kernel has released the device, and drop its cached blocks."""
        run_tool(["umount", self.path], "Close its files and leave its directories first.")
        # A mount namespace that anyone has made since holds a copy of the mount, which would keep
        # the caches warm. Removing the mount point detaches every copy.
        self.path.rmdir()
        self.path.mkdir()
        descriptor = _open_when_free(self.device)
        try:
            fcntl.ioctl(descriptor, _BLKFLSBUF)
        finally:
            os.close(descriptor)

    def mount(self, mount_options: Sequence[str] | None = None) -> None:
        """Mount after `unmount`, with new options if given."""
        options = self.mount_options if mount_options is None else mount_options
        commands = filesystem_named(self.fs).mount_commands(
            str(self.device), str(self.path), options
        )
        remedy = f"Check the mount options, and that this kernel has {self.fs}."
        for command in commands:
            try:
                run_tool(command, remedy, pass_fds=[self._cleaner_pipe])
                break
            except SeekscopeError:
                if command is commands[-1]:
                    raise
        self.mount_options = options


def check_scratch() -> None:
    """Raise an error that says why, if no scratch file system can be made here."""
    if os.geteuid() != 0:
        raise SeekscopeError("a scratch file system needs root", "Run this with sudo.")
    if not os.path.exists("/dev/loop-control"):
        raise SeekscopeError(
            "a scratch file system needs Linux's loop devices",
            "Run `modprobe loop`, or start the container with --privileged.",
        )


@contextlib.contextmanager
def scratch_filesystem(
    fs: str = DEFAULT_TYPE,
    size: int = 2 << 30,
    *,
    mkfs_options: Sequence[str] = (),
    mount_options: Sequence[str] = (),
    seed: int = 0,
    partition: bool = False,
    directory: Path | None = None,
) -> Iterator[Scratch]:
    """Yield a new file system of `size` bytes, and release it however the process ends.

    The same `seed` gives the same layout. With `partition` it lies on the second partition of its
    disk, at SECOND_PARTITION_OFFSET. The image goes under `directory`, or $TMPDIR, or /var/tmp.
    """
    if fs not in loop_types():
        raise SeekscopeError(
            f"cannot make a scratch file system of type {fs!r}",
            f"Choose one of {', '.join(loop_types())}.",
        )
    find_tool(filesystem_named(fs).mkfs_command("")[0])
    check_scratch()
    with _self_cleaning_directory(directory) as (home, cleaner_pipe):
        image = home / "image"
        _make_image(image, size, partition)
        attach = ["losetup", "--find", "--show", *(["--partscan"] if partition else []), str(image)]
        disk = Path(run_tool(attach, pass_fds=[cleaner_pipe]).strip())
        device = _second_partition(disk) if partition else disk
        command = filesystem_named(fs).mkfs_command(str(device), mkfs_options, seed)
        remedy = f"Check the mkfs options, and that {format_bytes(size)} is enough for {fs}."
        run_tool(command, remedy, pass_fds=[cleaner_pipe])
        scratch = Scratch(fs, home / "mnt", device, disk, image, mount_options, cleaner_pipe)
        scratch.path.mkdir()
        scratch.mount()
        yield scratch


@contextlib.contextmanager
def cloned_filesystem(original: FileSystem, mount_options: Sequence[str]) -> Iterator[Scratch]:
    """Yield a scratch file system with the metadata of a mounted one, and zeros for all data.

    It only reads the original's device. What was changing meanwhile may be missing.
    """
    check_scratch()
    with _self_cleaning_directory(None) as (home, cleaner_pipe):
        image = home / "image"
        _copy_metadata(original, image, cleaner_pipe)
        attach = ["losetup", "--find", "--show", str(image)]
        disk = Path(run_tool(attach, pass_fds=[cleaner_pipe]).strip())
        scratch = Scratch(
            original.name, home / "mnt", disk, disk, image, mount_options, cleaner_pipe
        )
        scratch.path.mkdir()
        scratch.mount()
        yield scratch


def _copy_metadata(original: FileSystem, image: Path, cleaner_pipe: int) -> None:
    script, info = original.clone_script(), original.info
    if not (script and info.device and info.mount_point):
        raise SeekscopeError(f"no tool copies the metadata of this {original.name}")
    device, mount_point = (
        os.fsdecode(from_printable(each)) for each in (info.device, info.mount_point)
    )
    run_tool(["sync", "--file-system", mount_point])
    with open(device, "rb") as file:  # XFS writes past the device's own cache.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    command = ["sh", "-c", f"PATH=$PATH:/usr/sbin:/sbin; {script}", "sh", device, str(image)]
    run_tool(command, pass_fds=[cleaner_pipe])


@contextlib.contextmanager
def _self_cleaning_directory(parent: Path | None) -> Iterator[tuple[Path, int]]:
    """Yield a new directory, and the pipe to the stdin of the process that will clean it up.

    A child that inherits the pipe delays the clean-up until it ends, so that a mount still under
    way when this process is killed is not left behind.
    """
    parent = parent or work_directory()
    try:
        home = Path(tempfile.mkdtemp(prefix="seekscope-", dir=parent)).resolve()
    except OSError as error:
        raise write_error(parent, error) from error
    with subprocess.Popen(
        ["/bin/sh", "-c", _CLEAN_UP, "seekscope-janitor", home],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    ) as cleaner:
        assert cleaner.stdin
        try:
            yield home, cleaner.stdin.fileno()
        finally:
            cleaner.communicate(b"\n")


def _make_image(image: Path, size: int, partition: bool) -> None:
    try:
        with image.open("xb") as file:
            file.truncate(size + (SECOND_PARTITION_OFFSET if partition else 0))
    except OSError as error:
        raise write_error(image, error) from error
    if partition:
        first, second = _FIRST_PARTITION_OFFSET // SECTOR, SECOND_PARTITION_OFFSET // SECTOR
        table = f"label: dos\n{first},{second - first}\n{second},{size // SECTOR}\n"
        run_tool(["sfdisk", "--quiet", "--no-tell-kernel", image], stdin=table)


def _second_partition(disk: Path) -> Path:
    device = disk.with_name(f"{disk.name}p2")
    if not device.exists():
        # A kernel without the parser for this kind of table finds no partitions by itself.
        run_tool(["partx", "--add", disk])
    return device


def _open_when_free(device: Path) -> int:
    """Open `device` exclusively, which fails with EBUSY while a file system is still on it."""
    deadline = time.monotonic() + _RELEASE_SECONDS
    while True:
        try:
            return os.open(device, os.O_RDONLY | os.O_EXCL)
        except OSError as error:
            if error.errno != errno.EBUSY or time.monotonic() > deadline:
                raise SeekscopeError(
                    f"{device} was not released: {error.strerror}",
                    "Stop what still uses the scratch file system.",
                ) from error
        time.sleep(0.02)
