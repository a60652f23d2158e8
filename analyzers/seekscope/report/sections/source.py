# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where the figures come from, and what is missing from them."""

from collections.abc import Iterator

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import (
    format_bytes,
    format_count,
    format_range,
    format_seconds,
    format_share,
)
from seekscope.capture.manifest import PROBES, Manifest
from seekscope.findings.diagnose import coverage
from seekscope.render.blocks import Facts, Section

_BASES = {
    "default": "assumed: nothing measured tells what the device is",
    "latencies": "chosen by the measured latencies",
    "calibrated": "calibrated",
    "given": "as given",
}


def section(assessment: Assessment) -> Section:
    """Return the last section of the report."""
    return Section("Source", [Facts(_facts(assessment))])


def _facts(assessment: Assessment) -> list[tuple[str, str]]:
    manifest, model = assessment.manifest, assessment.model
    rows = [*_place(manifest), *_method(manifest)]
    if manifest.disks or model.span_bytes:
        span = (
            f", spanning {format_bytes(model.span_bytes)}"
            if model.rotates and model.span_bytes
            else ""
        )
        rows.append(("Disk model", f"{model.name}{span}, {_BASES[model.basis]}"))
    if manifest.source == "record" or manifest.lost_events:
        rows.append(("Lost events", format_lost(manifest)))
    rows += [("Skipped", f"{reason}: {count:,}") for reason, count in manifest.skipped.items()]
    reasons: dict[str, list[str]] = {}
    for key, reason in not_recorded(assessment).items():
        reasons.setdefault(reason, []).append(key)
    rows += [("Not recorded", f"{', '.join(keys)}: {why}") for why, keys in reasons.items()]
    unchecked = assessment.of(coverage).reasons.items()
    return rows + [("Not checked", f"{', '.join(ids)}: {why}") for why, ids in unchecked]


def range_facts(
    assessment: Assessment, ends: tuple[float, float] | None, advice: str
) -> list[tuple[str, str]]:
    """Return the row that gives a modelled time's range, and `advice` on narrowing it."""
    if ends is None or ends[0] == ends[1]:
        return []
    model, why = assessment.model, "by its held-out error"
    if model.basis != "calibrated":
        size = " of just this size" if any(end.stretched for end in model.ends) else ""
        slow = f"up to a drive{size} with no cache" if model.rotates else "by the device"
        why = f"{slow}; {advice}"
    return [("Model's range", f"{format_range(*ends)}, {why}")]


def not_recorded(assessment: Assessment) -> dict[str, str]:
    """Return the manifest's entries, and any probe that ran but could see nothing."""
    manifest = assessment.manifest
    blind = {
        probe: assessment.why_not_recorded(probe) for probe in PROBES if probe in manifest.probes
    }
    return manifest.not_recorded | {probe: why for probe, why in blind.items() if why}


def format_lost(manifest: Manifest) -> str:
    """Return how many events were lost. A tracer that died did not count what it missed."""
    if any(each.why_incomplete for each in manifest.notices):
        return f"at least {manifest.lost_events:,}" if manifest.lost_events else "unknown"
    return format_count(manifest.lost_events)


def _place(manifest: Manifest) -> Iterator[tuple[str, str]]:
    host, filesystem = manifest.host, manifest.filesystem
    if system := " ".join(filter(None, (host.system, host.kernel))):
        yield "Host", f"{host.name}, {system}" if host.name else system
    if manifest.path:
        yield "Path", manifest.path
    if filesystem:
        device = f" on {filesystem.device}" if filesystem.device else ""
        size = f", {format_bytes(filesystem.size)}" if filesystem.size else ""
        yield "File system", f"{filesystem.type}{device}{size}"


def _method(manifest: Manifest) -> Iterator[tuple[str, str]]:
    seconds, cpu = manifest.seconds, manifest.tracer_cpu_seconds
    if manifest.source == "record":
        what = ", ".join(manifest.probes) + (" in summary" if manifest.mode == "summary" else "")
        yield "Recorded", f"{what} for {format_seconds(seconds)} with {manifest.backend}"
    elif manifest.source == "import":
        lasted = format_seconds(seconds) if manifest.has_clock else "with no times"
        yield "Trace", f"{manifest.backend}, {lasted}"
    elif manifest.source == "replay":
        yield "Replayed", f"{manifest.backend} (a modelled layout)"
    if command := manifest.command:
        failed = f" (exit status {command.status})" if command.status else ""
        yield "Command", " ".join(command.argv) + failed
    if cpu is not None:
        share = f" ({format_share(cpu / seconds)} of one core)" if seconds else ""
        yield "Tracer's CPU", f"{format_seconds(cpu)} with its start-up{share}"
    if manifest.redacted:
        yield "Names", "redacted"
