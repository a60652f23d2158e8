# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A review as a reply: 72-column text for e-mail, and Markdown for a pull request."""

import contextlib
import os
import shlex
import textwrap
import urllib.parse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import shell_word
from seekscope.base.output import output_file
from seekscope.disk.choice import select_models
from seekscope.heatmap.build import Heatmap, build_heatmap
from seekscope.heatmap.input import HeatmapOptions
from seekscope.heatmap.renderers.image import draw_image
from seekscope.heatmap.renderers.terminal import plain_lines
from seekscope.render.blocks import Block, Facts, Listing, Paragraph
from seekscope.render.markdown import markdown_code, markdown_lines, markdown_text
from seekscope.render.terminal import plain_text
from seekscope.review.output import (
    finding_lines,
    headline,
    plan_facts,
    result_facts,
    review_warnings,
    workload_section,
)
from seekscope.review.runs import CapturePaths, Review
from seekscope.review.sequence import SIDES
from seekscope.sources.open import open_input

_MAIL_COLUMNS = 72
_MARKDOWN_HEATMAP_COLUMNS = 90
_INDENT = "    "


class _FirstPair(NamedTuple):
    caption: str
    heatmap: Heatmap


def picture_beside(comment: Path) -> Path:
    """Return the path of the picture of a Markdown comment."""
    return comment.with_name(f"{comment.stem}-heatmap.png")


def write_replies(
    review: Review, captures: CapturePaths, *, text: Path | None, markdown: Path | None, force: bool
) -> None:
    """Write the replies that have a path."""
    with _first_pair(review, captures) as pair:
        if text:
            lines = plain_lines(pair.heatmap, _MAIL_COLUMNS, ascii_only=True) if pair else []
            with output_file(text, force=force) as file:
                file.write(mail_text(review, pair.caption if pair else "", lines).encode())
        if markdown:
            picture = _write_picture(pair, picture_beside(markdown), force=force) if pair else []
            with output_file(markdown, force=force) as file:
                file.write(comment_text(review, picture).encode())


@contextlib.contextmanager
def _first_pair(review: Review, captures: CapturePaths) -> Iterator[_FirstPair | None]:
    """Yield heatmaps of the first pair of the workload that changed most, if it has requests."""
    if not review.pairings:
        yield None
        return
    plan, metric = review.plan, review.judgement.most_changed
    workload = metric.name.rsplit(".", 2)[0] if metric else review.pairings[0].base.workload
    with contextlib.ExitStack() as stack:
        paths = (captures[side, workload][plan.first_seed] for side in SIDES)
        pair = [stack.enter_context(open_input(path)) for path in paths]
        if not all("io" in capture.tables for capture in pair):
            yield None
            return
        models = select_models(pair, plan.options.disk, plan.options.span, by_latencies=False)
        assessments = list(map(Assessment, pair, models))
        # On the real clock, whichever side ran on a quieter machine would look quicker.
        heatmap = build_heatmap(assessments, ["offset"], HeatmapOptions(clock="model"), SIDES)
        yield _FirstPair(f"Disk requests of {workload}, with seed {plan.first_seed}", heatmap)


def mail_text(review: Review, caption: str = "", heatmap: Sequence[str] = ()) -> str:
    """Return the verdict, the sides, the costs, the command and `heatmap`, in 72 columns."""
    judgement = review.judgement
    words, why = headline(judgement)
    findings = [f"{word} finding {name}: {text}" for word, name, text in finding_lines(judgement)]
    blocks: list[Block] = [
        Paragraph(f"Reviewed with seekscope: {words.lower()}."),
        Paragraph(why),
        *(Paragraph(f"Warning: {warning}") for warning in review_warnings(review)),
        *map(Paragraph, findings),
        *(workload_section(judgement, totals) for totals in judgement.totals),
        Facts([*plan_facts(review.plan), *result_facts(review)]),
    ]
    command = _wrapped_command(review.plan.command, _MAIL_COLUMNS - len(_INDENT))
    parts = [plain_text(blocks, _MAIL_COLUMNS), "To repeat it:", command]
    if heatmap:
        parts += [textwrap.fill(f"{caption}:", _MAIL_COLUMNS), "\n".join(heatmap).rstrip()]
    return "\n\n".join(parts) + "\n"


def _wrapped_command(words: Sequence[str], width: int) -> str:
    """Return an indented command whose lines a shell joins again. A flag stays with its value."""
    phrases: list[str] = []
    for word in words:
        quoted = _split_word(word, width - len(" \\"))
        joined = f"{phrases[-1]} {quoted}" if phrases else quoted
        if phrases and not word.startswith("--") and len(joined) <= width - len(" \\"):
            phrases[-1] = joined
        else:
            phrases.append(quoted)
    lines = phrases[:1]
    for phrase in phrases[1:]:
        if len(f"{lines[-1]} {phrase} \\") <= width:
            lines[-1] += f" {phrase}"
        else:
            lines.append(phrase)
    return _INDENT + f" \\\n{_INDENT}".join(lines)


def _split_word(word: str, width: int) -> str:
    """Return `word` quoted. If it is too long, it is in pieces with escaped newlines between."""
    pieces = [""]
    for character in word:
        if len(shlex.quote(pieces[-1] + character)) > width:
            pieces.append("")
        pieces[-1] += character
    return "\\\n".join(map(shell_word, pieces))


def comment_text(review: Review, picture: Sequence[str] = ()) -> str:
    """Return the verdict, the sides, the costs, the changed findings, `picture` and the method."""
    judgement = review.judgement
    words, why = headline(judgement)
    facts = [*plan_facts(review.plan), *result_facts(review)]
    blocks: list[Sequence[str]] = [
        [f"### seekscope: {words.lower()}"],
        [markdown_text(why)],
        [f"> **Warning:** {markdown_text(value)}  " for value in review_warnings(review)],
        markdown_lines(Facts(facts[: len(SIDES)])),
        [
            f"{word} finding `{name}`: {markdown_text(evidence)}  "
            for word, name, evidence in finding_lines(judgement)
        ],
    ]
    for section in (workload_section(judgement, totals) for totals in judgement.totals):
        blocks.append([f"#### {markdown_text(section.title)}"])
        blocks += [markdown_lines(each) for each in section.blocks if isinstance(each, Listing)]
    command = markdown_code([" ".join(map(shell_word, review.plan.command))], "sh")
    blocks += [picture, _collapsed("Method", markdown_lines(Facts(facts[len(SIDES) :]))), command]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _write_picture(pair: _FirstPair, path: Path, *, force: bool) -> list[str]:
    """Write the picture, and return its Markdown. The text comes too, for want of an upload."""
    with output_file(path, force=force) as file:
        draw_image(pair.heatmap, file, "png")
    link = f"![{markdown_text(pair.caption)}]({urllib.parse.quote(os.fsencode(path.name))})"
    text = markdown_code(plain_lines(pair.heatmap, _MARKDOWN_HEATMAP_COLUMNS), "text")
    return [link, "", *_collapsed("The heatmaps as text", text)]


def _collapsed(summary: str, body: Sequence[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", "", *body, "", "</details>"]
