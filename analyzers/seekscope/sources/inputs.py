# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening an INPUT, whatever it is."""

import os
from pathlib import Path

from seekscope.capture.reader import Capture, open_capture

__all__ = ["open_input"]


def open_input(path: str | os.PathLike[str], *, columns: str | None = None) -> Capture:
    """Open a capture."""
    return open_capture(Path(path))
