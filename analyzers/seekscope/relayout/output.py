# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`relayout` as a conversation: the plan, the question, and what it gained."""

import collections
from collections.abc import Mapping

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.portable.mover.files import Reason
from seekscope.portable.mover.main import BROKEN_SPACE, NO_ROOM
from seekscope.relayout.moves import INTERRUPTED, Moved, Relayout
from seekscope.relayout.plan import MovePlan
from seekscope.render.blocks import Cell, Facts, Paragraph, Section, Span
from seekscope.render.console import agreed, notice, print_json, progress_bar
from seekscope.render.terminal import print_blocks

_ORDERS = {"walk": "that of a walk, as by tar", "name": "that of a walk by name"}
_REASONS = {
    Reason.BOOT: "that a boot loader may know by address",
    Reason.CHANGED: "that changed meanwhile",
    Reason.ENCRYPTED: "with encryption",
    Reason.IMMUTABLE: "marked immutable, append-only or verity",
    Reason.IN_USE: "open for writing, running, or under a lease",
    Reason.READ_ONLY: "in a read-only subvolume or mount",
    Reason.REFUSED: "that the kernel would not move",
    Reason.SHARED: "with blocks that reflinks or snapshots share; see --unshare",
    Reason.SWAP: "for swap",
    Reason.UNREADABLE: "whose blocks could not be found",
}


def run_relayout(job: Relayout, *, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Show the plan and, unless it is a `dry_run` or the user declines, carry it out."""
    job.check()
    with progress_bar("Scanning") as progress:
        plan = job.plan(job.scan(progress))
    if not as_json:
        print_blocks([_plan_section(job, plan)])
    moved = after = None
    question = f"Move {format_bytes(plan.size)} of {format_count(plan.files, 'file')}?"
    if plan.size and not dry_run and (yes or agreed(question)):
        with progress_bar(f"Moving {plan.size >> 10:,} KiB") as progress:
            moved = job.move(plan, lambda done, total: progress(done >> 10, total >> 10))
        if moved.stopped == INTERRUPTED:
            notice(f"Moved {format_bytes(moved.sizes.total())}. A later run goes on from here.")
            raise KeyboardInterrupt
        with progress_bar("Scanning") as progress:
            after = job.reader.walk(job.scan(progress)).seconds()
    if as_json:
        print_json(_document(job, plan, moved, after))
    elif moved and after is not None:
        print()
        print_blocks([_result_section(plan, moved, after)])
    elif plan.size:
        print("Nothing was moved.")
    if why := (moved and moved.stopped) or (not dry_run and plan.obstacle):
        raise SeekscopeError(
            f"{'not all' if moved and moved.sizes else 'nothing'} was moved, as {why}",
            "No file was harmed. It needs up to 128 MiB free, in long pieces."
            if why in (NO_ROOM, BROKEN_SPACE)
            else "A later run goes on from here.",
        )


def _document(
    job: Relayout, plan: MovePlan, moved: Moved | None, after: float | None
) -> dict[str, object]:
    def figures(files: int, size: int, seconds: float) -> dict[str, float]:
        before = plan.before_seconds
        gain = 1 - seconds / before if before else 0.0
        times = {"before_seconds": before, "after_seconds": seconds, "gain": gain}
        return {"files": files, "bytes": size, **times}

    left_alone = {**plan.left_alone, **(moved.left_alone if moved else {})}
    return {
        "schema": 1,
        "model": plan.scan.model.document(),
        "order": job.reader.name,
        "planned": figures(plan.files, plan.size, plan.after_seconds),
        "moved": moved and figures(len(moved.sizes), moved.sizes.total(), after or 0),
        "left_alone": collections.Counter(reason.value for reason in left_alone.values()),
        "stopped": (moved and moved.stopped) or plan.obstacle,
        "warnings": plan.scan.manifest.warnings,
        "complete": plan.scan.manifest.complete,
    }


def _plan_section(job: Relayout, plan: MovePlan) -> Section:
    scan, name = plan.scan, job.reader.name
    files = scan.tree.files.filter(kind="file").height
    rows: list[tuple[str, Cell]] = [
        ("Tree", f"{printable(job.path)}: {format_count(files, 'file')} on {scan.filesystem.name}"),
        ("Order", _ORDERS.get(name, f"that of the first reads in {name}")),
    ]
    if plan.size:
        rate = f", at up to {format_bytes(job.rate)} a second" if job.rate else ""
        rows += [
            ("To move", f"{format_bytes(plan.size)} of {format_count(plan.files, 'file')}{rate}"),
            ("Predicted", _gain(plan, plan.after_seconds)),
        ]
    if job.unshare and plan.shared_bytes:
        cost = f"{format_bytes(plan.shared_bytes)} more space, as shared blocks become copies"
        rows.append(("Costs", Span(cost, "warning")))
    if plan.obstacle:
        rows.append(("Not planned", Span(f"some scattered data, as {plan.obstacle}", "warning")))
    rows += _left_alone(plan, plan.left_alone)
    rows += [("Warning", Span(each, "warning")) for each in scan.manifest.warnings]
    return Section("Plan", [Facts(rows), None if plan.size or plan.obstacle else _no_gain(plan)])


def _no_gain(plan: MovePlan) -> Paragraph:
    model = plan.scan.model
    why = "" if model.rotates else " The place of a block hardly matters on such a device."
    time = f"A cold read takes {format_seconds(plan.before_seconds)}, modelled on {model.name}."
    return Paragraph(
        f"Nothing {'that may move ' if plan.left_alone else ''}is worth moving. {time}{why}"
    )


def _result_section(plan: MovePlan, moved: Moved, after: float) -> Section:
    size, files = format_bytes(moved.sizes.total()), format_count(len(moved.sizes), "file")
    rows = [("Moved", f"{size} of {files}"), ("Scanned again", _gain(plan, after))]
    return Section("Result", [Facts([*rows, *_left_alone(plan, moved.left_alone)])])


def _gain(plan: MovePlan, after: float) -> str:
    before = plan.before_seconds
    change = f"{format_share(abs(1 - after / before))} {'less' if after <= before else 'more'}"
    return (
        f"a cold read takes {format_seconds(after)} in place of {format_seconds(before)}, "
        f"{change} (modelled on {plan.scan.model.name})"
    )


def _left_alone(plan: MovePlan, files: Mapping[int, Reason]) -> list[tuple[str, str]]:
    examples = {reason: file for file, reason in files.items()}
    return [
        (
            "Left alone",
            f"{format_count(count, 'file')} {_REASONS[reason]} "
            f"({printable(plan.scan.tree.path(examples[reason]))}{', ...' if count > 1 else ''})",
        )
        for reason, count in collections.Counter(files.values()).most_common()
    ]
