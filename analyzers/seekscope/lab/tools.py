# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running the system's programs, with failures that say what to install or what went wrong."""

import os
import shutil
import subprocess
from collections.abc import Sequence

from seekscope.base.errors import SeekscopeError
from seekscope.base.names import printable

__all__ = ["find_tool", "run_tool"]

# Debian's package for each program that is not in a package of its own name.
_PACKAGES = {
    "busybox": "busybox-static",
    "depmod": "kmod",
    "losetup": "mount",
    "mkfs.btrfs": "btrfs-progs",
    "mkfs.ext2": "e2fsprogs",
    "mkfs.ext3": "e2fsprogs",
    "mkfs.ext4": "e2fsprogs",
    "mkfs.xfs": "xfsprogs",
    "modprobe": "kmod",
    "partx": "util-linux",
    "qemu-system-x86_64": "qemu-system-x86",
    "setpriv": "util-linux",
    "sfdisk": "fdisk",
    "umount": "mount",
}


def find_tool(name: str) -> str:
    """Return the path of a program. An ordinary user's PATH often lacks sbin, so look there too."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if not path:
        raise SeekscopeError(
            f"{name} is not installed", f"On Debian: apt-get install {_PACKAGES.get(name, name)}"
        )
    return path


def run_tool(
    command: Sequence[str | os.PathLike[str]],
    remedy: str = "",
    *,
    stdin: str = "",
    pass_fds: Sequence[int] = (),
) -> str:
    """Run `command` and return its output, or fail with the start of its complaint."""
    name = os.fspath(command[0])
    done = subprocess.run(
        [find_tool(name), *command[1:]],
        input=stdin.encode(),
        capture_output=True,
        pass_fds=pass_fds,
        check=False,
    )
    if done.returncode:
        complaint = (done.stderr or done.stdout).split(b"Usage:")[0].split()
        reason = printable(b" ".join(complaint)[:300]).rstrip(".") or f"status {done.returncode}"
        raise SeekscopeError(f"{name} failed: {reason}", remedy)
    return os.fsdecode(done.stdout)
