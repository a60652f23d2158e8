# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `review` command."""

from pathlib import Path
from typing import Annotated

import typer

from seekscope.cli.options import (
    CapturesOption,
    DiskOption,
    ForceFlag,
    JsonFlag,
    ScaleOption,
    SeedOption,
    SetOption,
    SpanOption,
    option,
)

_EXIT_STATUS = {"regression": 1, "inconclusive": 125}


def command(
    base: Annotated[Path, option("--base A.toml", "The side before the change.")],
    candidate: Annotated[Path, option("--candidate B.toml", "The side after it.")],
    names: Annotated[
        list[str] | None,
        option("--workload W", "A workload of bench; ports by default. Repeatable."),
    ] = None,
    patch: Annotated[
        Path | None, option("--patch FILE", "The diff, to check the sides and pick workloads.")
    ] = None,
    scale: ScaleOption = 0.2,
    assignments: SetOption = None,
    runs: Annotated[int, option("--runs N", "Runs of each side.", min=1, max=1000)] = 6,
    seed: SeedOption = 1,
    threshold: Annotated[
        float, option("--threshold PERCENT", "The smallest change that counts.")
    ] = 5,
    confidence: Annotated[
        float, option("--confidence PERCENT", "Confidence, over all metrics together.")
    ] = 99,
    wall_time: Annotated[
        bool, option("--wall-time", "Also judge real time, except under emulation.")
    ] = False,
    markdown: Annotated[
        Path | None, option("--markdown FILE", "Write a review comment, and its heatmaps as a PNG.")
    ] = None,
    output: Annotated[Path | None, option("--output -o FILE", "Save the JSON.")] = None,
    captures: CapturesOption = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Benchmark two sides, and give a verdict on the change.

    A side is a TOML file with fs, and optionally mkfs_options, mount_options, setup, settings,
    kernel, modules or host. Exits with 1 for a regression, and with 125 if a side cannot be
    tested or there is no verdict.
    """
    from seekscope.base.output import check_output
    from seekscope.bench.runner import BenchOptions
    from seekscope.bench.side import read_side
    from seekscope.bench.workload import parse_assignments
    from seekscope.render.console import save_json
    from seekscope.review.comment import comment_files, write_comment
    from seekscope.review.output import review_document, show_review
    from seekscope.review.runs import ReviewPlan, choose_workloads, kept_captures, run_review
    from seekscope.review.verdict import VerdictRules
    from seekscope.sources.kernel.patch import read_patch

    rules = VerdictRules(threshold=threshold, confidence=confidence, wall_time=wall_time)
    sides = {"base": read_side(base), "candidate": read_side(candidate)}
    changes = read_patch(patch) if patch else None
    workloads = choose_workloads(names or [], changes, sides)
    parameters = parse_assignments(assignments or [])
    options = BenchOptions(scale=scale, parameters=parameters, disk=disk, span=span)
    for path in filter(None, [output, *(comment_files(markdown) if markdown else ())]):
        check_output(path, force=force)
    plan = ReviewPlan(sides, workloads, options, range(seed, seed + runs), changes)
    with kept_captures(plan, captures, force=force) as paths:
        review = run_review(plan, rules, paths)
        show_review(review, as_json=as_json)
        if output:
            save_json(review_document(review), output, force=force)
        if markdown:
            write_comment(review, options, paths, markdown, force=force)
    raise typer.Exit(_EXIT_STATUS.get(review.judgement.verdict, 0))
