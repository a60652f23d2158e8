# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing a calibrated disk file, and printing what it says."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from seekscope.base.escape import printable
from seekscope.base.output import output_file
from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.disk.models import Calibration, DiskSpec
from seekscope.render.blocks import Facts, Paragraph, Section, Span, Stack
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks


def _figures(value: Any) -> Any:
    """Return plain data with four digits to a number, and without the keys that are unset."""
    if isinstance(value, dict):
        return {key: _figures(each) for key, each in value.items() if each is not None}
    return float(f"{value:.4g}") if isinstance(value, float) else value


def save_disk_file(spec: DiskSpec, path: Path, *, force: bool) -> None:
    """Write `spec` as a file for --disk."""
    with output_file(path, force=force) as file:
        tomli_w.dump(_figures(msgspec.to_builtins(spec)), file)


def show_calibration(spec: DiskSpec, path: Path, *, as_json: bool) -> None:
    """Print the figures, their error, and what they leave out."""
    calibration = spec.calibration
    assert calibration
    if as_json:
        print_json({"schema": 1, "file": printable(path), **_figures(msgspec.to_builtins(spec))})
        return
    medium = _MEDIA[spec.medium or "flash"] if calibration.reads_fitted else "of an unknown kind"
    facts = [*(_read_facts(spec) if calibration.reads_fitted else ()), *_write_facts(spec)]
    verdict = (
        f"{calibration.source} is {medium}. Fitted to half of "
        f"{format_count(calibration.requests, 'timed request')}, the model gave the other half "
        f"{_error(calibration.held_out_error)}."
    )
    warnings = (Paragraph((Span("Warning: ", "warning"), each)) for each in calibration.warnings)
    unlearnt = [Paragraph(f"{each[0].upper()}{each[1:]}.") for each in calibration.not_learnt]
    print_blocks(
        [
            Stack([Paragraph(Span(verdict, "strong")), *warnings]),
            Section("Figures", [Facts([*facts, *_errors(calibration)])]),
            Section("Not learnt", [Stack([*unlearnt])]),
            Paragraph(f"Wrote {printable(path)}. Give it to --disk."),
        ]
    )


_MEDIA = {
    "rotating": "a rotating drive",
    "flash": "as quick as flash",
    "remote": "like a network volume",
}


def _error(share: float) -> str:
    return f"{format_share(abs(share))} too {'long' if share > 0 else 'short'}"


def _milliseconds(value: float) -> str:
    return format_seconds(value / 1e3)


def _read_facts(spec: DiskSpec) -> Iterator[tuple[str, str]]:
    yield "A read", f"{_milliseconds(spec.request_ms)}, and {spec.transfer_mb_s:,.0f} MB/s"
    # Only the sum of the arm's time and the half turn is well known.
    half_turn = 30_000 / spec.rpm if spec.rpm else 0
    near, far = (
        _milliseconds(each + half_turn) for each in (spec.track_seek_ms, spec.full_seek_ms)
    )
    if spec.rpm:
        yield "A seek", f"{near} to {far}, with half a turn at {round(spec.rpm, -2):,.0f} rpm"
    else:
        yield "Out of sequence", f"{near} to {far} more"
    cache = "none was seen"
    if spec.cache_segments:
        size = format_bytes(spec.segment_kib * 1024)
        cache = f"{format_count(spec.cache_segments, 'segment')} of {size}"
    yield "Read cache", cache


def _write_facts(spec: DiskSpec) -> Iterator[tuple[str, str]]:
    if spec.write_request_ms is not None:
        seek = f"{format_share(spec.write_seek_wait)} of its seek"
        rate = f"{spec.write_mb_s:,.0f} MB/s"
        yield "A write", f"{_milliseconds(spec.write_request_ms)}, {seek}, and {rate}"


def _errors(calibration: Calibration) -> Iterator[tuple[str, str]]:
    errors = {"reads": calibration.held_out_read_error, "writes": calibration.held_out_write_error}
    parts = [f"{kind} {_error(share)}" for kind, share in errors.items() if share is not None]
    by_class = f"{format_share(calibration.held_out_class_error)} over all classes of request"
    yield "Held-out error", "; ".join([*parts, by_class])
