# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`fix --apply` and `fix --undo`: showing the settings, asking, and changing them."""

import os
from collections.abc import Sequence
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.base.units import format_count
from seekscope.capture.manifest import Manifest
from seekscope.filesystems.known import filesystem_of
from seekscope.fix.journal import (
    JournalEntry,
    apply_entries,
    journal_path,
    plan_entries,
    undo_journal,
)
from seekscope.fix.ranking import Proposal
from seekscope.remedies.actions import local_path
from seekscope.render.console import agreed, notice, print_json
from seekscope.sources.agent.connection import describe
from seekscope.sources.open import open_tree_or_input

_SHOWN_TARGETS = 5


def apply_fixes(
    manifest: Manifest,
    proposals: Sequence[Proposal],
    journal: Path | None,
    *,
    named: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Show the settings of `proposals`, ask, and change them. `named` says that --only chose."""
    tree = _tree_here(manifest)
    _check_same_type(manifest, Path(os.fsdecode(tree)))
    journal = journal or journal_path(tree)
    remedies = [proposal.remedy for proposal in proposals]
    settable = [remedy for remedy in remedies if remedy.settings()]
    if named and (manual := [remedy.id for remedy in remedies if remedy not in settable]):
        raise SeekscopeError(
            f"{manual[0]} is not a reversible setting", "Run `fix` alone to see how to do it."
        )
    chosen = [remedy for remedy in settable if named or not remedy.only_by_name]
    entries = plan_entries(chosen)
    if entries:
        notice(_describe_entries(entries))
        for remedy in chosen:
            scope = "It helps only new files." if remedy.new_files_only else None
            notice(" ".join(filter(None, (remedy.summary, remedy.caveat, scope))))
        if yes or agreed("Change these settings?"):
            apply_entries(entries, journal)
        else:
            entries = []
    elif held := [remedy.id for remedy in settable if remedy not in chosen]:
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
        if not all(entry.change.persistent for entry in entries):
            print("Mount options and sysctls last until a reboot; fstab or sysctl.conf keeps them.")
    else:
        print("Nothing was changed.")


def undo_fixes(path: Path, journal: Path | None, *, as_json: bool) -> None:
    """Put back what --apply changed for `path`."""
    if journal is None and path.is_file():
        with open_tree_or_input(path) as capture:
            journal = journal_path(_tree_here(capture.manifest))
    undone = undo_journal(journal or journal_path(os.fsencode(path)))
    if as_json:
        print_json({"schema": 1, "restored": undone.restored, "left_alone": undone.left_alone})
        return
    if undone.restored:
        print(_describe_entries(undone.restored, undone=True))
    for reason in undone.left_alone:
        print(f"Left alone: {reason}.")
    print(f"Put back {format_count(len(undone.restored), 'setting')}.")


def _tree_here(manifest: Manifest) -> bytes:
    path = local_path(manifest)
    if path is None:
        raise SeekscopeError(
            "the input is not of a tree that is mounted on this machine",
            "Run `fix PATH` there, or use the commands that `fix` prints.",
        )
    return from_printable(path)


def _check_same_type(manifest: Manifest, tree: Path) -> None:
    """Refuse a tree whose device has been formatted with another file system since the capture."""
    then = filesystem_of(manifest).name
    if tree.is_dir() and (now := filesystem_of(describe(tree)).name) != then:
        raise SeekscopeError(
            f"{printable(tree)} was on {then}, and is now on {now}",
            "Run `fix` on the tree as it is now.",
        )


def _describe_entries(entries: Sequence[JournalEntry], *, undone: bool = False) -> str:
    """Return a list of the settings under their fixes, with a few targets of each kind."""
    targets: dict[str, list[str]] = {}
    for entry in sorted(entries, key=lambda each: (each.fix, each.change.kind, each.change.target)):
        old, new = (
            (entry.change.value, entry.before) if undone else (entry.before, entry.change.value)
        )
        heading = f"{entry.fix}: {entry.change.kind} from {old} to {new}, for"
        targets.setdefault(heading, []).append(entry.change.target)
    lines = []
    for heading, paths in targets.items():
        lines += [heading, *(f"  {path}" for path in paths[:_SHOWN_TARGETS])]
        if len(paths) > _SHOWN_TARGETS:
            lines.append(f"  and {format_count(len(paths) - _SHOWN_TARGETS)} more")
    return "\n".join(lines)
