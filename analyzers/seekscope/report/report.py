# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The report on one assessment, put together from views/sections."""

from types import ModuleType
from typing import Any, cast

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.base.plugins import modules_of
from seekscope.render.console import print_json, results

SCHEMA = 1


def _sections() -> list[ModuleType]:
    return sorted(modules_of("seekscope.report.sections").values(), key=lambda part: part.POSITION)


def report_document(assessment: Assessment) -> dict[str, Any]:
    """Return what --json prints, as plain dicts and lists."""
    model = assessment.model
    document: dict[str, object] = {
        "schema": SCHEMA,
        "model": {"name": model.name, "span_bytes": model.span_bytes},
        "mode": assessment.manifest.mode,
        **dict.fromkeys(("layout", "io", "alloc", "names")),
    }
    for part in _sections():
        document |= part.document(assessment)
    plain = cast(dict[str, Any], msgspec.to_builtins(document))
    for key in assessment.manifest.not_recorded:
        name, _, figure = key.partition(".")
        if isinstance(plain.get(name), dict) and figure in plain[name]:
            plain[name][figure] = None
    return plain


def show_report(assessment: Assessment, *, as_json: bool = False) -> None:
    """Print the report on stdout."""
    if as_json:
        print_json(report_document(assessment))
        return
    rendered = [part.render(assessment) for part in _sections()]
    console = results()
    for index, shown in enumerate(part for part in rendered if part is not None):
        if index:
            console.print()
        console.print(shown, crop=False)
