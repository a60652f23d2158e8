# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `fix` command."""

from pathlib import Path
from typing import Annotated

from seekscope.cli.options import DiskOption, JsonFlag, SpanOption, argument, option


def command(
    subject: Annotated[
        Path, argument("INPUT|PATH", "A directory, a UFS image, a saved scan or a recording.")
    ],
    trying: Annotated[
        bool,
        option("--try", "Trace a replica on scratch file systems, without and with each fix."),
    ] = False,
    apply: Annotated[
        bool, option("--apply", "Change the reversible settings, after asking.")
    ] = False,
    undo: Annotated[bool, option("--undo", "Put back what --apply changed.")] = False,
    only: Annotated[
        list[str] | None, option("--only FIX", "Take this fix, recommended or not. Repeatable.")
    ] = None,
    yes: Annotated[bool, option("--yes -y", "Apply without asking.")] = False,
    journal: Annotated[
        Path | None,
        option(
            "--journal FILE",
            "The journal of --apply and --undo. By default it is in ~/.local/state/seekscope.",
        ),
    ] = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Rank the fixes for a tree, prove them, apply them.

    It never reads or rewrites the contents of your files.
    """
    from seekscope.analyses.assessment import Assessment
    from seekscope.base.errors import SeekscopeError
    from seekscope.disk.choice import select_model
    from seekscope.fix.apply import apply_fixes, undo_fixes
    from seekscope.fix.output import show_fixes
    from seekscope.fix.ranking import rank_fixes
    from seekscope.fix.trial import try_fixes
    from seekscope.render.console import progress_bar
    from seekscope.sources.open import open_tree_or_input

    if trying + apply + undo > 1:
        raise SeekscopeError("--try, --apply and --undo exclude each other", "Give one at a time.")
    if undo:
        if only:
            raise SeekscopeError("--undo puts back all that was applied", "Leave out --only.")
        undo_fixes(subject, journal, as_json=as_json)
        return
    with open_tree_or_input(subject) as capture:
        assessment = Assessment.on_disk(capture, disk, span)
        if assessment.on_spinning_disk:
            assessment = Assessment(capture, select_model(capture.manifest, span=span))
        with progress_bar("Predicting") as progress:
            ranking = rank_fixes(assessment, progress)
        chosen, named = (ranking.named(only), True) if only else (ranking.recommended, False)
        if apply:
            apply_fixes(capture.manifest, chosen, journal, named=named, yes=yes, as_json=as_json)
            return
        trials = try_fixes(assessment, chosen, named=named) if trying else {}
        show_fixes(ranking, chosen, trials, as_json=as_json)
