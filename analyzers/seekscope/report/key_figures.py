# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The few figures that end a report of one screen. The sections have them all."""

from collections.abc import Iterator

from seekscope.analyses.allocations import analyse_alloc
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.blame import analyse_blame
from seekscope.analyses.io import analyse_io
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.name_cache import analyse_names
from seekscope.analyses.nfs import analyse_nfs
from seekscope.base.units import at_least, format_bytes, format_count, format_seconds, format_share
from seekscope.findings.diagnose import coverage, diagnose
from seekscope.render.blocks import Facts, Paragraph, Span, Stack
from seekscope.report.sections.layout import format_tree

_Rows = Iterator[tuple[str, str]]


def key_figures(assessment: Assessment) -> Stack:
    """Return the other findings by name, a row for each thing recorded, and what is unknown."""
    rows = [*_other_findings(assessment), *_tree(assessment), *_requests(assessment)]
    rows += _other_probes(assessment)
    rules = assessment.of(coverage)
    if rules.not_checked:
        causes = len(rules.checked) + len(rules.not_checked)
        rows.append(("Not checked", f"{len(rules.not_checked)} of {causes} causes"))
    more = Span("--details shows every finding, fix and figure.", "faint")
    return Stack([Facts(rows), Paragraph(more)])


def _other_findings(assessment: Assessment) -> _Rows:
    if others := assessment.of(diagnose)[1:]:
        yield "Also found", ", ".join(f"{each.id} ({each.severity})" for each in others)


def _tree(assessment: Assessment) -> _Rows:
    if layout := assessment.of(analyse_layout):
        yield "Tree", format_tree(layout)


def _requests(assessment: Assessment) -> _Rows:
    io = assessment.of(analyse_io)
    if io is None or not io.requests:
        return
    counts = [format_count(io.reads, "read"), format_count(io.writes, "write")]
    counts += [format_count(io.flushes, "flush", "flushes")] if io.flushes else []
    seeking = f"{format_share(io.seeks / io.requests)} after a seek"
    yield "Requests", f"{at_least(assessment.undercounts('io'))}{', '.join(counts)}; {seeking}"
    if io.latency:
        median, p99, longest = map(
            format_seconds, (io.latency.median, io.latency.p99, io.latency.max)
        )
        yield "Latency", f"median {median}, p99 {p99}, longest {longest} (measured)"
    if busiest := max(io.processes, key=lambda process: process.requests, default=None):
        share = format_share(busiest.requests / io.requests)
        yield "Busiest process", f"{busiest.name}, with {share} of the requests"
    blame = assessment.of(analyse_blame)
    if blame and (places := blame.subtrees or blame.files) and places[0].seeks:
        yield "Costliest seeks", f"{places[0].name}, with {format_count(places[0].seeks, 'seek')}"


def _other_probes(assessment: Assessment) -> _Rows:
    def counted(probe: str, count: int, *words: str) -> str:
        return at_least(assessment.undercounts(probe)) + format_count(count, *words)

    if (alloc := assessment.of(analyse_alloc)) and (alloc.inodes or alloc.bytes):
        yield "Allocated", f"{counted('alloc', alloc.inodes, 'inode')}, {format_bytes(alloc.bytes)}"
    if (names := assessment.of(analyse_names)) and names.misses:
        yield "Name cache", counted("names", names.misses, "miss", "misses")
    if (nfs := assessment.of(analyse_nfs)) and nfs.calls:
        yield "NFS", counted("nfs", nfs.calls, "call")
