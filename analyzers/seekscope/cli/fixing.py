# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The three actions of `fix`: try, apply and undo."""

import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.base.units import format_count
from seekscope.capture.manifest import Manifest
from seekscope.findings.proposal import Proposal
from seekscope.fix.journal import apply_entries, journal_path, plan_entries, undo_journal
from seekscope.fix.output import describe_entries
from seekscope.fix.ranking import Ranking
from seekscope.fix.trial import Trial, check_trial, run_trial
from seekscope.render.console import notice, print_json
from seekscope.sources.open import open_subject


def try_fixes(ranking: Ranking, proposals: Sequence[Proposal], *, named: bool) -> dict[str, Trial]:
    """Try each of `proposals` that has an experiment. One that was `named` must have."""
    check_trial(ranking.predictor)
    if named and (untried := [p.fix.id for p in proposals if not p.experiment]):
        raise SeekscopeError(f"{untried[0]} cannot be tried on a scratch file system")
    return {
        proposal.fix.id: run_trial(ranking.predictor, proposal, notice)
        for proposal in proposals
        if proposal.experiment
    }


def apply_fixes(
    manifest: Manifest,
    proposals: Sequence[Proposal],
    journal: Path | None,
    *,
    named: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Show the settings of `proposals`, ask, and change them."""
    tree = _local_path(manifest)
    journal = journal or journal_path(tree)
    if named and (manual := [p.fix.id for p in proposals if not p.changes]):
        raise SeekscopeError(
            f"{manual[0]} is not a reversible setting", "Run `fix` alone to see how to do it."
        )
    chosen = [proposal for proposal in proposals if named or not proposal.only_by_name]
    entries = plan_entries(chosen)
    if entries:
        notice(describe_entries(entries))
        for proposal in chosen:
            if proposal.changes:
                scope = " It helps only new files." if proposal.fix.new_files_only else ""
                notice(f"{proposal.fix.summary}{scope}")
        if yes or _agreed():
            apply_entries(entries, journal)
        else:
            entries = []
    elif held := [p.fix.id for p in proposals if p.changes and p not in chosen]:
        notice(f"{held[0]} is applied only with --only {held[0]}.")
    else:
        notice("No recommended fix is a setting that can be changed in place.")
    if as_json:
        print_json(
            {"schema": 1, "applied": entries, "journal": printable(journal) if entries else None}
        )
    elif entries:
        print(f"Changed {format_count(len(entries), 'setting')}. --undo puts them back.")
        print(f"Journal: {printable(journal)}")
        if any(not entry.change.kind.startswith("flag") for entry in entries):
            print("Mount options and sysctls last until a reboot; fstab or sysctl.conf keeps them.")
    else:
        print("Nothing was changed.")


def undo_fixes(subject: Path, journal: Path | None, *, as_json: bool) -> None:
    """Put back what --apply changed for `subject`."""
    if journal is None and subject.is_file():
        with open_subject(subject) as capture:
            journal = journal_path(_local_path(capture.manifest))
    undone = undo_journal(journal or journal_path(os.fsencode(subject)))
    if as_json:
        print_json({"schema": 1, "restored": undone.restored, "left_alone": undone.left_alone})
        return
    if undone.restored:
        print(describe_entries(undone.restored, undone=True))
    for reason in undone.left_alone:
        print(f"Left alone: {reason}.")
    print(f"Put back {format_count(len(undone.restored), 'setting')}.")


def _local_path(manifest: Manifest) -> bytes:
    mounted = manifest.source in ("scan", "record") and not manifest.redacted
    if not (mounted and manifest.path and manifest.host.name == platform.node()):
        raise SeekscopeError(
            "the input is not of a tree that is mounted on this machine",
            "Run `fix PATH` there, or use the commands that `fix` prints.",
        )
    return from_printable(manifest.path)


def _agreed() -> bool:
    print("Change these settings? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        notice("")
        raise SeekscopeError("nobody answered, so nothing was changed", "Pass --yes in a script.")
    return answer.strip().lower() in ("y", "yes")
