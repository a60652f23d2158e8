# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Actions: what carrying out a remedy consists of.

Each gives the command to print. A reversible one also gives the settings that `fix --apply`
changes. Both are made from the same values, and nothing is ever read back out of a command.
"""

import abc
import platform
from collections.abc import Sequence
from dataclasses import dataclass

from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import from_printable, printable, shell_word
from seekscope.capture.manifest import OTHER_MOUNTS, Manifest
from seekscope.capture.schema import FileFlag, has_flag
from seekscope.remedies.settings import DirectoryFlag, MountOption, Setting, Sysctl


class Action(abc.ABC):
    """Something that is done to a host."""

    @abc.abstractmethod
    def command(self) -> str:
        """Return one line for a shell, to be run on that host."""

    def settings(self) -> Sequence[Setting]:
        """Return the reversible settings that have the command's effect, if there are any."""
        return ()


@dataclass(frozen=True)
class RunCommand(Action):
    """A command that `fix` cannot undo, and so leaves to the user."""

    line: str

    def command(self) -> str:
        return self.line


@dataclass(frozen=True)
class SetSysctl(Action):
    """Setting a sysctl until the next boot."""

    name: str
    value: int

    def command(self) -> str:
        return f"sysctl {self.name}={self.value}"

    def settings(self) -> Sequence[Setting]:
        return [Sysctl(self.name, str(self.value))]


@dataclass(frozen=True)
class Remount(Action):
    """Changing one option of the capture's mount, and keeping all the others."""

    assessment: Assessment
    option: type[MountOption]
    value: str

    def command(self) -> str:
        filesystem, redacted = self.assessment.filesystem, self.assessment.manifest.redacted
        point = path_word(None if redacted else filesystem.info.mount_point, "MOUNT_POINT")
        return " ".join(self.option.command(filesystem.system, self.value, point))

    def settings(self) -> Sequence[Setting]:
        info = self.assessment.filesystem.info
        if not info.mount_point:
            return ()
        return [self.option(info.mount_point, self.value, info.device or "")]


@dataclass(frozen=True)
class ClearFlags(Action):
    """Clearing chattr `flags` from the directories of the tree. A scan marks those with `mark`."""

    assessment: Assessment
    flags: Sequence[type[DirectoryFlag]]
    mark: FileFlag
    # Whether files inherit them. The command then clears those too; a scan does not mark them.
    inherited_by_files: bool = False

    def command(self) -> str:
        prefix, tree = tree_without_mounts(self.assessment.manifest)
        chattr = " ".join(["chattr", *(f"-{flag.letter}" for flag in self.flags)])
        # chattr fails on symbolic links and special files.
        kinds = r"\( -type d -o -type f \)" if self.inherited_by_files else "-type d"
        return f"{prefix}find -H {tree} -xdev {kinds} -exec {chattr} {{}} +"

    def settings(self) -> Sequence[Setting]:
        top, tree = mounted_path(self.assessment.manifest), self.assessment.tree
        if top is None:
            return ()
        marked = tree.files.with_row_index().filter(has_flag(self.mark))
        paths = tree.paths(marked["index"], from_printable(top))
        return [
            flag(printable(path), "off", str(ino))
            for path, ino in zip(paths, marked["ino"], strict=True)
            for flag in self.flags
        ]


def mounted_path(manifest: Manifest) -> str | None:
    """Return the tree's path on its host, or None for an image, a replay or a redacted capture."""
    mounted = manifest.source in ("record", "scan") and not manifest.redacted
    return manifest.path if mounted else None


def scanned_directory(manifest: Manifest) -> str | None:
    """Return the directory that the tree's paths start from, where `mounted_path` knows it."""
    return mounted_path(manifest) and manifest.top_directory


def local_path(manifest: Manifest) -> str | None:
    """Return `mounted_path`, if its host is this machine."""
    return mounted_path(manifest) if manifest.host.name == platform.node() else None


def path_word(path: str | None, placeholder: str) -> str:
    """Return a manifest's `path` quoted for a shell, or `placeholder` if it is unknown."""
    return shell_word(from_printable(path)) if path else placeholder


def tree_word(manifest: Manifest) -> str:
    """Return the tree's path quoted for a shell, or the placeholder TREE."""
    return path_word(mounted_path(manifest), "TREE")


def tree_without_mounts(manifest: Manifest) -> tuple[str, str]:
    """Return a prefix for a Linux command that walks the tree, and the path that it must walk.

    A tool that keeps to one device still enters a bind mount of the same file system. So a tree
    with mounts below it is bound without them, in a namespace that ends with the command.
    """
    tree = tree_word(manifest)
    if OTHER_MOUNTS not in manifest.skipped:
        return "", tree
    return f"""unshare -m sh -c 'mount --bind "$0" /mnt && exec "$@"' {tree} """, "/mnt"


def device_word(manifest: Manifest) -> str:
    """Return the file system's device quoted for a shell, or the placeholder DEVICE."""
    known = manifest.filesystem if not manifest.redacted else None
    return path_word(known.device if known else None, "DEVICE")
