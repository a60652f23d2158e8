# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Dead time: the part of a command's run in which it used no processor, and what it waited for."""

from msgspec import Struct

from seekscope.analyses.accumulators import BusyTime
from seekscope.analyses.activity import analyse_activity
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.nfs import NfsCalls, analyse_nfs
from seekscope.capture.notices import NoticeCode


class DeadTimePrediction(Struct, kw_only=True):
    """The modelled dead time at another network round trip."""

    round_trip_seconds: float
    seconds: float


class DeadTime(Struct, kw_only=True):
    """Measured seconds. The RPC, disk and unexplained ones add up to `seconds`; None is unknown."""

    real: float
    user: float
    sys: float
    seconds: float  # real - user - sys, or 0 for a command that kept several processors busy.
    rpc_seconds: float | None
    disk_seconds: float | None
    sync_seconds: float | None = None  # The disk's, for flushes and synchronous writes.
    unexplained_seconds: float | None  # None if the waits for its disk or server are unknown.
    round_trips: float | None  # Those that the command waited for, one after another.
    prediction: DeadTimePrediction | None


def elapsed_seconds(assessment: Assessment) -> float:
    """Return the time to weigh a measured cost against: the command's, or the recording's."""
    command = assessment.manifest.command
    return (command and command.real) or assessment.manifest.seconds or 0.0


def analyse_dead_time(assessment: Assessment) -> DeadTime | None:
    """Return the figures, or None if no command was timed."""
    command = assessment.manifest.command
    if command is None or command.real is None or command.user is None or command.sys is None:
        return None
    dead = max(command.real - command.user - command.sys, 0.0)
    nfs = assessment.of(analyse_nfs)
    rpc = min(nfs.waiting_seconds, dead) if nfs else None
    reading = _reading_seconds(assessment)
    disk = None if reading is None else min(reading, dead - (rpc or 0))
    syncing = assessment.of(analyse_activity).sync_seconds if disk is not None else None
    sync = None if syncing is None else min(syncing, dead - (rpc or 0) - (disk or 0))
    disk = None if disk is None else disk + (sync or 0)
    trips = nfs.serial_calls * rpc / nfs.waiting_seconds if nfs and rpc else None
    probe, waits = ("nfs", rpc) if nfs or assessment.filesystem.remote else ("io", disk)
    outlasted = any(each.code == NoticeCode.TIME_LIMIT for each in assessment.manifest.notices)
    waits_known = waits is not None and not (assessment.undercounts(probe) or outlasted)
    return DeadTime(
        real=command.real,
        user=command.user,
        sys=command.sys,
        seconds=dead,
        rpc_seconds=rpc,
        disk_seconds=disk,
        sync_seconds=sync,
        unexplained_seconds=max(dead - (rpc or 0) - (disk or 0), 0.0) if waits_known else None,
        round_trips=trips,
        prediction=_predict(dead, trips, nfs, assessment.latency),
    )


def _reading_seconds(assessment: Assessment) -> float | None:
    """Return the time during which a read was under way, or None if that is unknown."""
    manifest = assessment.manifest
    if "io" not in manifest.probes or manifest.mode == "summary":
        return None
    waiting, reads = BusyTime(), 0
    for part in assessment.capture.parts("io", ["time", "op", "latency"]):
        rows = part.filter(op="read").select("time", "latency")
        reads += rows.height
        starts, lengths = rows.drop_nulls().to_numpy().T
        waiting.add(starts, starts + lengths)
    return None if reads and not waiting.seconds else waiting.seconds


def _predict(
    dead: float, trips: float | None, nfs: NfsCalls | None, latency: float | None
) -> DeadTimePrediction | None:
    """Return the dead time if each round trip took `latency`."""
    if latency is None or trips is None or nfs is None or nfs.round_trip_seconds is None:
        return None
    seconds = dead + trips * (latency - nfs.round_trip_seconds)
    return DeadTimePrediction(round_trip_seconds=latency, seconds=max(seconds, 0.0))
