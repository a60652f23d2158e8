# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where seekscope finds its probes, and where it puts large temporary files."""

import os
from pathlib import Path


def probe_directory() -> Path:
    """Return probes/: inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "probes"
    return installed if installed.is_dir() else package.parent.parent / "probes"


def work_directory() -> Path:
    """Return $TMPDIR or /var/tmp. /tmp is often in memory, which is no place for large files."""
    return Path(os.environ.get("TMPDIR") or "/var/tmp")
