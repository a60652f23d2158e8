# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Options that `bench` and `review` share."""

from pathlib import Path
from typing import Annotated

import typer

__all__ = ["CapturesOption", "ScaleOption", "SeedOption", "SetOption"]

ScaleOption = Annotated[
    float, typer.Option("--scale", metavar="X", help="The workload's size; 1 is full size.")
]
SeedOption = Annotated[
    int, typer.Option("--seed", metavar="N", help="The first run's seed. Each run has the next.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A workload's parameter. May be repeated."),
]
CapturesOption = Annotated[
    Path | None,
    typer.Option("--captures", metavar="DIR", help="Keep each run's capture in this directory."),
]
