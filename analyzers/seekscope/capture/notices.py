# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Notices: what a reader must know about a capture, as a code for programs and a sentence."""

import enum
import re
from collections.abc import Iterable
from typing import Self

from msgspec import Struct

from seekscope.base.units import format_count


class NoticeCode(enum.StrEnum):
    """What a notice is about. docs/reports.md lists them."""

    PROBE_DIED = "probe-died"
    PROBE_SILENT = "probe-silent"  # Its tracer was frozen, or its connection stalled.
    PROBE_STOPPED = "probe-stopped"  # It saw more events than can be traced cheaply.
    STOPPED_EARLY = "stopped-early"  # A limit on space, or a lost recorder, ended the recording.
    CUT_SHORT = "cut-short"
    DAMAGED = "damaged"
    FILE_MISSING = "file-missing"  # A set of blktrace's files lacks that of a CPU.
    UNREADABLE = "unreadable"  # A scan could not list some directories.
    SUMMARY_MODE = "summary-mode"
    TIME_LIMIT = "time-limit"  # The recording ended, as was asked, before its command did.
    UNFINISHED = "unfinished"  # Requests had not completed when the recording ended.
    FILES_PAUSED = "files-paused"  # For a while, requests were too many to name their files.
    FILTERED = "filtered"  # It is a view of some of a capture's requests.
    TRIGGERED = "triggered"  # The condition of --until ended the recording.
    SPOOL_TRACED = "spool-traced"
    LATE_EVENTS = "late-events"
    LEFT_OUT = "left-out"  # Junk rows of a trace, or files with no known place.
    APPROXIMATE = "approximate"
    COARSE_CLOCK = "coarse-clock"  # A trace's times cannot show which requests overlapped.
    UNCLEAN = "unclean"  # An image of a file system that is mounted, or was not unmounted.
    DEVICE_BUSY = "device-busy"  # Other programs used a device while it was timed.
    MODEL_CONTRADICTED = "model-contradicted"  # The measured time is far from the modelled one.
    MODEL_STRETCHED = "model-stretched"  # A small image is taken to fill a whole drive.
    OTHER = "other"


# The codes that make a capture incomplete, and how a verdict says so.
_INCOMPLETE: dict[str, str] = {
    NoticeCode.PROBE_DIED: "the {probe} probe died",
    NoticeCode.PROBE_SILENT: "the {probe} probe fell silent",
    NoticeCode.PROBE_STOPPED: "the {probe} probe was stopped",
    NoticeCode.STOPPED_EARLY: "the recording stopped early",
    NoticeCode.CUT_SHORT: "the input was cut short",
    NoticeCode.DAMAGED: "the input is damaged",
    NoticeCode.FILE_MISSING: "a file of the trace is missing",
    NoticeCode.UNREADABLE: "part of the tree could not be read",
}
# Release 0.1.0 stored only the sentences. These are its words, so they never change.
_CODES_OF_0_1_0 = {
    r"The (?P<probe>\w+) probe ended early": NoticeCode.PROBE_DIED,
    r"The (?P<probe>\w+) probe saw \d+ events": NoticeCode.PROBE_STOPPED,
    r"The recording stopped( early)?, (as|to) ": NoticeCode.STOPPED_EARLY,
    r"The recording was cut short|.* all before (the cut|that) was read\.$": NoticeCode.CUT_SHORT,
    r".* has damaged stretches, ": NoticeCode.DAMAGED,
}


class Notice(Struct, frozen=True):
    """One thing that qualifies a capture's figures."""

    code: str  # A NoticeCode, or one that a later release added.
    text: str  # Whole sentences, safe to print.
    probe: str | None = None  # The probe that it concerns, if only one.

    @classmethod
    def of_warning(cls, text: str) -> Self:
        """Return the notice for a sentence that was stored without a code."""
        for pattern, code in _CODES_OF_0_1_0.items():
            if match := re.match(pattern, text):
                return cls(code, text, match.groupdict().get("probe"))
        return cls(NoticeCode.OTHER, text)

    @property
    def why_incomplete(self) -> str | None:
        """A few words on why events are missing, or None if this notice does not say that."""
        reason = _INCOMPLETE.get(self.code)
        return reason and reason.format(probe=self.probe or "unnamed")


NO_TIMES = Notice(
    NoticeCode.APPROXIMATE,
    "This trace has no times, so requests are taken in the order of its lines.",
)
COARSE_CLOCK = Notice(
    NoticeCode.COARSE_CLOCK,
    "This trace has only the millisecond in which each request ended, so requests are taken in "
    "the order of their completion, and how long the disk was busy is unknown.",
)


def why_incomplete(lost_events: int, notices: Iterable[Notice]) -> str | None:
    """Return why a recording lacks events, as part of a sentence, or None if it is complete."""
    lost = [f"{format_count(lost_events, 'event was', 'events were')} lost"] if lost_events else []
    reasons = dict.fromkeys(filter(None, (notice.why_incomplete for notice in notices)))
    return " and ".join([*lost, *reasons]) or None
