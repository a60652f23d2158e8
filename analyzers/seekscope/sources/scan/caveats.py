# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a scan cannot tell, in words for the report."""

import polars as pl

from seekscope.base.units import format_count
from seekscope.capture.manifest import Manifest
from seekscope.capture.schema import FileFlag
from seekscope.sources.scan.inodes import InodeMap

_WITHOUT_LAYOUT = {
    "keeps its files in memory": ("tmpfs", "ramfs", "devtmpfs", "rootfs", "hugetlbfs"),
    "keeps its files on a server": (
        "nfs", "nfs4", "cifs", "smb3", "smbfs", "9p", "p9fs", "virtiofs", "ceph", "afs", "lustre",
    ),
    "does not tell where its blocks are": ("zfs", "fuse", "fuseblk", "fusefs", "squashfs"),
    "only shows other file systems": ("overlay", "aufs", "unionfs", "nullfs", "ecryptfs"),
    "stores no files": ("proc", "procfs", "sysfs", "devfs", "devpts", "cgroup", "cgroup2"),
}  # fmt: skip


def no_layout_reason(manifest: Manifest) -> str | None:
    """Say why this type of file system has no disk layout. Some answer with invented addresses."""
    if manifest.filesystem is None:
        return "its file system is unknown"
    kind = manifest.filesystem.type
    for reason, kinds in _WITHOUT_LAYOUT.items():
        if kind.partition(".")[0] in kinds:
            return f"it is on {kind}, which {reason}"
    return None


def add_caveats(manifest: Manifest, files: pl.DataFrame, inodes: InodeMap | None) -> None:
    """Add to the manifest's warnings and not_recorded."""
    assert manifest.filesystem
    kind = manifest.filesystem.type
    if inodes is None:
        for key in ("layout.dir_locality", "layout.causes.inodes"):
            manifest.not_recorded[key] = f"{kind} does not tell where its inodes are"
        manifest.warnings.append("The walk time leaves out inodes, so it is too low.")
    elif inodes.estimated:
        manifest.warnings.append(
            "Inode positions are estimated from the usual format of this file system."
        )
    if kind == "btrfs":
        manifest.warnings.append(
            "btrfs gives logical addresses, not disk addresses: distances between chunks are rough."
        )
    elif not manifest.filesystem.segments:
        manifest.warnings.append(
            "The file system's place on its disks is unknown, so it is modelled as one whole disk."
        )
    manifest.warnings += unplaced_warnings(files)


def unplaced_warnings(files: pl.DataFrame) -> list[str]:
    """Sentences about the files whose data has no known place."""
    sentences = {
        FileFlag.DELAYED: "New data in {} has no place on the disk yet, and is left out of the "
        "figures. Run sync first.",
        FileFlag.UNMAPPED: "The place of {} could not be read, and is left out of the figures.",
    }
    flags = files.filter(kind="file")["flags"]
    return [
        sentence.format(format_count(count, "file"))
        for flag, sentence in sentences.items()
        if (count := int((flags & int(flag) != 0).sum()))
    ]
