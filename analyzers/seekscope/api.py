# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `score` and `report` find, for Python programs. docs/python.md is the manual."""

import contextlib
import os

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.capture.reader import Capture
from seekscope.capture.views import filesystem_views, view_holding
from seekscope.report.document import Report, build_report
from seekscope.sources.open import checked_path, open_input, open_tree

_Path = str | os.PathLike[str]


def score_tree(path: _Path, *, disk: _Path | None = None, span: str | None = None) -> Report:
    """Scan a directory, a file or a UFS image as `seekscope score` does, and return the report.

    `disk` names a disk model or its TOML file, and `span` is a size such as "4T", as for the flags
    --disk and --span. Bad input raises SeekscopeError.
    """
    with open_tree(checked_path(path), quiet=True) as capture:
        return analyse(capture, disk=disk, span=span)


def analyse(
    source: _Path | Capture,
    *,
    disk: _Path | None = None,
    span: str | None = None,
    filesystem: _Path | None = None,
) -> Report:
    """Return the report on a capture, a spool or another tool's trace, as `seekscope report` does.

    `source` is a path, or a Capture from `open_input`, which stays open. Of a capture of several
    file systems, the one that holds the path `filesystem` is taken.
    """
    with contextlib.ExitStack() as stack:
        if not isinstance(source, Capture):
            source = stack.enter_context(open_input(source))
        views = (
            [view_holding(source, os.fspath(filesystem))]
            if filesystem
            else filesystem_views(source)
        )
        if len(views) > 1:
            raise SeekscopeError(
                f"{source.name} holds {len(views)} file systems", "Choose one with filesystem=PATH."
            )
        model = None if disk is None else os.fspath(disk)
        return build_report(Assessment.on_disk(views[0], model, span))
