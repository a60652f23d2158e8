# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A report as typed data. --json prints it, and the Python API returns it.

Keys are only ever added. After a change, run scripts/schema.py >docs/report.schema.json.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from seekscope.analyses.allocations import Alloc, analyse_alloc
from seekscope.analyses.arc import Arc, analyse_arc
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.blame import Blame, analyse_blame
from seekscope.analyses.consumers import Consumer, analyse_consumers
from seekscope.analyses.dead_time import DeadTime, analyse_dead_time
from seekscope.analyses.fragmented_files import FragmentedFile, worth_defragmenting
from seekscope.analyses.free_space import FreeSpace, analyse_free
from seekscope.analyses.headline import all_notices
from seekscope.analyses.io import Io, analyse_io, modelled_range
from seekscope.analyses.layout import Layout, analyse_layout
from seekscope.analyses.name_cache import Names, analyse_names
from seekscope.analyses.nfs import NfsCalls, analyse_nfs
from seekscope.analyses.readers import reader_seconds
from seekscope.analyses.slow_requests import SlowRequest, slowest_requests
from seekscope.analyses.spread import Level, analyse_spread
from seekscope.analyses.walk import walk_range
from seekscope.capture.manifest import Command, Host
from seekscope.capture.notices import Notice
from seekscope.disk.models import ModelFacts
from seekscope.findings.diagnose import coverage, diagnose
from seekscope.findings.explanation import explain
from seekscope.findings.finding import Finding
from seekscope.report.sections.blame import why_no_blame
from seekscope.report.sections.layout import known_causes
from seekscope.report.sections.source import not_recorded
from seekscope.report.verdict import verdict

SCHEMA = 1
_Figures = TypeVar("_Figures", bound=Struct)


@dataclass(frozen=True)
class LayoutReport(Layout):
    """How a tree lies on the disk, and what a cold read of it costs."""

    causes: dict[str, float | None]  # type: ignore[assignment]  # Here, one may be unknown.
    walk_seconds_range: tuple[float, float]
    worth_defragmenting: list[FragmentedFile]
    readers: dict[str, float]
    measured_seconds: float | None
    measured_margin_seconds: float | None
    measured_share: float | None


class IoReport(Io, kw_only=True):
    """The traced reads and writes, what they cost, and who waited for them."""

    modelled_seconds_range: tuple[float, float] | None
    slowest: list[SlowRequest]
    pids: list[Consumer] | None
    files: list[Consumer] | None
    cgroups: list[Consumer] | None
    writers: list[Consumer] | None
    named_share: float | None


class Source(Struct, kw_only=True):
    """Where the input came from."""

    name: str
    kind: Literal["record", "scan", "image", "replay", "import"]
    backend: str | None
    probes: list[str]
    host: Host
    path: str | None
    filesystem: str | None
    started: str | None
    seconds: float | None
    command: Command | None
    tracer_cpu_seconds: float | None
    redacted: bool


class Report(Struct, kw_only=True):
    """The verdict on one input, its findings and its figures. What is unknown is null."""

    schema: int
    model: ModelFacts
    mode: Literal["full", "summary"]
    verdict: str
    complete: bool
    warnings: list[str]
    notices: list[Notice]
    main_cause: str | None
    unexplained_share: float | None
    findings: list[Finding]
    layout: LayoutReport | None
    free: FreeSpace | None
    io: IoReport | None
    blame: Blame | None
    why_no_blame: str | None
    alloc: Alloc | None
    dir_levels: list[Level] | None
    names: Names | None
    arc: Arc | None
    nfs: NfsCalls | None
    dead_time: DeadTime | None
    lost_events: int
    not_recorded: dict[str, str]
    not_checked: dict[str, str]
    skipped: dict[str, int]
    source: Source


