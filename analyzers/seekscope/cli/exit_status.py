# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning the outcome of --fail-on into an exit status."""

import sys
from collections.abc import Sequence

import typer


def exit_if_failed(reasons: Sequence[str]) -> None:
    """Print the reasons and exit with 1, if there are any."""
    for reason in reasons:
        print(f"Failed: {reason}", file=sys.stderr)
    if reasons:
        raise typer.Exit(1)
