# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `score` command."""

from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import (
    DetailsFlag,
    DiskOption,
    FailOnOption,
    ForceFlag,
    JsonFlag,
    SpanOption,
    argument,
    option,
)

_REMOTE_RATE = 2000


def command(
    path: Annotated[Path, argument("PATH", "A directory, a file, or a UFS image or device.")],
    output: Annotated[
        Path | None, option("--output -o X.seek", "Also save the scan as a capture.")
    ] = None,
    host: Annotated[
        str | None,
        option(
            "--host HOST",
            "Scan on this host through ssh, at idle I/O priority. It needs only python3.",
        ),
    ] = None,
    rate: Annotated[
        int | None,
        option(
            "--rate N",
            "Visit at most N files and directories a second, at idle I/O priority; 0 for no "
            f"limit. With --host the default is {_REMOTE_RATE}.",
            min=0,
        ),
    ] = None,
    no_free_space: Annotated[
        bool, option("--no-free-space", "Do not read the whole file system's map of free space.")
    ] = False,
    partition: Annotated[
        str | None, option("--partition NAME", "The partition of an image, such as p2 or s1a.")
    ] = None,
    measure: Annotated[
        bool,
        option("--measure", "Also time a sample of the walk on the device. It needs root."),
    ] = False,
    budget: Annotated[
        str | None, option("--budget TIME", "How long --measure may read; 10s by default.")
    ] = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    fail_on: FailOnOption = None,
    details: DetailsFlag = False,
    as_json: JsonFlag = False,
    force: ForceFlag = False,
) -> None:
    """Score a tree as it lies on the disk.

    It needs no tracer. Without --measure it needs no root, and reads no file's contents.
    """
    from seekscope.analyses.assessment import Assessment
    from seekscope.base.output import check_output
    from seekscope.capture.manifest import Manifest
    from seekscope.capture.writer import save_capture
    from seekscope.disk.choice import select_model
    from seekscope.report.fail_on import Conditions, exit_if_failed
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
    if measure:
        from seekscope.measure.walk import device_to_measure, measure_walk
        from seekscope.sources.device import parse_budget

        seconds, device = parse_budget(budget or "10s"), device_to_measure(path, host)
    elif budget is not None:
        raise SeekscopeError("--budget is the time for --measure", "Pass --measure too.")
    capture = open_tree(path, options, partition=partition)
    if measure:
        measure_walk(capture, device, seconds)
    if output:
        save_capture(capture, output, force=force)
    assessment = Assessment.on_disk(capture, disk, span)
    failures = conditions.failures(assessment)
    show_report(assessment, as_json=as_json, details=details)
    exit_if_failed(failures)
