# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The time that a report leads with, and whether the disk model agrees with it."""

from dataclasses import dataclass
from typing import Literal

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io, modelled_range
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.slow_requests import stalled_seconds
from seekscope.analyses.walk import walk_range
from seekscope.base.units import format_bytes, format_seconds
from seekscope.capture.notices import Notice, NoticeCode

# A measured time contradicts a model if it lies this many times beyond the model's range.
_TOLERANCE = 2
_LEAST_SECONDS = 0.02


@dataclass(frozen=True)
class DiskTime:
    """The time of the traced requests or, if there are none, of the walk."""

    of: Literal["requests", "walk"]
    measured: float | None
    modelled: float
    seeking: float  # This and the next are parts of `modelled`.
    flushing: float = 0

    @property
    def seconds(self) -> float:
        """The measured time or, failing that, the modelled one."""
        return self.modelled if self.measured is None else self.measured

    @property
    def whole(self) -> float:
        """What modelled costs are shares of. Time that the model lacks belongs to no cause."""
        return max(self.seconds, self.modelled)


def disk_time(assessment: Assessment) -> DiskTime | None:
    """Return the time, or None if the disk had no work."""
    io = assessment.of(analyse_io)
    if io and io.requests:
        parts = io.modelled_seek_seconds, io.modelled_flush_seconds or 0
        return DiskTime("requests", io.busy_seconds, io.modelled_seconds, *parts)
    layout, timed = assessment.of(analyse_layout), assessment.manifest.timed_walk
    if layout and layout.walk_seconds:
        measured = timed.seconds if timed else None
        seeking = layout.walk_seconds - layout.causes["transfer"]
        return DiskTime("walk", measured, layout.walk_seconds, seeking)
    return None


def disk_time_range(assessment: Assessment) -> tuple[float, float]:
    """Return the range of the modelled `disk_time`."""
    time = assessment.of(disk_time)
    traced = assessment.of(modelled_range) if time and time.of == "requests" else None
    return traced or assessment.of(walk_range)


def model_contradicted(assessment: Assessment) -> bool:
    """Return whether the device cannot be what the model takes it for."""
    time = assessment.of(disk_time)
    if time is None or time.measured is None or max(time.measured, time.modelled) < _LEAST_SECONDS:
        return False
    if time.modelled / _TOLERANCE <= time.measured <= time.modelled * _TOLERANCE:
        return False  # The range can only be wider, and takes a pass for each of its ends.
    low, high = assessment.of(disk_time_range)
    # No model has stalls. They are a finding, and say nothing about the device's usual speed.
    unstalled = time.measured - assessment.of(stalled_seconds)
    return time.measured < low / _TOLERANCE or unstalled > high * _TOLERANCE


def model_notices(assessment: Assessment) -> list[Notice]:
    """Return what a reader must know about the modelled times."""
    model, time, notices = assessment.model, assessment.of(disk_time), []
    if time and assessment.of(model_contradicted):
        advice = "Leave out --disk, or fit" if model.basis == "given" else "Fit"
        text = (
            f"The model {model.name} gives {format_seconds(time.modelled)} where "
            f"{format_seconds(time.measured)} was measured, so its times do not describe this "
            f"device under this load. {advice} a model with calibrate."
        )
        notices.append(Notice(NoticeCode.MODEL_CONTRADICTED, text))
    if time and model.stretched:
        text = (
            f"The model {model.name} stretches this {format_bytes(model.span_bytes)} disk over a "
            "whole stroke, which makes its seeks long. Give the size of the real drive with --span."
        )
        notices.append(Notice(NoticeCode.MODEL_STRETCHED, text))
    return notices


def all_notices(assessment: Assessment) -> list[Notice]:
    """Return the capture's notices, and then the model's."""
    return [*assessment.manifest.notices, *assessment.of(model_notices)]
