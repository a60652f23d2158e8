# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The journal of `fix --apply`. Each old value is on the disk before its setting is touched."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import msgspec

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import output_file, write_error
from seekscope.remedies.remedy import Remedy
from seekscope.remedies.settings import GoneError, StoredSetting

_FORMAT = 1


class JournalEntry(msgspec.Struct, frozen=True):
    """One changed setting, with the fix that it belongs to and the value that it had."""

    fix: str
    change: StoredSetting
    before: str


class _Journal(msgspec.Struct):
    format: int
    entries: list[JournalEntry]


@dataclass
class Undone:
    """What `undo_journal` put back, and what it did not."""

    restored: list[JournalEntry] = field(default_factory=list)
    left_alone: list[str] = field(default_factory=list)  # Sentences that say why.
    failure: str = ""


def journal_path(tree: bytes) -> Path:
    """Return where the journal of the tree at this path is kept."""
    home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    digest = hashlib.sha256(os.path.realpath(tree)).hexdigest()
    return Path(home) / "seekscope" / f"fix-{digest[:16]}.json"


def plan_entries(remedies: Iterable[Remedy]) -> list[JournalEntry]:
    """Return an entry for each setting of `remedies` that is not in force, and is still there."""
    entries, gone = [], None
    for remedy in remedies:
        for change in remedy.settings():
            try:
                entries.append(JournalEntry(remedy.id, cast(StoredSetting, change), change.read()))
            except GoneError as error:
                gone = error
    if gone and not entries:
        raise SeekscopeError(gone.problem, "Run `fix` on the tree as it is now.")
    return [entry for entry in entries if entry.before != entry.change.value]


def apply_entries(entries: Sequence[JournalEntry], journal: Path) -> None:
    """Add `entries` to the journal and make their changes: all of them, or none."""
    earlier = _read(journal) if journal.exists() else []
    _write(journal, [*earlier, *entries])
    try:
        for entry in entries:
            entry.change.write(entry.change.value)
    except BaseException as error:
        stuck = _restore(entries, Undone())
        _write(journal, [*earlier, *stuck])
        if isinstance(error, SeekscopeError):
            state = "--undo puts back what was changed." if stuck else "Nothing was changed."
            raise SeekscopeError(error.problem, f"{error.remedy} {state}".strip()) from error
        raise


def undo_journal(journal: Path) -> Undone:
    """Put back every setting in the journal. What cannot be put back yet stays in it."""
    if not journal.exists():
        raise SeekscopeError(
            f"nothing to undo: there is no journal {printable(journal)}",
            "Give the path that --apply had, as the same user, or name the journal with --journal.",
        )
    undone = Undone()
    remaining = _restore(_read(journal), undone)
    _write(journal, remaining)
    if remaining:
        raise SeekscopeError(
            f"{len(remaining):,} of the settings in {printable(journal)} were not put back",
            f"The reason: {undone.failure}",
        )
    return undone


def _restore(entries: Sequence[JournalEntry], undone: Undone) -> list[JournalEntry]:
    """Put back the old values, the latest first, and return the entries that failed."""
    failed, gone = [], []
    for entry in reversed(entries):
        change = entry.change
        try:
            now = change.read()
            if now == change.value:
                change.write(entry.before)
                undone.restored.append(entry)
            elif now != entry.before:
                undone.left_alone.append(f"{change.target} has since been set to {printable(now)}")
        except GoneError as error:
            undone.left_alone.append(error.problem)
            gone.append(entry)
        except SeekscopeError as error:
            undone.failure = str(error)
            failed.append(entry)
    flags = [entry for entry in entries if entry.change.persistent]
    # Mount options end with their mount, but flags come back with their file system. If every
    # flagged file is missing, it is more likely unmounted than they are all removed.
    if flags and set(flags) <= set(gone):
        undone.failure = "the files are all gone. Mount their file system, or remove the journal."
        failed += flags
    kept = set(failed)
    return [entry for entry in entries if entry in kept]


def _read(journal: Path) -> list[JournalEntry]:
    try:
        stored = msgspec.json.decode(journal.read_bytes(), type=_Journal)
    except (msgspec.MsgspecError, ValueError) as error:
        raise SeekscopeError(
            f"{printable(journal)} is not a journal of `fix --apply`: {error}",
            "Name the right file with --journal.",
        ) from error
    if stored.format != _FORMAT:
        raise SeekscopeError(f"{printable(journal)} is from a later release", "Upgrade seekscope.")
    return stored.entries


def _write(journal: Path, entries: list[JournalEntry]) -> None:
    if not entries:
        journal.unlink(missing_ok=True)
        return
    try:
        journal.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise write_error(journal, error) from error
    with output_file(journal, force=True, private=True) as file:
        file.write(msgspec.json.format(msgspec.json.encode(_Journal(_FORMAT, entries))) + b"\n")
