# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `report` command."""

from pathlib import Path
from typing import Annotated

from seekscope.cli.options import (
    ColumnsOption,
    DiskOption,
    FailOnOption,
    ForceFlag,
    InputsArgument,
    JsonFlag,
    SpanOption,
    option,
)


def command(
    inputs: InputsArgument,
    html: Annotated[
        Path | None, option("--html FILE", "Also write a page. Two inputs give before and after.")
    ] = None,
    as_json: JsonFlag = False,
    disk: DiskOption = None,
    span: SpanOption = None,
    fail_on: FailOnOption = None,
    latency: Annotated[
        str | None, option("--latency TIME", "Predict dead time at this network round trip: 160us.")
    ] = None,
    columns: ColumnsOption = None,
    force: ForceFlag = False,
) -> None:
    """Show the scores, findings and fixes of a capture, or rank several."""
    from seekscope.analyses.assessment import Assessment
    from seekscope.base.output import check_output, output_file
    from seekscope.base.units import parse_duration
    from seekscope.report.fail_on import Conditions, exit_if_failed
    from seekscope.report.ranking import show_ranking
    from seekscope.report.report import show_report
    from seekscope.sources.open import open_inputs

    conditions = Conditions.parse(fail_on)
    round_trip = None if latency is None else parse_duration(latency)
    if html:
        check_output(html, force=force)
    with open_inputs(inputs, columns=columns) as captures:
        assessments = Assessment.side_by_side(captures, disk, span, latency=round_trip)
        failures = [reason for each in assessments for reason in conditions.failures(each)]
        if html:
            from seekscope.report.html.page import write_page

            with output_file(html, force=force, private=True) as file:
                write_page(assessments, file)
        if len(assessments) == 1:
            show_report(assessments[0], as_json=as_json)
        else:
            show_ranking(assessments, as_json=as_json)
    exit_if_failed(failures)
