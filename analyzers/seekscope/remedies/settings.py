# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The reversible settings that `fix --apply` changes. Each can read itself and write itself.

The fix journal stores them as JSON, with a class's tag under the key "kind".
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable
from seekscope.base.programs import run_tool
from seekscope.filesystems.filesystem import FileSystem
from seekscope.filesystems.known import filesystem_of
from seekscope.filesystems.systems import System
from seekscope.portable.inode_flags import InodeFlag, read_flags, set_flag
from seekscope.sources.agent.connection import describe

_SYSCTL = re.compile(r"[a-z][\w.]*=\d+")


class GoneError(SeekscopeError):
    """The mount or file that a setting belongs to is no longer at its path."""


class Setting(Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """A setting of this machine, and the value that it should have."""

    target: str  # A sysctl's name, or a path as `printable` writes it.
    value: str
    identity: str = ""  # The mount's device or the file's inode, so that no other is changed.

    # Whether it is stored on the disk. The others end with their mount, or at a reboot.
    persistent: ClassVar[bool] = False

    @property
    def kind(self) -> str:
        """Its name in messages and in the journal."""
        return str(self.__struct_config__.tag)

    def read(self) -> str:
        """Return its present value."""
        raise NotImplementedError

    def _write(self, value: str) -> None:
        raise NotImplementedError

    def write(self, value: str) -> None:
        """Give it `value`, and check that the kernel took that."""
        self._write(value)
        if (now := self.read()) != value:
            raise SeekscopeError(f"{self.kind} of {self.target} stayed {now}", "Set it by hand.")


class Sysctl(Setting, frozen=True, tag="sysctl"):
    """A sysctl whose value is a number."""

    def read(self) -> str:
        return run_tool(["sysctl", "-n", "--", self.target]).strip()

    def _write(self, value: str) -> None:
        if not _SYSCTL.fullmatch(assignment := f"{self.target}={value}"):
            raise SeekscopeError(f"{assignment!r} is not a sysctl with a number")
        run_tool(["sysctl", assignment], "Run this as root.")


class MountOption(Setting, frozen=True):
    """An option that a remount can change."""

    @staticmethod
    def choices(system: System) -> Mapping[str, str]:
        """Return, for each of its values, the options that ask mount(8) for it."""
        raise NotImplementedError

    @classmethod
    def command(cls, system: System, value: str, mount_point: str) -> list[str]:
        """Return the command that sets it to `value`. It is both printed and applied."""
        if value not in cls.choices(system):
            raise SeekscopeError(f"a mount option cannot be {value!r}")
        return system.remount_command(cls.choices(system)[value], mount_point)

    @property
    def _path(self) -> Path:
        return Path(os.fsdecode(from_printable(self.target)))

    def _mounted(self) -> FileSystem:
        """Return the file system that is mounted there now, which must be the same one."""
        if self._path.is_dir():
            found = filesystem_of(describe(self._path))
            if (found.info.mount_point, found.info.device) == (self.target, self.identity):
                return found
        raise GoneError(f"{self.identity} is not mounted on {self.target}")

    def _write(self, value: str) -> None:
        run_tool(self.command(self._mounted().system, value, str(self._path)), "Run this as root.")


class AtimeOption(MountOption, frozen=True, tag="atime"):
    """How access times are kept: noatime, relatime or strictatime."""

    @staticmethod
    def choices(system: System) -> Mapping[str, str]:
        return system.atime_options

    def read(self) -> str:
        options = self._mounted().info.options
        return next((name for name in ("noatime", "relatime") if name in options), "strictatime")


class SyncOption(MountOption, frozen=True, tag="sync"):
    """Whether every write waits for the disk: on or off."""

    @staticmethod
    def choices(system: System) -> Mapping[str, str]:
        return system.sync_options

    def read(self) -> str:
        return "on" if self._mounted().mounted_sync else "off"


class DirectoryFlag(Setting, frozen=True):
    """A chattr flag: on or off."""

    persistent: ClassVar[bool] = True
    letter: ClassVar[str]
    bit: ClassVar[InodeFlag]

    def read(self) -> str:
        with self._opened() as descriptor:
            return "on" if read_flags(descriptor) & self.bit else "off"

    def _write(self, value: str) -> None:
        with self._opened() as descriptor:
            if read_flags(descriptor) & InodeFlag.IMMUTABLE:
                raise SeekscopeError(f"{self.target} is immutable", "Clear its chattr +i first.")
            set_flag(descriptor, self.bit, on=value == "on")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[int]:
        path = from_printable(self.target)
        gone = GoneError(f"{self.target} has been removed or replaced")
        try:
            # O_DIRECTORY refuses a device or a FIFO, whose opening can have effects of its own.
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if str(os.fstat(descriptor).st_ino) != self.identity:
                    raise gone
                yield descriptor
            finally:
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise gone from error
        except OSError as error:
            raise SeekscopeError(
                f"cannot use the flags of {self.target}: {error.strerror}",
                "Run this as its owner or as root.",
            ) from error


class TopDirectoryFlag(DirectoryFlag, frozen=True, tag="flag +T"):
    """Each new subdirectory goes to another group."""

    letter: ClassVar[str] = "T"
    bit: ClassVar[InodeFlag] = InodeFlag.TOP_DIRECTORY


class SyncFlag(DirectoryFlag, frozen=True, tag="flag +S"):
    """Writes to the files that are created in it wait for the disk."""

    letter: ClassVar[str] = "S"
    bit: ClassVar[InodeFlag] = InodeFlag.SYNC


class DirsyncFlag(DirectoryFlag, frozen=True, tag="flag +D"):
    """Changes to its entries wait for the disk."""

    letter: ClassVar[str] = "D"
    bit: ClassVar[InodeFlag] = InodeFlag.DIRSYNC


StoredSetting = Sysctl | AtimeOption | SyncOption | TopDirectoryFlag | SyncFlag | DirsyncFlag