def build_report(assessment: Assessment) -> Report:
    """Run every analysis that the capture allows."""
    manifest, explanation = assessment.manifest, assessment.of(explain)
    notices = all_notices(assessment)
    return Report(
        schema=SCHEMA,
        model=assessment.model.document(),
        mode=manifest.mode,
        verdict=verdict(assessment),
        complete=manifest.complete,
        warnings=[each.text for each in notices],
        notices=notices,
        main_cause=explanation.main_cause.id if explanation.main_cause else None,
        unexplained_share=explanation.unexplained_share,
        findings=assessment.of(diagnose),
        layout=_layout(assessment),
        free=assessment.of(analyse_free),
        io=_only_recorded(assessment, "io", _io(assessment)),
        blame=assessment.of(analyse_blame),
        why_no_blame=why_no_blame(assessment),
        alloc=_only_recorded(assessment, "alloc", assessment.of(analyse_alloc)),
        dir_levels=assessment.of(analyse_spread) or None,
        names=_only_recorded(assessment, "names", assessment.of(analyse_names)),
        arc=assessment.of(analyse_arc),
        nfs=_only_recorded(assessment, "nfs", assessment.of(analyse_nfs)),
        dead_time=assessment.of(analyse_dead_time),
        lost_events=manifest.lost_events,
        not_recorded=not_recorded(assessment),
        not_checked=assessment.of(coverage).not_checked,
        skipped=manifest.skipped,
        source=_source(assessment),
    )


def report_document(assessment: Assessment) -> dict[str, Any]:
    """Return the report as plain dicts and lists."""
    document: dict[str, Any] = msgspec.to_builtins(assessment.of(build_report))
    return document


def value_at(document: object, key: str) -> Any:
    """Return what a dotted `key` such as "io.seeks" names in a report's JSON, or None."""
    for name in key.split("."):
        document = document.get(name) if isinstance(document, dict) else None
    return document


def _only_recorded(assessment: Assessment, probe: str, figures: _Figures | None) -> _Figures | None:
    """Return `figures` with None for those that the tracer said it could not record."""
    if figures is None:
        return None
    missing = assessment.manifest.not_recorded
    unknown = (name for name in figures.__struct_fields__ if f"{probe}.{name}" in missing)
    return msgspec.structs.replace(figures, **dict.fromkeys(unknown))


def _layout(assessment: Assessment) -> LayoutReport | None:
    layout, timed = assessment.of(analyse_layout), assessment.manifest.timed_walk
    if layout is None:
        return None
    figures: dict[str, Any] = vars(layout) | {"causes": known_causes(assessment, layout)}
    if "layout.dir_locality" in assessment.manifest.not_recorded:
        figures["dir_locality"] = None
    return LayoutReport(
        **figures,
        walk_seconds_range=assessment.of(walk_range),
        worth_defragmenting=assessment.of(worth_defragmenting),
        readers=assessment.of(reader_seconds),
        measured_seconds=timed.seconds if timed else None,
        measured_margin_seconds=timed.margin_seconds if timed else None,
        measured_share=timed.timed_requests / max(timed.requests, 1) if timed else None,
    )


def _io(assessment: Assessment) -> IoReport | None:
    io = assessment.of(analyse_io)
    if io is None:
        return None
    return IoReport(
        **msgspec.structs.asdict(io),
        **vars(assessment.of(analyse_consumers)),
        modelled_seconds_range=assessment.of(modelled_range),
        slowest=assessment.of(slowest_requests),
    )


def _source(assessment: Assessment) -> Source:
    manifest = assessment.manifest
    return Source(
        name=assessment.capture.name,
        kind=manifest.source,
        backend=manifest.backend,
        probes=manifest.probes,
        host=manifest.host,
        path=manifest.path,
        filesystem=manifest.filesystem.type if manifest.filesystem else None,
        started=manifest.started,
        seconds=manifest.seconds if manifest.has_clock else None,
        command=manifest.command,
        tracer_cpu_seconds=manifest.tracer_cpu_seconds,
        redacted=manifest.redacted,
    )
