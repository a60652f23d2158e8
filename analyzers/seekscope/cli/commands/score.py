# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""seekscope score"""

from pathlib import Path
from typing import Annotated

import typer

from seekscope.cli.exit_status import exit_if_failed
from seekscope.cli.options import DiskOption, FailOnOption, ForceFlag, JsonFlag, SpanOption

_REMOTE_RATE = 2000


def command(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A directory, or a UFS image or device.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="X.seek", help="Also save the scan as a capture."),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            "--host",
            metavar="HOST",
            help="Scan on this host through ssh, at idle I/O priority. It needs only python3.",
        ),
    ] = None,
    rate: Annotated[
        int | None,
        typer.Option(
            "--rate",
            metavar="N",
            min=0,
            help="Visit at most N files and directories a second, at idle I/O priority; 0 for no "
            f"limit. With --host the default is {_REMOTE_RATE}.",
        ),
    ] = None,
    no_free_space: Annotated[
        bool,
        typer.Option(
            "--no-free-space", help="Do not read the whole file system's map of free space."
        ),
    ] = False,
    partition: Annotated[
        str | None,
        typer.Option(
            "--partition", metavar="NAME", help="The partition of an image, such as p2 or s1a."
        ),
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
    from seekscope.base.output import check_output
    from seekscope.capture.manifest import Manifest
    from seekscope.capture.writer import save_capture
    from seekscope.disk.models import select_model
    from seekscope.report.fail_on import Conditions
    from seekscope.report.report import show_report
    from seekscope.sources.open import open_tree
    from seekscope.sources.scan.program import ScanOptions

    # A scan can take hours, so refuse a bad flag before it.
    conditions = Conditions.parse(fail_on)
    select_model(Manifest(source="scan"), disk, span)
    if output:
        check_output(output, force=force)
    if rate is None and host is not None:
        rate = _REMOTE_RATE
    idle = host is not None or bool(rate)
    options = ScanOptions(host=host, rate=rate or None, idle=idle, space=not no_free_space)
    capture = open_tree(path, options, partition=partition)
    if output:
        save_capture(capture, output, force=force)
    assessment = Assessment.on_disk(capture, disk, span)
    failures = conditions.failures(assessment)
    show_report(assessment, as_json=as_json)
    exit_if_failed(failures)
