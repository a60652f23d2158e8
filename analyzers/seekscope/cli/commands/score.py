# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""seekscope score"""

from pathlib import Path
from typing import Annotated

import typer

from seekscope.cli.options import DiskOption, FailOnOption, ForceFlag, JsonFlag, SpanOption

__all__ = ["command"]


def command(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A directory, or a UFS image or device.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="X.seek", help="Also save the scan as a capture."),
    ] = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    fail_on: FailOnOption = None,
    as_json: JsonFlag = False,
    force: ForceFlag = False,
) -> None:
    """Score a tree as it lies on the disk.

    It needs no root and no tracer, and reads no file's contents.
    """
    from seekscope.analyses.assessment import Assessment
    from seekscope.analyses.disks import select_model
    from seekscope.base.output import check_output
    from seekscope.capture.writer import save_capture
    from seekscope.cli.reporting import conclude
    from seekscope.findings.thresholds import Conditions
    from seekscope.sources.scan import scan_tree
    from seekscope.views.console import progress_bar

    conditions = Conditions.parse(fail_on)
    if output:
        check_output(output, force=force)
    with progress_bar("Scanning") as progress:
        capture = scan_tree(path, progress=progress)
    if output:
        save_capture(capture, output, force=force)
    model = select_model(capture.manifest, disk, span)
    conclude(Assessment(capture, model), conditions, as_json=as_json)
