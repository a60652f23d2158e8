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
    from seekscope.base.errors import SeekscopeError
    from seekscope.capture.reader import Capture
    from seekscope.sources.open import open_input

__all__ = ["Capture", "SeekscopeError", "open_input"]
__version__ = VERSION

_HOMES = {
    "Capture": "seekscope.capture.reader",
    "SeekscopeError": "seekscope.base.errors",
    "open_input": "seekscope.sources.open",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'seekscope' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
