# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the traced requests went to."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.blame import Blame, Share, analyse_blame
from seekscope.analyses.consumers import analyse_consumers
from seekscope.base.units import format_count, format_seconds, format_share
from seekscope.render.blocks import Block, Facts, Listing, Section

_SHOWN = 3
_MINOR = 0.01


def section(assessment: Assessment) -> Section | None:
    """The requests by label, subtree, directory, file and placing process."""
    blame = assessment.of(analyse_blame)
    if blame is None:
        if reason := why_no_blame(assessment):
            return Section("Blame", [Facts([("Not possible", reason)])])
        return None
    return Section(
        "Blame",
        [
            Facts(_facts(assessment, blame)),
            _listing("Went to", _main_labels(blame.labels)),
            _listing("Subtree", blame.subtrees[:_SHOWN]),
            _listing("Directory", blame.directories[:_SHOWN]),
            _listing("File", blame.files[:_SHOWN]),
            _listing("Files placed by", blame.placers[:_SHOWN]),
        ],
    )


def why_no_blame(assessment: Assessment) -> str | None:
    """Return why the traced requests cannot be matched with files, if that is so."""
    traced = "io" in assessment.capture.tables and assessment.manifest.filesystem
    return assessment.filesystem.why_unmatched() if traced else None


def _facts(assessment: Assessment, blame: Blame) -> list[tuple[str, str]]:
    requests = format_count(blame.requests, "request")
    rows = [("Unknown", f"{format_share(blame.unknown_share)} of {requests}")]
    if "files" not in assessment.capture.tables and not assessment.of(analyse_consumers).files:
        rows.append(("Paths", "record with --scan to name every file"))
    if blame.named_seconds is not None:
        early = format_seconds(blame.named_seconds)
        rows.append(("Limit", f"too many allocations; files are named for the first {early} only"))
    return rows


def _main_labels(labels: list[Share]) -> list[Share]:
    requests = sum(label.requests for label in labels)
    seconds = sum(label.seek_seconds for label in labels)
    minor = [
        label
        for label in labels
        if label.requests < _MINOR * requests and label.seek_seconds <= _MINOR * seconds
    ]
    if len(minor) < 2:
        return labels
    rest = Share(
        f"{len(minor)} other labels",
        sum(label.requests for label in minor),
        sum(label.seeks for label in minor),
        sum(label.seek_seconds for label in minor),
    )
    return [*(label for label in labels if label not in minor), rest]


def _listing(title: str, shares: list[Share]) -> Block | None:
    if not shares:
        return None
    headers = [title, "Requests", "Seeks", "Modelled"]
    rows = [
        [share.name, f"{share.requests:,}", f"{share.seeks:,}", format_seconds(share.seek_seconds)]
        for share in shares
    ]
    if any(share.placed_by for share in shares):
        headers.append("Placed by")
        for row, share in zip(rows, shares, strict=True):
            row.append(share.placed_by or "unknown")
    return Listing(headers, rows)
