# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""An NFS client keeps asking the server about names and attributes that it has been told."""

from collections.abc import Iterator

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names, worst_parents
from seekscope.analyses.nfs import Nfs, analyse_nfs
from seekscope.base.escape import from_printable, shell_word
from seekscope.base.units import format_count, format_share
from seekscope.capture.manifest import Manifest
from seekscope.findings.finding import Finding, Fix
from seekscope.findings.lookups import grade
from seekscope.findings.remedies import on_freebsd

TITLE = "NFS calls that only confirm what the client knew"

_NAME_CALLS = ("LOOKUP",)
_ATTRIBUTE_CALLS = ("GETATTR", "ACCESS")
# A few calls are no pattern, however short the run.
_LEAST_CALLS = 50
_NO_NAME_CACHE = {"lookupcache=none", "lookupcache=pos", "lookupcache=positive"}
_NO_NAME_CACHE |= {"nametimeo=0", "negnametimeo=0"}
_NO_ATTRIBUTE_CACHE = {"noac", "actimeo=0", "acregmin=0", "acregmax=0", "acdirmin=0", "acdirmax=0"}


def check(assessment: Assessment) -> Finding | None:
    """Fire if the calls beyond those that new names need take a real share of the run."""
    nfs = assessment.of(analyse_nfs)
    if nfs is None or nfs.seconds <= 0:
        return None
    needed = _new_names(assessment, nfs)
    excess = _excess(nfs, _NAME_CALLS, needed) | _excess(nfs, _ATTRIBUTE_CALLS, needed)
    blamed = [kind for kind in nfs.operations if excess.get(kind.name)]
    calls = round(sum(kind.calls * excess[kind.name] for kind in blamed))
    seconds = sum(kind.seconds * excess[kind.name] for kind in blamed)
    # Calls overlap, so only their share of the waiting would be saved.
    graded = grade(assessment, nfs.waiting_seconds * seconds / nfs.seconds)
    if graded is None or calls < _LEAST_CALLS:
        return None
    filesystem = assessment.manifest.filesystem
    options = filesystem.options if filesystem else []
    culprits = [option for option in options if option in _NO_NAME_CACHE | _NO_ATTRIBUTE_CACHE]
    kinds = ", ".join(f"{round(kind.calls * excess[kind.name]):,} {kind.name}" for kind in blamed)
    cause = f"; the mount has {', '.join(culprits)}" if culprits else ""
    return Finding(
        id="nfs-chatter",
        severity=graded[0],
        evidence=f"{format_share(calls / nfs.calls)} of {format_count(nfs.calls, 'call')} asked "
        f"again about names or attributes ({kinds}){cause}.",
        cost_seconds=graded[1],
        cost_basis="measured",
        paths=worst_parents(assessment, pl.col("hits") + pl.col("repeated")),
        fixes=list(_fixes(assessment.manifest, options, culprits)),
    )


def _new_names(assessment: Assessment, nfs: Nfs) -> int:
    # Without a trace of names, every LOOKUP gets the benefit of the doubt.
    names = assessment.of(analyse_names)
    if names is None:
        return sum(kind.calls for kind in nfs.operations if kind.name in _NAME_CALLS)
    return names.first_misses + names.dotdot_misses


def _excess(nfs: Nfs, group: tuple[str, ...], needed: int) -> dict[str, float]:
    # The share of each kind of call that is too much, if a new name needs one call of the group.
    calls = sum(kind.calls for kind in nfs.operations if kind.name in group)
    return dict.fromkeys(group, 1 - needed / calls) if calls > needed else {}


def _fixes(manifest: Manifest, options: list[str], culprits: list[str]) -> Iterator[Fix]:
    if culprits:
        # Linux adds sync for noac.
        implied = ["sync"] if "noac" in culprits and not on_freebsd(manifest) else []
        yield Fix(
            id="nfs-caching",
            summary=f"Mount without {', '.join(culprits)}, unless other clients' changes must "
            "show at once.",
            command=_mount_again(manifest, [o for o in options if o not in culprits + implied]),
        )
    elif "nocto" not in options:
        kept = [o for o in options if not o.startswith(("cto", "acreg", "acdir"))]
        yield Fix(
            id="nfs-nocto",
            summary="If no other client changes these files, trust cached attributes for longer.",
            command=_mount_again(manifest, [*kept, "nocto", "actimeo=600"]),
        )
    yield Fix(id="local-copy", summary="Copy the tree to a local disk, and work there.")


def _mount_again(manifest: Manifest, options: list[str]) -> str | None:
    # These options cannot be changed on a live mount.
    filesystem = manifest.filesystem
    if manifest.redacted or not (filesystem and filesystem.device and filesystem.mount_point):
        return None
    device = shell_word(from_printable(filesystem.device))
    point = shell_word(from_printable(filesystem.mount_point))
    # FreeBSD lists phrases, such as "named attributes", among the options.
    chosen = shell_word(",".join(option for option in options if " " not in option) or "rw")
    return f"umount {point} && mount -t nfs -o {chosen} {device} {point}"
