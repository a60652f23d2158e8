# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `review` command."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import (
    CapturesOption,
    DiskOption,
    ForceFlag,
    JsonFlag,
    ScaleOption,
    SeedOption,
    SetOption,
    SpanOption,
)

_STATUS = {"regression": 1, "inconclusive": 125}


def command(
    base: Annotated[Path, typer.Option(metavar="A.toml", help="The side before the change.")],
    candidate: Annotated[Path, typer.Option(metavar="B.toml", help="The side after it.")],
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--workload", metavar="W", help="As for bench; ports by default. May be repeated."
        ),
    ] = None,
    patch: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The diff: it is checked, and picks the workloads."),
    ] = None,
    scale: ScaleOption = 0.2,
    assignments: SetOption = None,
    runs: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Runs of each side.")] = 6,
    seed: SeedOption = 1,
    threshold: Annotated[
        float, typer.Option(metavar="PERCENT", help="The least change that counts.")
    ] = 5,
    confidence: Annotated[
        float, typer.Option(metavar="PERCENT", help="For all metrics together.")
    ] = 99,
    wall_time: Annotated[
        bool, typer.Option("--wall-time", help="Let real time decide too, unless it is emulated.")
    ] = False,
    markdown: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a review comment, and its heatmaps as a PNG."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the JSON.")
    ] = None,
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
    from seekscope.bench.runner import Method, capture_paths
    from seekscope.bench.side import read_side
    from seekscope.bench.workload import parse_assignments
    from seekscope.render.console import notice, save_json
    from seekscope.review.comment import comment_files, write_comment
    from seekscope.review.output import review_document, show_review
    from seekscope.review.runs import SIDES, ReviewPlan, choose_workloads, run_review
    from seekscope.review.verdict import Rules
    from seekscope.sources.kernel.patch import read_patch

    if not (50 <= confidence <= 99.999 and 0 <= threshold < 1e6):
        raise SeekscopeError(
            f"cannot judge a change of {threshold:g}% at {confidence:g}% confidence",
            "Give a threshold of 0 or more, and a confidence from 50 to 99.999.",
        )
    sides = dict(zip(SIDES, (read_side(base), read_side(candidate)), strict=True))
    changes = read_patch(patch) if patch else None
    workloads = choose_workloads(names or [], changes, sides)
    method = Method(
        scale=scale, parameters=parse_assignments(assignments or []), disk=disk, span=span
    )
    for path in [*([output] if output else []), *(comment_files(markdown) if markdown else [])]:
        check_output(path, force=force)
    seeds = range(seed, seed + runs)
    with tempfile.TemporaryDirectory(prefix="seekscope-") as temporary:
        # The comment draws the first pair, so that one is kept in any case.
        home, kept = (captures, seeds) if captures else (Path(temporary), seeds[:1])
        paths = {
            (side, workload.name): capture_paths(home / side, workload, kept, force=force)
            for side in SIDES
            for workload in workloads
        }
        trial = ReviewPlan(
            sides=sides, workloads=workloads, method=method, seeds=seeds, changes=changes,
            captures=paths,
        )  # fmt: skip
        rules = Rules(threshold=threshold, confidence=confidence, wall_time=wall_time)
        review = run_review(trial, rules, notice)
        show_review(review, as_json=as_json)
        if output:
            save_json(review_document(review), output, force=force)
        if markdown:
            write_comment(review, trial, markdown, force=force)
    raise typer.Exit(_STATUS.get(review.judgement.verdict, 0))
