# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where the figures come from, and what is missing from them."""

from collections.abc import Iterator

from rich.console import RenderableType

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.capture.manifest import Manifest
from seekscope.render.blocks import facts, section

POSITION = 90


def document(assessment: Assessment) -> dict[str, object]:
    """What was lost, skipped and not recorded, and the key "source"."""
    manifest = assessment.manifest
    return {
        "lost_events": manifest.lost_events,
        "not_recorded": manifest.not_recorded,
        "skipped": manifest.skipped,
        "source": {
            "name": assessment.capture.name,
            "kind": manifest.source,
            "backend": manifest.backend,
            "probes": manifest.probes,
            "host": manifest.host,
            "path": manifest.path,
            "filesystem": manifest.filesystem.type if manifest.filesystem else None,
            "started": manifest.started,
            "seconds": manifest.seconds,
            "command": manifest.command,
            "tracer_cpu_seconds": manifest.tracer_cpu_seconds,
            "redacted": manifest.redacted,
        },
    }


def render(assessment: Assessment) -> RenderableType:
    """The last section of the report."""
    return section("Source", facts(describe(assessment)))


def describe(assessment: Assessment) -> list[tuple[str, str]]:
    """The section's rows, as labels and values."""
    manifest, model = assessment.manifest, assessment.model
    rows = [*_place(manifest), *_method(manifest)]
    if model.span_bytes:
        rows.append(("Disk model", f"{model.name}, spanning {format_bytes(model.span_bytes)}"))
    if manifest.source == "record" or manifest.lost_events:
        rows.append(("Lost events", format_count(manifest.lost_events)))
    rows += [("Skipped", f"{reason}: {count:,}") for reason, count in manifest.skipped.items()]
    reasons: dict[str, list[str]] = {}
    for key, reason in manifest.not_recorded.items():
        reasons.setdefault(reason, []).append(key)
    return rows + [("Not recorded", f"{', '.join(keys)}: {why}") for why, keys in reasons.items()]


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
        yield "Trace", f"{manifest.backend}, {format_seconds(seconds)}"
    elif manifest.source == "replay":
        yield "Replayed", f"{manifest.backend} (a modelled layout)"
    if command := manifest.command:
        failed = f" (exit status {command.status})" if command.status else ""
        yield "Command", " ".join(command.argv) + failed
    if cpu is not None:
        share = f" ({format_share(cpu / seconds)} of one core)" if seconds else ""
        yield "Tracer's CPU", format_seconds(cpu) + share
    if manifest.redacted:
        yield "Names", "redacted"
