# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Letting an NFS client trust its caches. A live mount cannot change these options."""

from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import shell_word
from seekscope.remedies.actions import RunCommand, path_word
from seekscope.remedies.remedy import Remedy

_TRUSTING_OPTIONS = ("nocto", "actimeo=600")
# mount.nfs finds these out each time. The old values may be stale: mountd's port often is.
_NEGOTIATED = ("addr=", "clientaddr=", "mountaddr=", "mountport=")


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy that turns caching back on, or else the one that extends it."""
    mount = assessment.filesystem
    if not mount.remote:
        return None
    options = mount.info.options
    if harmful := mount.options_against_caching:
        dropped = [*harmful, "sync"] if "noac" in harmful else harmful  # Linux adds sync for noac.
        return _mount_again(
            assessment,
            "nfs-caching",
            f"Mount without {', '.join(harmful)}, unless other clients' changes must show at once.",
            [option for option in options if option not in dropped],
        )
    if "nocto" in options:
        return None
    kept = [option for option in options if not option.startswith(("cto", "acreg", "acdir"))]
    return _mount_again(
        assessment,
        "nfs-nocto",
        f"If no other client changes these files, mount with {','.join(_TRUSTING_OPTIONS)}, "
        "to trust cached attributes for longer.",
        [*kept, *_TRUSTING_OPTIONS],
    )


def _mount_again(assessment: Assessment, name: str, summary: str, options: list[str]) -> Remedy:
    mount, info = assessment.filesystem, assessment.filesystem.info
    known = info.device and info.mount_point and not assessment.manifest.redacted
    if not (known and mount.system.takes_listed_nfs_options):
        how = "Change its line of /etc/fstab, then unmount it and mount it again."
        return Remedy(id=name, summary=f"{summary} {how}")
    device, point = path_word(info.device, "SHARE"), path_word(info.mount_point, "MOUNT_POINT")
    words = shell_word(
        ",".join(each for each in options if not each.startswith(_NEGOTIATED)) or "rw"
    )
    return Remedy(
        id=name,
        summary=summary,
        action=RunCommand(f"umount {point} && mount -t nfs -o {words} {device} {point}"),
        caveat="The share is unmounted for a moment, so nothing may be using it.",
    )
