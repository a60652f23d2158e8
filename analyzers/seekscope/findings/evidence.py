# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The kinds of evidence that rules need. Without its evidence a rule is not checked."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.free_space import analyse_free
from seekscope.analyses.io import analyse_io
from seekscope.analyses.tree_source import walked_tree
from seekscope.capture.notices import NoticeCode
from seekscope.filesystems.filesystem import FileSystem


@dataclass(frozen=True)
class Evidence:
    """Something that a capture may hold."""

    why_missing: Callable[[Assessment], str | None]  # None if the capture has it.
    can_exist: Callable[[FileSystem], bool] = lambda filesystem: not filesystem.remote


def _why_no_scan(assessment: Assessment) -> str:
    return assessment.filesystem.why_no_layout() or "there is no scan of the tree (--scan)"


def _why_no_tree(assessment: Assessment) -> str | None:
    return None if assessment.of(walked_tree) else _why_no_scan(assessment)


def _why_no_groups(assessment: Assessment) -> str | None:
    tree = assessment.of(walked_tree)
    return None if tree and tree.files["group"].count() else "the groups of inodes are unknown"


def _why_no_entries(assessment: Assessment) -> str | None:
    manifest = assessment.manifest
    if "files" not in assessment.capture.tables:
        return _why_no_scan(assessment)
    if manifest.redacted:
        return "redacted names do not have their real lengths"
    unread = any(each.code == NoticeCode.UNREADABLE for each in manifest.notices)
    return "some directories could not be listed" if unread else None


def _why_no_free_space(assessment: Assessment) -> str | None:
    if assessment.of(analyse_free):
        return None
    if "files" in assessment.capture.tables:
        return "there is no map of the free space"
    return _why_no_scan(assessment)


def _why_no_requests(assessment: Assessment) -> str | None:
    if assessment.manifest.mode == "summary":
        return "summary mode keeps no single requests"
    return _why_not_traced("io", "disk requests", assessment)


def _why_no_readers(assessment: Assessment) -> str | None:
    if reason := _why_no_requests(assessment):
        return reason
    parts = assessment.capture.parts("io", ["pid"])
    known = "files" in assessment.capture.tables or any(part["pid"].count() for part in parts)
    return None if known else "the requests have neither a process nor a file"


def _why_no_latencies(assessment: Assessment) -> str | None:
    if reason := _why_not_traced("io", "disk requests", assessment):
        return reason
    io = assessment.of(analyse_io)
    timed = io and (io.latency_by_op or io.unfinished or not io.requests)
    return None if timed else "the requests have no latencies"


def _why_no_busy_time(assessment: Assessment) -> str | None:
    io = assessment.of(analyse_io)
    known = io and (io.busy_share is not None or not io.requests)
    return _why_no_latencies(assessment) or (None if known else "the busy time is unknown")


def _why_no_flushes(assessment: Assessment) -> str | None:
    io = assessment.of(analyse_io)
    return None if io and io.flushes is not None else "flushes were not recorded"


def _why_not_traced(probe: str, events: str, assessment: Assessment) -> str | None:
    return f"{events} were not recorded" if assessment.why_not_recorded(probe) else None


def _why_no_lookups(assessment: Assessment) -> str | None:
    return assessment.filesystem.why_no_lookups() or _why_not_traced("names", "lookups", assessment)


TREE = Evidence(_why_no_tree)
SCAN = Evidence(lambda each: None if "files" in each.capture.tables else _why_no_scan(each))
ENTRIES = Evidence(_why_no_entries)  # All of each directory's, under their real names.
GROUPS = Evidence(_why_no_groups)
FREE_SPACE = Evidence(_why_no_free_space)
REQUESTS = Evidence(_why_no_requests)
READERS = Evidence(_why_no_readers)
LATENCIES = Evidence(_why_no_latencies)
BUSY_TIME = Evidence(_why_no_busy_time)
FLUSHES = Evidence(_why_no_flushes)
ALLOCATIONS = Evidence(functools.partial(_why_not_traced, "alloc", "allocations"))
RECORDS = Evidence(ALLOCATIONS.why_missing, can_exist=lambda filesystem: filesystem.has_records)
POOL = Evidence(
    lambda each: (
        None if "zfs.pool.capacity" in each.manifest.settings else "the pool's size is unknown"
    ),
    can_exist=lambda filesystem: filesystem.is_pooled,
)
LOOKUPS = Evidence(_why_no_lookups, can_exist=lambda _: True)
# NFS lets names expire on purpose, so there a repeated miss says nothing about the cache's size.
LOCAL_LOOKUPS = Evidence(_why_no_lookups)
NFS_CALLS = Evidence(
    functools.partial(_why_not_traced, "nfs", "NFS calls"), lambda filesystem: filesystem.remote
)
