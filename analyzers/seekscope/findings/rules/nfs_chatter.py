# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""An NFS client keeps asking the server about names and attributes that it has been told."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names, worst_parents
from seekscope.analyses.nfs import NfsCalls, analyse_nfs
from seekscope.base.units import format_count, format_share
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, lookup_severity
from seekscope.remedies import advice, nfs_caching
from seekscope.remedies.remedy import Remedy

TITLE = "NFS calls that only confirm what the client knew"
NEEDS = (evidence.NFS_CALLS,)
PART_OF = "run"

_NAME_CALLS = ("LOOKUP",)
_ATTRIBUTE_CALLS = ("GETATTR", "ACCESS")
# A few calls are no pattern, however short the run.
_LEAST_CALLS = 50


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if calls beyond those for new names take a real share of the run."""
    nfs = assessment.of(analyse_nfs)
    if nfs is None or nfs.seconds <= 0:
        return None
    needed = _new_names(assessment, nfs)
    excess = _excess(nfs, _NAME_CALLS, needed) | _excess(nfs, _ATTRIBUTE_CALLS, needed)
    blamed = [kind for kind in nfs.operations if excess.get(kind.name)]
    calls = round(sum(kind.calls * excess[kind.name] for kind in blamed))
    seconds = sum(kind.seconds * excess[kind.name] for kind in blamed)
    # Calls overlap, so only their share of the waiting would be saved.
    graded = lookup_severity(assessment, nfs.waiting_seconds * seconds / nfs.seconds)
    if graded is None or calls < _LEAST_CALLS:
        return None
    culprits = assessment.filesystem.options_against_caching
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
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return ways to make fewer calls."""
    return [nfs_caching.offer(assessment), advice.LOCAL_COPY]


def _new_names(assessment: Assessment, nfs: NfsCalls) -> int:
    """Return how many names needed a call. Without the names probe, every LOOKUP counts."""
    names = assessment.of(analyse_names)
    if names is None:
        return sum(kind.calls for kind in nfs.operations if kind.name in _NAME_CALLS)
    return names.first_misses + names.dotdot_misses


def _excess(nfs: NfsCalls, group: tuple[str, ...], needed: int) -> dict[str, float]:
    """Return the needless share of each kind of call, if a new name needs one of the `group`."""
    calls = sum(kind.calls for kind in nfs.operations if kind.name in group)
    return dict.fromkeys(group, 1 - needed / calls) if calls > needed else {}
