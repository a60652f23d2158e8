# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Fixes that several findings share, worded for the capture's file system and operating system."""

from seekscope.base.escape import from_printable, shell_word
from seekscope.capture.manifest import Manifest
from seekscope.findings.finding import Fix


def family(manifest: Manifest) -> str:
    """The file system's type, with "ext" for all that Linux's ext4 driver mounts."""
    kind = manifest.filesystem.type if manifest.filesystem else "unknown"
    return "ext" if kind in ("ext2", "ext3", "ext4") else kind


def on_freebsd(manifest: Manifest) -> bool:
    """Whether commands should be FreeBSD's."""
    return manifest.host.system == "FreeBSD" or family(manifest) in ("ufs", "ext2fs")


def tree_word(manifest: Manifest) -> str:
    """The tree's path for a shell, or a placeholder where it is not mounted."""
    mounted = manifest.source in ("record", "scan") and not manifest.redacted
    return shell_word(from_printable(manifest.path)) if mounted and manifest.path else "TREE"


def remount(manifest: Manifest, *, add: str | None = None, drop: tuple[str, ...] = ()) -> str:
    """The command that changes the options of the mounted file system."""
    filesystem = manifest.filesystem
    point = filesystem.mount_point if filesystem and not manifest.redacted else None
    word = shell_word(from_printable(point)) if point else "MOUNT_POINT"
    # Without "current", FreeBSD's mount -u would reset every other option.
    if on_freebsd(manifest):
        options = ["current", *(f"no{option}" for option in drop), add]
        return f"mount -u -o {','.join(filter(None, options))} {word}"
    options = ["remount", *("async" for option in drop if option == "sync"), add]
    return f"mount -o {','.join(filter(None, options))} {word}"


def disk_order(manifest: Manifest) -> Fix:
    """Read the tree as it lies."""
    return Fix(
        id="disk-order",
        summary="Have backups read the tree in disk order.",
        command=f"seekscope order -0 {tree_word(manifest)} | "
        "tar --null --no-recursion -T - -cf backup.tar",
    )


def fresh_copy(manifest: Manifest, when: str = "") -> Fix:
    """Lay the tree out again."""
    tree = tree_word(manifest)
    return Fix(
        id="fresh-copy",
        summary=f"Copy the tree{when}, and put the copy in its place.",
        # cp would create the entries in inode order, and not in the order in which they are read.
        command=f"mkdir NEW && tar -C {tree} --acls --xattrs -cf - . | "
        "tar -C NEW --acls --xattrs -xpf -",
    )


def defragment(manifest: Manifest) -> Fix:
    """Join the pieces of each file, with the file system's own tool where it has one."""
    tree = tree_word(manifest)
    command = {
        "ext4": f"e4defrag {tree}",
        "xfs": f"find {tree} -xdev -type f -exec xfs_fsr {{}} +",
        "btrfs": f"btrfs filesystem defragment -r {tree}",
    }.get(manifest.filesystem.type if manifest.filesystem else "")
    if command is None:
        return fresh_copy(manifest, " with a single writer")
    return Fix(id="defragment", summary="Rewrite each file in one piece.", command=command)
