# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""seekscope shows why a file system is slow.

The names in `__all__` are the stable Python API. They load on first use, which keeps the command
line quick to start.
"""

import importlib
from typing import TYPE_CHECKING

from seekscope.base.version import VERSION

if TYPE_CHECKING:
    from seekscope.analyses.blame import Blame
    from seekscope.api import analyse, score_tree
    from seekscope.base.errors import SeekscopeError
    from seekscope.capture.reader import Capture
    from seekscope.findings.finding import Finding
    from seekscope.remedies.remedy import Fix
    from seekscope.report.document import Report
    from seekscope.sources.open import open_input

__all__ = [
    "Blame", "Capture", "Finding", "Fix", "Report", "SeekscopeError",
    "analyse", "open_input", "score_tree",
]  # fmt: skip
__version__ = VERSION

_HOMES = {
    "Blame": "seekscope.analyses.blame",
    "Capture": "seekscope.capture.reader",
    "Finding": "seekscope.findings.finding",
    "Fix": "seekscope.remedies.remedy",
    "Report": "seekscope.report.document",
    "SeekscopeError": "seekscope.base.errors",
    "analyse": "seekscope.api",
    "open_input": "seekscope.sources.open",
    "score_tree": "seekscope.api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'seekscope' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
