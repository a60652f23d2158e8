# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `review` command."""

import functools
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
    TimeoutOption,
    option,
)

_EXIT_STATUS = {"regression": 1, "inconclusive": 125}


def command(
    git: Annotated[
        str | None,
        option("--git BASE..HEAD", "Build both sides from these commits. With --mbox, the base."),
    ] = None,
    mbox: Annotated[
        Path | None, option("--mbox FILE", "Build the base without and with these patches.")
    ] = None,
    tree: Annotated[
        Path | None, option("--tree DIR", "The git clone of Linux, if it is not here.")
    ] = None,
    config: Annotated[
        Path | None, option("--config FILE", "More options for the kernels that are built.")
    ] = None,
    base: Annotated[Path | None, option("--base A.toml", "The side before the change.")] = None,
    candidate: Annotated[Path | None, option("--candidate B.toml", "The side after it.")] = None,
    fs: Annotated[str | None, option("--fs TYPE", "The file system of both sides.")] = None,
    base_command: Annotated[
        str | None, option("--base-command SH", "Run this application on the base.")
    ] = None,
    candidate_command: Annotated[
        str | None, option("--candidate-command SH", "Run this one on the candidate.")
    ] = None,
    setup: Annotated[
        str | None, option("--setup SH", "Run this first on each new file system, unmeasured.")
    ] = None,
    names: Annotated[
        list[str] | None,
        option("--workload W", "A workload of bench; ports, or as suits the patch. Repeatable."),
    ] = None,
    patch: Annotated[
        Path | None, option("--patch FILE", "The diff, to check the sides and pick workloads.")
    ] = None,
    scale: ScaleOption = 0.2,
    assignments: SetOption = None,
    max_runs: Annotated[
        int | None, option("--max-runs N", "The most pairs for a workload (32).", min=3, max=1000)
    ] = None,
    runs: Annotated[
        int | None, option("--runs N", "Run exactly so many pairs.", min=1, max=1000)
    ] = None,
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
    dry_run: Annotated[bool, option("--dry-run", "Only show the plan.")] = False,
    text: Annotated[Path | None, option("--text FILE", "Write a reply for e-mail.")] = None,
    markdown: Annotated[
        Path | None, option("--markdown FILE", "Write a review comment, and its heatmaps as a PNG.")
    ] = None,
    output: Annotated[Path | None, option("--output -o FILE", "Save the JSON.")] = None,
    captures: CapturesOption = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    timeout: TimeoutOption = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Benchmark two sides, and give a verdict on the change.

    The sides come from a git range, a mailbox, two commands or two TOML files. Exits with 1 for a
    regression, with 125 if there is no verdict or the candidate cannot be tested, and with 2 for a
    mistake in the set-up.

    \b
    seekscope review --git HEAD~1..HEAD --text reply.txt
    seekscope review --base-command old/app --candidate-command new/app
    """
    from seekscope.base.output import check_output
    from seekscope.render.console import save_json
    from seekscope.review.output import review_document, show_plan, show_review, show_workload
    from seekscope.review.plan import ReviewOptions, open_plan
    from seekscope.review.reply import picture_beside, write_replies
    from seekscope.review.runs import kept_captures, run_review

    options = ReviewOptions(
        git=git, mbox=mbox, tree=tree, config=config, base=base, candidate=candidate, fs=fs,
        base_command=base_command, candidate_command=candidate_command, setup=setup, patch=patch,
        workload=names or [], set=assignments or [], scale=scale, seed=seed, runs=runs,
        max_runs=max_runs, threshold=threshold, confidence=confidence, wall_time=wall_time,
        disk=disk, span=span, timeout=timeout,
    )  # fmt: skip
    for path in filter(None, [output, text, markdown, markdown and picture_beside(markdown)]):
        check_output(path, force=force)
    with open_plan(options) as plan:
        if dry_run:
            show_plan(plan, as_json=as_json, dry_run=True)
            return
        with kept_captures(plan, captures, force=force) as paths:
            show_plan(plan, as_json=as_json, dry_run=False)
            review = run_review(plan, paths, functools.partial(show_workload, as_json=as_json))
            show_review(review, as_json=as_json)
            if output:
                save_json(review_document(review), output, force=force)
            if text or markdown:
                write_replies(review, paths, text=text, markdown=markdown, force=force)
    raise typer.Exit(_EXIT_STATUS.get(review.judgement.verdict, 0))
