# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where the probes are: inside the package once installed, beside it in a checkout."""

from pathlib import Path


def probe_directory() -> Path:
    """Return the directory that holds linux/, freebsd/ and bcc/."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "probes"
    return installed if installed.is_dir() else package.parent.parent / "probes"
