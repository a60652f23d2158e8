# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The reversible settings that `fix --apply` may change: reading each, and writing it."""

import contextlib
import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable
from seekscope.base.programs import run_tool
from seekscope.findings.proposal import Change
from seekscope.lab.chattr import has_flag, set_flag
from seekscope.sources.agent.queries import describe

_SYSCTL = re.compile(r"[a-z][\w.]*=\d+")
# What to give mount for each value. It starts from the present options, which must be cancelled.
_LINUX_OPTIONS = {
    ("atime", "noatime"): "bind,noatime,norelatime,nostrictatime",
    ("atime", "relatime"): "bind,atime,relatime,nostrictatime",
    ("atime", "strictatime"): "bind,atime,norelatime,strictatime",
    ("sync", "on"): "sync",
    ("sync", "off"): "async",
}
_FREEBSD_OPTIONS = {
    ("atime", "noatime"): "noatime",
    ("atime", "strictatime"): "atime",
    ("sync", "on"): "sync",
    ("sync", "off"): "nosync",
}


class GoneError(SeekscopeError):
    """The mount or file that a change was meant for is no longer at its path."""


def read_setting(change: Change) -> str:
    """The present value of the setting that `change` is about."""
    if change.kind == "sysctl":
        return run_tool(["sysctl", "-n", "--", change.target]).strip()
    if change.kind.startswith("flag"):
        with _opened(change) as descriptor:
            return "on" if has_flag(descriptor, change.kind[-1]) else "off"
    options = _mount_options(change)
    if change.kind == "sync":
        return "on" if options & {"sync", "synchronous"} else "off"
    return next((name for name in ("noatime", "relatime") if name in options), "strictatime")


def write_setting(change: Change, value: str) -> None:
    """Give the setting `value`, and check that it took."""
    if change.kind == "sysctl":
        if not _SYSCTL.fullmatch(assignment := f"{change.target}={value}"):
            raise SeekscopeError(f"{assignment!r} is not a sysctl with a number")
        run_tool(["sysctl", assignment], "Run this as root.")
    elif change.kind.startswith("flag"):
        with _opened(change) as descriptor:
            set_flag(descriptor, change.kind[-1], on=value == "on")
    else:
        _remount(change, value)
    if (now := read_setting(change)) != value:
        raise SeekscopeError(f"{change.kind} of {change.target} stayed {now}", "Set it by hand.")


def _mount_options(change: Change) -> set[str]:
    path = Path(os.fsdecode(from_printable(change.target)))
    filesystem = describe(path).filesystem if path.is_dir() else None
    if not filesystem or (filesystem.mount_point, filesystem.device) != (
        change.target,
        change.identity,
    ):
        raise GoneError(f"{change.identity} is not mounted on {change.target}")
    return set(filesystem.options)


def _remount(change: Change, value: str) -> None:
    _mount_options(change)
    on_linux = sys.platform == "linux"
    options = (_LINUX_OPTIONS if on_linux else _FREEBSD_OPTIONS).get((change.kind, value))
    if options is None:
        raise SeekscopeError(f"{change.kind} cannot be {value!r}")
    # Left to itself, Linux's mount would also bring in whatever fstab says now.
    how = (
        ["--options-source=mtab", "-o", f"remount,{options}"]
        if on_linux
        else ["-u", "-o", f"current,{options}"]
    )
    run_tool(["mount", *how, os.fsdecode(from_printable(change.target))], "Run this as root.")


@contextlib.contextmanager
def _opened(change: Change) -> Iterator[int]:
    path = from_printable(change.target)
    gone = GoneError(f"{change.target} has been removed or replaced")
    try:
        # Look before opening: to open a device or a FIFO can have effects of its own.
        seen = os.lstat(path)
        if str(seen.st_ino) != change.identity or stat.S_IFMT(seen.st_mode) not in (
            stat.S_IFDIR,
            stat.S_IFREG,
        ):
            raise gone
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if not os.path.samestat(os.fstat(descriptor), seen):
                raise gone
            yield descriptor
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise gone from error
    except OSError as error:
        raise SeekscopeError(
            f"cannot use the flags of {change.target}: {error.strerror}",
            "Run this as its owner or as root.",
        ) from error
