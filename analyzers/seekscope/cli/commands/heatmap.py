# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `heatmap` command."""

import enum
from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import check_output, output_file
from seekscope.base.units import parse_duration
from seekscope.cli.options import (
    CgroupFilter,
    ColumnsOption,
    DiskOption,
    FileSystemOption,
    ForceFlag,
    InputsArgument,
    PathFilter,
    ProcessFilter,
    SpanOption,
    comma_separated,
    option,
)
from seekscope.heatmap.kinds import kind_names

_MOST_INPUTS = 12


class _Op(enum.StrEnum):
    READ = "read"
    WRITE = "write"


class _Clock(enum.StrEnum):
    TRACE = "trace"
    MODEL = "model"
    REQUESTS = "requests"


def _words(values: list[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, comma_separated(*values or ())))


def _check_inputs(inputs: int, labels: int, *, diff: bool) -> None:
    if inputs > _MOST_INPUTS:
        raise SeekscopeError(f"a heatmap shows at most {_MOST_INPUTS} inputs, not {inputs}")
    if diff and inputs != 2:
        raise SeekscopeError(f"--diff needs two inputs, not {inputs}", "Give BEFORE and AFTER.")
    if labels not in (0, inputs):
        raise SeekscopeError("--label must be given once for each input, or not at all")


def _check_picture(output: Path, *, force: bool) -> None:
    if output.suffix.lower() not in (".png", ".svg"):
        raise SeekscopeError(
            f"cannot tell what to write to {printable(output)}",
            "End its name in .png or .svg. For a page, use report --html.",
        )
    check_output(output, force=force)


def command(
    inputs: InputsArgument,
    output: Annotated[Path | None, option("--output -o FILE", "Write a .png or .svg file.")] = None,
    kind: Annotated[
        list[str] | None,
        option(
            "--kind KIND,...",
            f"Any of {', '.join(kind_names())}. "
            "By default offset and distance, or layout for a scan.",
        ),
    ] = None,
    diff: Annotated[bool, option("--diff", "Show the second input minus the first.")] = False,
    start: Annotated[str | None, option("--from TIME", "Start here, such as 1.5s.")] = None,
    end: Annotated[str | None, option("--to TIME", "Stop here.")] = None,
    device: Annotated[list[str] | None, option("--device DISK,...", "Only these disks.")] = None,
    filesystem: FileSystemOption = None,
    process: ProcessFilter = None,
    path: PathFilter = None,
    cgroup: CgroupFilter = None,
    op: Annotated[_Op | None, option("--op", "Only reads, or only writes.")] = None,
    fold: Annotated[
        bool, option("--fold/--no-fold", "Fold long empty ranges of the disk away.")
    ] = True,
    clock: Annotated[
        _Clock,
        option("--clock", "What the time axis shows: traced time, modelled disk time, or a count."),
    ] = _Clock.TRACE,
    label: Annotated[
        list[str] | None, option("--label TEXT", "A heading for each input, in turn.")
    ] = None,
    title: Annotated[str | None, option("--title TEXT", "A heading for the whole picture.")] = None,
    dark: Annotated[bool, option("--dark", "Give the file a dark background.")] = False,
    disk: DiskOption = None,
    span: SpanOption = None,
    columns: ColumnsOption = None,
    force: ForceFlag = False,
) -> None:
    """Draw where the disk's head went and how far, in the terminal or as PNG or SVG.

    Several inputs share their axes and colours.

    \b
    seekscope heatmap tar.seek
    seekscope heatmap before.seek after.seek -o seeks.png
    seekscope heatmap tar.seek --kind groups,latency --from 2s --process tar
    """
    if output:
        _check_picture(output, force=force)

    from seekscope.analyses.assessment import Assessment
    from seekscope.capture.views import view_holding
    from seekscope.heatmap.build import build_heatmap, kind_named
    from seekscope.heatmap.input import HeatmapOptions
    from seekscope.sources.open import open_inputs

    options = HeatmapOptions(
        start=None if start is None else parse_duration(start),
        end=None if end is None else parse_duration(end),
        devices=_words(device),
        processes=_words(process),
        paths=tuple(path or ()),
        cgroups=_words(cgroup),
        op=op.value if op else None,
        fold=fold,
        clock=clock.value,
    )
    heading = printable(title) if title else None
    kinds = _words(kind)
    brief = not process and not any(kind_named(name).needs_latencies for name in kinds)
    with open_inputs(inputs, columns=columns, brief=brief) as captures:
        _check_inputs(len(captures), len(label or ()), diff=diff)
        views = [view_holding(each, filesystem) if filesystem else each for each in captures]
        heatmap = build_heatmap(
            Assessment.side_by_side(views, disk, span),
            kinds,
            options,
            [printable(text) for text in label or ()],
        )
        if not heatmap.plots:
            raise SeekscopeError(
                "there is nothing to draw", "Loosen the filters, or try another --kind."
            )
        if output:
            from seekscope.heatmap.renderers.image import draw_image

            with output_file(output, force=force) as file:
                form = output.suffix[1:].lower()
                draw_image(heatmap, file, form, subtract=diff, dark=dark, title=heading)
        else:
            from seekscope.heatmap.renderers.terminal import TerminalHeatmap
            from seekscope.render.console import results

            if heading:
                results().print(heading, style="bold")
            results().print(TerminalHeatmap(heatmap, subtract=diff))
