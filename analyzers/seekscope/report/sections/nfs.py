# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""NFS calls, by kind and by process."""

from collections.abc import Sequence

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.nfs import Calls, analyse_nfs
from seekscope.base.units import at_least, format_seconds
from seekscope.render.blocks import Bar, Block, Facts, Listing, Section

_SHOWN_OPERATIONS = 8
_SHOWN_PROCESSES = 5


def section(assessment: Assessment) -> Section | None:
    """Return the section, if any call was made."""
    nfs = assessment.of(analyse_nfs)
    if nfs is None or not nfs.calls:
        return None
    ratios = (("lookup", nfs.calls_per_lookup), ("miss", nfs.calls_per_miss))
    least = at_least(assessment.undercounts("nfs"))
    calls = [
        f"{least}{nfs.calls:,}",
        *(f"{n:,.2f} per {what}" for what, n in ratios if n is not None),
    ]
    rows = [
        ("Calls", ", ".join(calls)),
        ("Waiting", f"{format_seconds(nfs.waiting_seconds)} with a call under way (measured)"),
        ("Round trip", f"{format_seconds(nfs.round_trip_seconds)} for the quickest calls"),
    ]
    return Section(
        "NFS",
        [
            Facts(rows),
            _listed("Call", nfs.operations[:_SHOWN_OPERATIONS], nfs.seconds),
            _listed("Process", nfs.processes[:_SHOWN_PROCESSES], nfs.seconds),
        ],
    )


def _listed(header: str, ranked: Sequence[Calls], whole: float) -> Block:
    return Listing(
        [header, "Calls", "Mean", "Time", ""],
        [
            [
                entry.name,
                f"{entry.calls:,}",
                format_seconds(entry.seconds / entry.calls),
                format_seconds(entry.seconds),
                Bar(entry.seconds / whole if whole > 0 else 0),
            ]
            for entry in ranked
        ],
    )
