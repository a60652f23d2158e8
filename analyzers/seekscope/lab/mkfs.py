# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How to make and mount a file system so that two runs on it can be compared.

These are only command lines, so they serve a loop device here, a guest or a remote host alike.
"""

import random
import uuid
from collections.abc import Sequence

from seekscope.base.errors import SeekscopeError

FILESYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs")


def mkfs_command(fs: str, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
    """Return the command that formats the blank `device`. `options` win over the defaults."""
    if fs not in FILESYSTEMS:
        raise SeekscopeError(
            f"cannot make a scratch file system of type {fs!r}",
            f"Choose one of {', '.join(FILESYSTEMS)}.",
        )
    draw = random.Random(f"mkfs {seed}")
    identity, hash_seed = (uuid.UUID(int=draw.getrandbits(128), version=4) for _ in range(2))
    if fs == "btrfs":
        # The kernel takes two devices with one UUID for one file system, so it stays random.
        return ["mkfs.btrfs", "-q", *options, device]
    if fs == "xfs":
        named = any("uuid=" in option for option in options)
        return ["mkfs.xfs", "-q", *([] if named else ["-m", f"uuid={identity}"]), *options, device]
    # The hash seed decides readdir order and the group of each top-level directory. mke2fs keeps
    # only its last -E, and picks 1 KiB blocks for a small device.
    plain, extended = _split_extended(options)
    ours = [f"hash_seed={hash_seed}", "lazy_itable_init=0", "lazy_journal_init=0"]
    defaults = ["-q", "-b", "4096", "-U", str(identity)]
    return [f"mkfs.{fs}", *defaults, "-E", ",".join(ours + extended), *plain, device]


def _split_extended(options: Sequence[str]) -> tuple[list[str], list[str]]:
    plain, extended = [], []
    words = iter(options)
    for word in words:
        if word.startswith("-E"):
            extended.append(word[2:] or next(words, ""))
        else:
            plain.append(word)
    return plain, extended


def mount_command(fs: str, device: str, path: str, options: Sequence[str] = ()) -> list[str]:
    """Return the command that mounts `device` with no background reads or writes of metadata."""
    if fs == "xfs":
        ours = ["nouuid"]  # Scratch file systems with one seed share a UUID.
    elif fs == "btrfs":
        ours = ["nodiscard"]
    else:
        ours = ["noinit_itable", "no_prefetch_block_bitmaps"]
    return ["mount", "-t", fs, "-o", ",".join([*ours, *options]), device, path]
