# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning a finished spool into the capture, with a scan of the tree and without names if asked."""

from pathlib import Path

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable, shell_word
from seekscope.capture.manifest import Manifest
from seekscope.capture.notices import Notice
from seekscope.capture.redact import Redactor
from seekscope.capture.schema import Table
from seekscope.capture.writer import CaptureWriter, write_capture
from seekscope.sources.agent.options import RecordOptions
from seekscope.sources.record.spooling import Spool
from seekscope.sources.scan.program import ScanOptions
from seekscope.sources.scan.scan import scan_tree
from seekscope.sources.spool.convert import AddRows, read_spool


def write_recording(
    spool: Spool,
    path: Path,
    output: Path,
    options: RecordOptions,
    notices: list[Notice],
    *,
    force: bool,
) -> Manifest:
    """Write the capture and remove the spool. `notices` are added if the spool lacks them."""
    redactor = Redactor() if options.redact else None

    def produce(writer: CaptureWriter) -> Manifest:
        def add(table: Table, rows: pl.DataFrame) -> None:
            writer.add(table, redactor.rows(table, rows) if redactor else rows)

        manifest = read_spool(spool.file, printable(spool.path), add)
        manifest.notices = list(dict.fromkeys([*notices, *manifest.notices]))
        if options.scan:
            _add_scan(path, options.host, manifest, add)
        return redactor.manifest(manifest) if redactor else manifest

    try:
        manifest = write_capture(output, produce, force=force)
    except SeekscopeError as error:
        if not spool.size:
            spool.path.unlink()
            raise
        kept = f"The recording is kept, and `seekscope report {shell_word(spool.path)}` reads it."
        raise SeekscopeError(error.problem, f"{error.remedy} {kept}".strip()) from error
    spool.path.unlink()
    return manifest


def _add_scan(path: Path, host: str | None, manifest: Manifest, add: AddRows) -> None:
    try:
        scan = scan_tree(path, ScanOptions(host=host))
    except SeekscopeError as error:
        manifest.not_recorded["layout"] = error.problem
        return
    with scan:
        for table in scan.tables:
            for part in scan.parts(table):
                add(table, part)
    found = scan.manifest
    manifest.probes.append("layout")
    manifest.not_recorded |= found.not_recorded
    manifest.skipped |= found.skipped
    manifest.settings |= found.settings
    manifest.notices += found.notices
    if manifest.filesystem and found.filesystem:
        manifest.filesystem.free = found.filesystem.free
        manifest.filesystem.geometry = manifest.filesystem.geometry or found.filesystem.geometry
