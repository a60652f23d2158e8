# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A side: the file system, settings and machine that a workload runs on."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.text import read_toml
from seekscope.base.units import parse_duration, parse_size
from seekscope.bench.workload import ParameterValue
from seekscope.filesystems.filesystem import DEFAULT_TYPE, FileSystem
from seekscope.filesystems.known import filesystem_named, scratch_types
from seekscope.filesystems.systems import FREEBSD

_Words = str | list[str]


class Side(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A side's TOML file. It has no key for a real device, so that no file can erase one."""

    fs: str
    size: str | Annotated[int, Meta(gt=0)] | None = None
    mkfs_options: _Words = []
    mount_options: _Words = []
    setup: _Words = []  # Shell commands, run at the root of the new file system.
    settings: dict[str, str | int] = {}  # sysctl names, or paths under /sys.
    parameters: dict[str, ParameterValue] = {}  # The workload's.
    delay: str | None = None  # NFS's round trip.
    kernel: str | None = None
    modules: _Words = []
    host: str | None = None
    image: str | None = None  # A FreeBSD disk image. The kernel and the modules are put into it.
    command: str | None = None  # What the workload `application` runs.

    @property
    def in_guest(self) -> bool:
        """Whether it runs in a virtual machine of its own."""
        return bool(self.kernel or self.image)

    @property
    def filesystem(self) -> FileSystem:
        """What is known about its type of file system."""
        return filesystem_named(self.fs)

    @property
    def mkfs_words(self) -> list[str]:
        """The options for mkfs. "-b 1024" may be one item or two."""
        return [word for item in _as_list(self.mkfs_options) for word in shlex.split(item)]

    @property
    def mount_words(self) -> list[str]:
        """The options for mount, without any -o."""
        words = re.split(r"[\s,]+", " ".join(_as_list(self.mount_options)))
        return [word for word in words if word not in ("", "-o")]

    @property
    def setup_script(self) -> str:
        """The setup commands, one a line."""
        return "\n".join(_as_list(self.setup))

    @property
    def module_paths(self) -> list[Path]:
        """The modules that take the place of the kernel's own."""
        return [Path(name) for name in _as_list(self.modules)]

    @property
    def size_bytes(self) -> int | None:
        """The size of the file system, if the workload is not to choose it."""
        return parse_size(self.size) if isinstance(self.size, str) else self.size

    @property
    def delay_seconds(self) -> float:
        """The round trip to add between NFS's client and server."""
        return parse_duration(self.delay or "0")


def _as_list(words: _Words) -> list[str]:
    return [words] if isinstance(words, str) else words


def read_side(path: Path) -> Side:
    """Return the side in a TOML file. Its kernel, modules and image are relative to that."""
    side = read_toml(
        path, Side, f"A side has fs, and may have {', '.join(Side.__struct_fields__[1:])}."
    )
    if side.kernel:
        side.kernel = str(path.parent / Path(side.kernel).expanduser())
    if side.image:
        side.image = str(path.parent / Path(side.image).expanduser())
    side.modules = [str(path.parent / module.expanduser()) for module in side.module_paths]
    try:
        _check_side(side)
    except SeekscopeError as error:
        raise SeekscopeError(f"{printable(path)}: {error.problem}", error.remedy) from error
    return side


def build_side(path: Path | None, **overrides: object) -> Side:
    """Return the side in `path`, or the default side, with those `overrides` that are set."""
    given = {name: value for name, value in overrides.items() if value not in (None, [])}
    side = msgspec.structs.replace(read_side(path) if path else Side(fs=DEFAULT_TYPE), **given)
    _check_side(side)
    return side


def _check_side(side: Side) -> None:
    """Refuse a side whose keys are invalid or contradict each other."""
    if side.fs not in scratch_types():
        raise SeekscopeError(
            f"no file system {side.fs!r}", f"Choose one of {', '.join(scratch_types())}."
        )
    if "" in (side.kernel, side.host, side.image):
        raise SeekscopeError("the kernel, image or host is empty", "Leave it out to run here.")
    if side.in_guest and side.host:
        raise SeekscopeError("a side has both a guest and a host", "A guest boots here, in QEMU.")
    if side.module_paths and not side.in_guest:
        raise SeekscopeError("modules load only in a guest", "Name the kernel they were built for.")
    if side.in_guest and not side.filesystem.is_pooled:
        _check_system(side)
    if side.filesystem.remote and not side.kernel:
        raise SeekscopeError(
            "NFS runs only in a guest, since it starts a server and slows the loopback",
            "Name a kernel, such as /boot/vmlinuz-RELEASE.",
        )
    if side.delay_seconds and not side.filesystem.remote:
        raise SeekscopeError("a delay applies only to NFS", "Choose the file system nfs.")
    if side.size_bytes == 0:
        raise SeekscopeError("a file system cannot have size 0", "Write it like 16G.")
    _check_words(side)


def _check_system(side: Side) -> None:
    if side.image and side.filesystem.system is not FREEBSD:
        raise SeekscopeError(
            f"an image is FreeBSD's, and there is no scratch {side.fs} there",
            "Choose the file system ufs, ext2fs or zfs.",
        )
    if not side.image and side.filesystem.system is FREEBSD:
        raise SeekscopeError(f"{side.fs} needs FreeBSD", "Name an image to put the kernel into.")


def _check_words(side: Side) -> None:
    try:
        words = [*side.mkfs_words, *side.mount_words, side.setup_script]
    except ValueError as error:
        raise SeekscopeError(f"bad mkfs options: {error}", "Quote them as in a shell.") from error
    words += [str(value) for value in (*side.settings.values(), side.kernel, side.host)]
    words += [side.image or "", side.command or ""]
    if any("\0" in word for word in [*words, *map(str, side.module_paths)]):
        raise SeekscopeError("a side holds a NUL character", "Remove it.")
    for name in side.settings:
        if not re.fullmatch(r"\w[\w.-]*|/sys/[\w./:{}-]+", name, re.ASCII):
            raise SeekscopeError(f"no setting {name!r}", "Give a sysctl name or a path in /sys.")
