# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""seekscope export."""

import enum
from pathlib import Path
from typing import Annotated

import typer

from seekscope.cli.options import ColumnsOption, ForceFlag, InputsArgument


class _Format(enum.StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    BLKTRACE = "blktrace"


def command(
    inputs: InputsArgument,
    kind: Annotated[_Format, typer.Option("--format", case_sensitive=False, help="What to write.")],
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", metavar="OUT", help="A file, - for stdout, or Parquet's directory."
        ),
    ],
    table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only this table. By default: io, or all for Parquet."),
    ] = None,
    columns: ColumnsOption = None,
    force: ForceFlag = False,
) -> None:
    """Write a Parquet data set, a CSV file or a blktrace file."""
    from seekscope.export.export import export
    from seekscope.sources.open import open_inputs

    with open_inputs(inputs, columns=columns) as captures:
        export(captures, kind, table, output, force=force)
