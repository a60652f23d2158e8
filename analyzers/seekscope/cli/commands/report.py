# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `report` command."""

from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import (
    CgroupFilter,
    ColumnsOption,
    DetailsFlag,
    DiskOption,
    FailOnOption,
    FileSystemOption,
    ForceFlag,
    InputsArgument,
    JsonFlag,
    PathFilter,
    ProcessFilter,
    SpanOption,
    comma_separated,
    option,
)


def command(
    inputs: InputsArgument,
    html: Annotated[
        Path | None, option("--html FILE", "Also write a page. Two inputs give before and after.")
    ] = None,
    details: DetailsFlag = False,
    as_json: JsonFlag = False,
    disk: DiskOption = None,
    span: SpanOption = None,
    fail_on: FailOnOption = None,
    latency: Annotated[
        str | None, option("--latency TIME", "Predict dead time at this network round trip: 160us.")
    ] = None,
    filesystem: FileSystemOption = None,
    process: ProcessFilter = None,
    path: PathFilter = None,
    cgroup: CgroupFilter = None,
    columns: ColumnsOption = None,
    force: ForceFlag = False,
) -> None:
    """Show the scores, findings and fixes of a capture, or rank several or their file systems."""
    from seekscope.analyses.assessment import Assessment
    from seekscope.analyses.selection import check_filters, only_requests_of, with_any_requests
    from seekscope.base.output import check_output, output_file
    from seekscope.base.units import parse_duration
    from seekscope.capture.views import filesystem_views, view_holding
    from seekscope.report.fail_on import Conditions, exit_if_failed
    from seekscope.report.ranking import show_ranking
    from seekscope.report.report import show_report
    from seekscope.sources.open import open_inputs

    conditions = Conditions.parse(fail_on)
    round_trip = None if latency is None else parse_duration(latency)
    details = details or round_trip is not None  # The prediction is one of the details.
    if html:
        check_output(html, force=force)
    with open_inputs(inputs, columns=columns) as captures:
        filters = comma_separated(*process or ()), path or (), comma_separated(*cgroup or ())
        for capture in captures:
            check_filters(capture, *filters)
        views = [
            only_requests_of(view, *filters)
            for capture in captures
            for view in (
                [view_holding(capture, filesystem)] if filesystem else filesystem_views(capture)
            )
        ]
        several = not filesystem and any(each.manifest.filesystems for each in captures)
        views = with_any_requests(views) if any(filters) else views
        if several and html and len(views) > 1:
            raise SeekscopeError(
                "a page shows one file system", "Choose it with --filesystem PATH."
            )
        if several:  # Each file system has a disk of its own kind and size.
            assessments = [
                Assessment.side_by_side([view], disk, span, latency=round_trip)[0] for view in views
            ]
        else:
            assessments = Assessment.side_by_side(views, disk, span, latency=round_trip)
        failures = [reason for each in assessments for reason in conditions.failures(each)]
        if html:
            from seekscope.report.html.page import write_page

            with output_file(html, force=force, private=True) as file:
                write_page(assessments, file)
        if len(assessments) == 1:
            show_report(assessments[0], as_json=as_json, details=details)
        else:
            show_ranking(assessments, as_json=as_json, details=details)
    exit_if_failed(failures)
