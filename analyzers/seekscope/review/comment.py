# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A review as short Markdown, for a comment on a pull request."""

import contextlib
import os
import urllib.parse
from collections.abc import Sequence
from pathlib import Path

from seekscope.analyses.assessment import Assessment
from seekscope.base.output import output_file
from seekscope.bench.runner import BenchOptions
from seekscope.disk.choice import select_models
from seekscope.heatmap.build import build_heatmap
from seekscope.heatmap.renderers.image import draw_image
from seekscope.heatmap.renderers.terminal import plain_lines
from seekscope.render.blocks import Facts
from seekscope.render.markdown import markdown_lines, markdown_text
from seekscope.review.output import (
    finding_lines,
    headline,
    method_facts,
    metric_table,
    review_warnings,
)
from seekscope.review.runs import SIDES, CapturePaths, Review
from seekscope.review.verdict import Judgement
from seekscope.sources.open import open_input


def comment_files(path: Path) -> tuple[Path, Path]:
    """Return the paths of the comment and of its picture."""
    return path, path.with_name(f"{path.stem}-heatmap.png")


def write_comment(
    review: Review, options: BenchOptions, captures: CapturePaths, path: Path, *, force: bool
) -> None:
    """Write the comment, and heatmaps of the first pair of the workload that changed most."""
    path, picture = comment_files(path)
    metric, first = review.judgement.most_changed, review.pairings[0].base
    workload = metric.name.rsplit(".", 2)[0] if metric else first.workload  # WORKLOAD.PHASE.FIGURE
    heatmap = []
    with contextlib.ExitStack() as stack:
        paths = (captures[side, workload][first.runs[0].seed] for side in SIDES)
        pair = [stack.enter_context(open_input(path)) for path in paths]
        models = select_models(pair, options.disk, options.span, by_latencies=False)
        assessments = list(map(Assessment, pair, models))
        if all("io" in assessment.capture.tables for assessment in assessments):
            offsets = build_heatmap(assessments, kinds=["offset"], labels=SIDES)
            with output_file(picture, force=force) as file:
                draw_image(offsets, file, "png")
            heatmap = _heatmap(picture, workload, plain_lines(offsets, width=90))
    with output_file(path, force=force) as file:
        file.write(comment_text(review, heatmap).encode())


def comment_text(review: Review, heatmap: Sequence[str] = ()) -> str:
    """Return the verdict, the costs, the changed findings, `heatmap` and the method."""
    judgement = review.judgement
    words, why = headline(judgement)
    blocks = [
        [f"### seekscope: {words.lower()}"],
        [markdown_text(why)],
        [f"> **Warning:** {markdown_text(value)}  " for value in review_warnings(review)],
        _table(judgement, decides=True),
        [
            f"- {word} finding `{name}`: {markdown_text(evidence)}"
            for word, name, evidence in finding_lines(judgement)
        ],
        heatmap,
        _collapsed(
            "Method and other figures",
            markdown_lines(Facts(list(method_facts(review)))),
            _table(judgement, decides=False),
        ),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _table(judgement: Judgement, *, decides: bool) -> list[str]:
    table = metric_table(judgement, decides=decides)
    return markdown_lines(table) if table else []


def _heatmap(picture: Path, workload: str, text: Sequence[str]) -> list[str]:
    # A comment can show the picture only once it is uploaded, so the text comes too.
    target = urllib.parse.quote(os.fsencode(picture.name))
    link = f"![Disk requests of {markdown_text(workload)}]({target})"
    return [link, "", *_collapsed("The heatmaps as text", ["```text", *text, "```"])]


def _collapsed(summary: str, *blocks: Sequence[str]) -> list[str]:
    body = [line for block in blocks if block for line in (*block, "")]
    return [f"<details><summary>{summary}</summary>", "", *body, "</details>"]
